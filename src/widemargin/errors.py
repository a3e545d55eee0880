"""The errors that the command line reports without a traceback, and how errors are caught."""

from collections.abc import Callable
from traceback import walk_tb
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class UnexportableError(InputError):
    """A format cannot hold this model. The message goes on from the file's name."""


def attempt(failure: type[E], function: Callable[..., T], *arguments: object) -> T | E:
    """A failure is a result like any other, so that it spares the other folds."""
    try:
        return function(*arguments)
    except failure as error:
        return error


def reraise_bug(error: BaseException) -> None:
    """Let a programming error out of a handler that blames the input for a library's errors.

    A library that is called wrongly fails in our frame. One that meets bad input fails in its own.
    """
    *_, (frame, _) = walk_tb(error.__traceback__)
    is_ours = frame.f_globals.get("__name__", "").startswith("widemargin.")
    is_slip = isinstance(error, AttributeError | LookupError | NameError | TypeError)
    if (is_ours and is_slip) or isinstance(error, ImportError):
        raise error
