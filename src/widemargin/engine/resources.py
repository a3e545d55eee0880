"""The instruction set, threads and memory that a call may use. Less costs time, and changes no
result."""

import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from widemargin import _core
from widemargin.errors import InputError

T = TypeVar("T")

# Starting a thread costs about as much as this many multiply-adds. Empirical.
_SMALL_WORK = 2e7
_MOST_THREADS = 1024
_SHARE_OF_FREE_MEMORY = 0.5
_TRIFLE = 2**26
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_FILES = {"": ("max", "current", ""), "memory": ("limit_in_bytes", "usage_in_bytes", "total_")}
"""A cgroup's limit, usage and prefix of statistics, by its controller in versions 2 and 1."""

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


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


_limit: ContextVar[float | None] = ContextVar("limit", default=None)
limited_to = partial(setting, _limit)
"""Sizes every cache in a block so that the whole process stays within so many bytes."""


def show_config() -> None:
    """Print the versions, the instruction set, the threads and the memory that a fit would use."""
    from importlib.metadata import version

    from widemargin import __version__

    facts = {
        "widemargin": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
        "instruction set": f"{_core.instruction_set()} (of {', '.join(_core.instruction_sets())})",
        "threads": thread_count(None),
        "cache_size": f"{cache_bytes('auto') / 2**20:,.0f} MB",
    }
    for name, value in facts.items():
        print(f"{name:<16}{value}")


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
    from threadpoolctl import OpenBLASController

    # It obeys only the first thread that set a limit, until it is told to forget that thread.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, before in zip(_blas_libraries(), _blas_before, strict=True):
        library.set_num_threads(min(_blas_limits, default=before))
    OpenBLASController.clear_controlling_thread()


@cache
def _blas_libraries() -> list[Any]:
    """Looking for them takes milliseconds, and finds only those that are loaded."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def room() -> float:
    """The bytes that are left under `limited_to`."""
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
        # A limit that the user gave replaces the share.
        share = _SHARE_OF_FREE_MEMORY if _limit.get() is None else 1
        budget = min(budget, share * max(min(_free_bytes()) - beside, 0))
    return int(budget)


def resident_bytes() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _free_bytes() -> Iterator[int]:
    """What is left of the machine, of `ulimit -v`, and of this process's cgroup and each above it,
    such as a Slurm job."""
    import psutil

    yield psutil.virtual_memory().available
    if sys.platform == "linux":
        address_space, _ = (process := psutil.Process()).rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            yield address_space - process.memory_info().vms
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        for controller in _FILES.keys() & controllers.split(","):
            for level in (group := Path(name.lstrip("/")), *group.parents):
                with suppress(OSError, ValueError):  # The level is not mounted, or says "max".
                    yield _left_in(_CGROUPS / controller / level, *_FILES[controller])


def _left_in(cgroup: Path, limit: str, usage: str, prefix: str) -> int:
    most, used = int((cgroup / f"memory.{limit}").read_text()), resident_bytes()
    with suppress(OSError):
        used = int((cgroup / f"memory.{usage}").read_text())
        # Cached files count as used, but give way.
        stat = (cgroup / "memory.stat").read_text()
        used -= sum(map(int, re.findall(rf"(?m)^{prefix}(?:in)?active_file (\d+)", stat)))
    return most - used
