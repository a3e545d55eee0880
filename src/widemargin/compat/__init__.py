"""LIBSVM's file formats and programs, on our engine and without scikit-learn.

The programs are `train`, `predict`, `scale` and `grid`. Each has `USAGE` and `run`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

Progress = Callable[[str, bool], AbstractContextManager[None]]
"""Shows the engine's progress in a block. It takes the stage's name, and whether to keep quiet."""
