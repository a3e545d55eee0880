from shell import ours  # noqa: F401
