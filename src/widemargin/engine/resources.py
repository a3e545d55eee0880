"""The threads and the memory that a call may use. Neither changes its result."""

import os
from pathlib import Path

# Starting a thread costs about as much as this many multiply-adds. Empirical.
_SMALL_WORK = 4e6
_MOST_THREADS = 1024
_SHARE_OF_FREE_MEMORY = 0.5
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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


def store_bytes(cache_size: float | str, need: float = 2.0**60) -> int:
    """The budget of a block store that could use `need` bytes. `cache_size` is in MB, or "auto"."""
    if not isinstance(cache_size, str):
        return int(min(cache_size * 2**20, need))
    if need < 2**26:
        return int(need)
    return int(min(_SHARE_OF_FREE_MEMORY * free_memory(), need))


def free_memory() -> int:
    """The bytes that this process could still take, within a container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdecimal():
            free = min(free, max(int(limit) - psutil.Process().memory_info().rss, 0))
    return free
