"""The memory that a call may use. Less of it costs time, and never changes a result."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from widemargin.engine.rows import Rows, is_sparse
from widemargin.engine.scaled import ScaledBytes

_SHARE_OF_FREE_MEMORY = 0.5
_TRIFLE = 2**26
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_limit: ContextVar[float | None] = ContextVar("limit", default=None)


@contextmanager
def limited_to(size: float | None) -> Iterator[None]:
    """Size every cache in this block so that the whole process stays within so many bytes."""
    token = _limit.set(size)
    try:
        yield
    finally:
        _limit.reset(token)


def room() -> float:
    """The bytes that are left under that limit."""
    limit = _limit.get()
    return float("inf") if limit is None else max(limit - resident_bytes(), 0)


def cache_bytes(cache_size: float | str, need: float = 2.0**60, beside: float = 0) -> int:
    """The budget of a cache that could use `need` bytes, while other work takes `beside`.

    `cache_size` is in MB, or "auto".
    """
    budget = min(need, max(room() - beside, 0))
    if not isinstance(cache_size, str):
        return int(min(budget, cache_size * 2**20))
    if budget > _TRIFLE:
        free = _free_bytes()
        # A limit that the user gave replaces the share.
        share = _SHARE_OF_FREE_MEMORY if _limit.get() is None else 1
        budget = min(budget, share * max(free - beside, 0))
    return int(budget)


def working_bytes(X: Rows, threads: int) -> float:
    """About what the engine takes beside its cache: two coded copies of X, and the solvers."""
    is_bytes = isinstance(X, ScaledBytes) or X.dtype == np.uint8
    coded = X.size * (32 if is_sparse(X) else 4 if is_bytes else 8)
    height = X.shape[0]
    working_set = min(height, max(height // 8, 2048), 4096)
    return float(coded + 100 * height + threads * (100 * height + 4 * working_set**2))


def resident_bytes() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _free_bytes() -> int:
    """What this process could still take, within its cgroups' limits and `ulimit -v`."""
    import psutil

    process = psutil.Process()
    free = [psutil.virtual_memory().available, *_cgroup_room()]
    if sys.platform == "linux":
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - process.memory_info().vms)
    return max(min(free), 0)


def _cgroup_room() -> Iterator[int]:
    """What all processes leave of this one's cgroup, and of each above it, such as a Slurm job."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers:
            root, files, prefix = _CGROUPS, ("max", "current"), ""
        elif "memory" in controllers.split(","):
            root, files = _CGROUPS / "memory", ("limit_in_bytes", "usage_in_bytes")
            prefix = "total_"
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (root / level for level in (group, *group.parents)):
            with suppress(OSError, ValueError):  # The level is not mounted, or says "max".
                limit, used = int((folder / f"memory.{files[0]}").read_text()), resident_bytes()
                with suppress(OSError):
                    used = int((folder / f"memory.{files[1]}").read_text())
                    # Cached files count as used, but give way.
                    stat = (folder / "memory.stat").read_text()
                    cached = re.findall(rf"(?m)^{prefix}(?:in)?active_file (\d+)", stat)
                    used -= sum(map(int, cached))
                yield limit - used
