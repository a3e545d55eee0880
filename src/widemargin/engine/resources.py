"""The instruction set and the threads that a call may use. Threads never change a result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from widemargin import _core
from widemargin.errors import InputError

# Starting a thread costs about as much as this many multiply-adds. Empirical.
_SMALL_WORK = 2e7
_MOST_THREADS = 1024

_blas_lock = Lock()
_blas_limits: list[int] = []
"""What each open `blas_threads` block asks for."""
_blas_before: list[int] = []
"""Each library's threads before the first of those blocks."""

if _forced := os.environ.get("WIDEMARGIN_ISA"):
    if _forced not in _core.instruction_sets():
        raise InputError(
            f"WIDEMARGIN_ISA is {_forced!r}, which this processor or build cannot run. "
            f"Unset it, or give one of {', '.join(_core.instruction_sets())}."
        )
    _core.select_instruction_set(_forced)


def thread_count(n_jobs: int | None, work: float = float("inf")) -> int:
    """`n_jobs` as scikit-learn reads it, except that None means the cores that we may use."""
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0. Give a number of threads, or None for all cores.")
    if work < _SMALL_WORK:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MOST_THREADS)

    from joblib import cpu_count

    cores: int = cpu_count()
    if n_jobs is not None:
        return max(cores + 1 + int(n_jobs), 1)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Limit BLAS in this block. On one thread, its products round alike on any number of cores.

    The limit is the whole process's. Where blocks overlap, in one thread or in several, the lowest
    holds, and the last to end restores what the first one found.
    """
    with _blas_lock:
        if not _blas_limits:
            _blas_before[:] = [library.num_threads for library in _blas_libraries()]
        _blas_limits.append(count)
        _apply_blas_limits()
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.remove(count)
            _apply_blas_limits()


def _apply_blas_limits() -> None:
    for library, before in zip(_blas_libraries(), _blas_before, strict=True):
        library.set_num_threads(min(_blas_limits, default=before))


@cache
def _blas_libraries() -> list[Any]:
    """Looking for them takes milliseconds, and finds only those that are loaded."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
