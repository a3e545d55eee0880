"""The threads that a call may use. Their number never changes its result."""

import os

# Starting a thread costs about as much as this many multiply-adds. Empirical.
_SMALL_WORK = 2e7
_MOST_THREADS = 1024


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
