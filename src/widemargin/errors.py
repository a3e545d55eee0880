"""The error that the command line reports without a traceback."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""
