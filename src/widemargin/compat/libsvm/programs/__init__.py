"""One module for each program. It has `USAGE` and `run(arguments, progress)`."""

from collections.abc import Callable
from contextlib import AbstractContextManager

Progress = Callable[[str, bool], AbstractContextManager[None]]
"""Shows the engine's progress in a block. It takes the stage's name, and whether to keep quiet."""
