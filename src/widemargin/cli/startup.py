"""What a command's own process does to start sooner. The library does none of it.

Most of the time that scikit-learn takes to import goes to pandas, which no command needs, and to
parts of NumPy and SciPy that few do.
"""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_POSTPONED: dict[str, list[str]] = {
    "numpy.f2py": [],
    "numpy.testing": [],
    "scipy.interpolate": ["BSpline"],
    "scipy.integrate": ["trapezoid"],
    "scipy.stats": ["chi2", "gmean", "rankdata"],
}
"""Packages, each of which may need those before it, with what scikit-learn imports from them only
to call it later. Any other name loads its package at once."""
_USUALLY, _RARELY = gc.get_threshold()[0], 200_000
"""New objects between collections of garbage."""


class _Postponing(SourceFileLoader):
    """Finds those packages, and runs their code only when it is needed. It refuses pandas."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        # Dask compares its workers' version of pandas with this process's.
        is_refused = name == "pandas" and not any(w.startswith("--scheduler") for w in sys.argv)
        spec = PathFinder.find_spec(name, path) if name in _POSTPONED or is_refused else None
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if self.name == "pandas":
            raise ModuleNotFoundError("The commands do without pandas.", name="pandas")
        vars(module).update({name: _Later(self.name, name) for name in _POSTPONED[self.name]})
        vars(module)["__getattr__"] = partial(_loaded, self.name)


class _Later:
    def __init__(self, package: str, name: str) -> None:
        self._itself = partial(_loaded, package, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._itself()(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._itself(), name)


def _loaded(package: str, name: str) -> Any:
    if _Postponing in sys.meta_path:
        sys.meta_path.remove(_Postponing)
        for module in filter(None, map(sys.modules.get, _POSTPONED)):
            if isinstance(module.__loader__, _Postponing):
                for each in ("__getattr__", *_POSTPONED[module.__name__]):
                    delattr(module, each)
                SourceFileLoader.exec_module(module.__loader__, module)
    return getattr(sys.modules[package], name)


def prepare_process() -> None:
    # The libraries make many objects as they load, which last until the process ends.
    gc.set_threshold(_RARELY)
    atexit.register(gc.freeze)
    # OpenBLAS's idle threads would spin far longer than these 2^16 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    sys.meta_path.insert(0, _Postponing)


def end_start_up() -> None:
    """From here on, garbage may hold arrays as large as the data."""
    if gc.get_threshold()[0] == _RARELY:
        gc.freeze()
        gc.set_threshold(_USUALLY)
