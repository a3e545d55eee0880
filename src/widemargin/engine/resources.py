"""The instruction set and the threads that a call may use. Threads never change a result."""

import os

from widemargin import _core
from widemargin.errors import InputError

# Starting a thread costs about as much as this many multiply-adds. Empirical.
_SMALL_WORK = 2e7
_MOST_THREADS = 1024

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
