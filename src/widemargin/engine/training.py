"""Fits machines to one set of rows. All the fits of one call share their dot products."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import Machine, class_pairs
from widemargin.engine.memory import store_bytes, working_bytes
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, as_matrix, row_size, written_out
from widemargin.engine.watch import listener


@dataclass(frozen=True, eq=False)
class TrainingSet:
    X: Rows
    """With a precomputed kernel, its square float64 matrix."""
    classes: NDArray[Any]
    """Each row's class, from 0. All are 0 in regression and novelty detection."""
    n_classes: int = 1
    targets: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """For regression."""

    def result_bytes(self, path: "Path") -> int:
        """The most that a path's fits hold: a coefficient or a value for each row and class."""
        return 24 * len(path.costs) * len(self.classes) * self.n_classes


@dataclass(frozen=True)
class Settings:
    """All that defines a fit, but for its rows and C."""

    formulation: str
    """c_svc, nu_svc, one_class, epsilon_svr or nu_svr."""
    kernel: Kernel
    nu: float = 0.5
    epsilon: float = 0.1
    tolerance: float = 1e-3
    most_steps: int = -1
    """For each class pair. Negative for the default: 100 for each row, and at least 10 million."""


@dataclass(frozen=True, eq=False)
class Path:
    """Fits that differ only in C. Each starts from the one before."""

    settings: Settings
    costs: Sequence[float]
    """The values of C, rising."""
    weights: NDArray[np.float64]
    """Each row's factor on C. 0 leaves a row out."""
    held_out: NDArray[Any] = field(default_factory=lambda: np.empty(0, np.int32))
    """Distinct rows to measure each fit on."""
    votes: bool = False
    """Whether their classes are wanted too."""
    start: Machine | None = None
    """An earlier fit to the same rows and classes, to start from."""
    follows: bool = False
    """Whether to start from the first fit of the same call instead."""

    def native(self) -> _core.Path:
        settings = self.settings
        return _core.Path(
            settings.kernel.native(),
            _core.Formulation[settings.formulation],
            self.costs,
            settings.nu,
            settings.epsilon,
            settings.tolerance,
            min(settings.most_steps, 2**62),
            self.weights,
            self.held_out.astype(np.int32),
            self.votes,
            None if self.start is None else _by_pair_and_row(self.start, len(self.weights)),
            self.follows,
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """A copy of the core's result that can pass between processes. It has no verdicts."""

    status: _core.Status
    gaps: NDArray[np.float64]
    steps: NDArray[np.int64]
    seconds: float
    intercepts: NDArray[np.float64]
    support: NDArray[np.int32]
    starts: NDArray[np.int64]
    """Where each support vector's entries begin in `pairs` and `coef`."""
    pairs: NDArray[np.int32]
    coef: NDArray[np.float64]
    duels: NDArray[np.float64]


class Fit:
    """What the solver found for one C."""

    def __init__(self, data: TrainingSet, kernel: Kernel, native: _core.Fit | Solution) -> None:
        self._data, self._kernel, self.native = data, kernel, native
        self.converged = native.status == _core.Status.converged
        self.gaps = native.gaps
        """The KKT gap of each class pair."""
        self.steps = native.steps
        self.seconds = native.seconds
        """The solver's time, summed over threads."""

    def check(self) -> None:
        """Raise ValueError if the kernel or the solution has overflowed."""
        native = self.native
        if native.status == _core.Status.overflow:
            raise self._kernel.overflow()
        if not np.isfinite(native.intercepts).all():
            raise ValueError(
                "The dual coefficients or intercepts are not finite. With nu-SVC, this means that "
                "two classes leave no margin at this nu: raise nu, or use C-SVC."
            )

    def duels(self) -> NDArray[np.float64]:
        """For each held-out row, the decision values of its own class against each class.

        They are positive where its own is favoured. With one class, they are the machine's values.
        """
        return self.native.duels.reshape(-1, self._data.n_classes)

    def verdicts(self) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """For each held-out row, the winning class and the worst of its decision values."""
        assert isinstance(self.native, _core.Fit), "a path that votes is never split"
        return self.native.verdicts

    def machine(self) -> Machine:
        self.check()
        data, native = self._data, self.native
        support, starts, pairs = native.support, native.starts, native.pairs
        classes = data.classes[support]
        vectors = np.arange(len(support)).repeat(starts[1:] - starts[:-1])
        first, second = class_pairs(data.n_classes)
        others = np.where(classes[vectors] == first[pairs], second[pairs] - 1, first[pairs])
        dual_coef = np.zeros((max(data.n_classes - 1, 1), len(support)))
        dual_coef[others, vectors] = native.coef
        return Machine(
            kernel=self._kernel,
            support=support,
            support_vectors=(
                np.empty((0, 0))
                if self._kernel.kind == "precomputed"
                else written_out(data.X[support])
            ),
            n_support=np.bincount(classes, minlength=data.n_classes).astype(np.int32),
            dual_coef=dual_coef,
            intercept=native.intercepts,
        )


Trainer = Callable[[TrainingSet, Sequence[Path]], list[list[Fit]]]

delegate: ContextVar[Trainer | None] = ContextVar("delegate", default=None)
"""Takes over the fits that can be split by class pairs."""


def train(
    data: TrainingSet,
    paths: Sequence[Path],
    n_jobs: int | None = None,
    cache_size: float | str = "auto",
) -> list[list[Fit]]:
    """The fits, as [path][C]."""
    if (elsewhere := delegate.get()) and data.n_classes > 2 and all(map(_can_be_split, paths)):
        return elsewhere(data, paths)
    n_rows = data.X.shape[0]
    is_used = np.zeros(n_rows, bool)
    for path in paths:
        is_used |= path.weights > 0
        is_used[path.held_out] = True
    # Each class is padded, and each pair of classes starts a page of its own.
    full_store = 4.0 * (n_rows + 256 * data.n_classes) ** 2
    threads = thread_count(n_jobs, len(paths) * n_rows**2 * (row_size(data.X) + 16))
    # Twice the usual, for rows that need a wider routine than their type suggests.
    beside = 2 * working_bytes(data.X, threads) + sum(map(data.result_bytes, paths))
    fits = _core.train(
        as_matrix(data.X),
        np.where(is_used, data.classes, -1).astype(np.int32),
        data.n_classes,
        data.targets,
        [path.native() for path in paths],
        store_bytes(cache_size, full_store, beside),
        threads,
        listener.get(),
    )
    remaining = iter(fits)
    return [
        [Fit(data, path.settings.kernel, fit) for fit in islice(remaining, len(path.costs))]
        for path in paths
    ]


def _can_be_split(path: Path) -> bool:
    return not path.votes and path.start is None and path.settings.kernel.kind != "precomputed"


def check_nu(nu: float, data: TrainingSet, weights: NDArray[np.float64]) -> None:
    """Raise ValueError unless nu-SVC is feasible for every pair of classes."""
    sizes = np.bincount(data.classes, weights)
    smallest, largest = sizes[sizes > 0].min(), sizes.max()
    if nu * (smallest + largest) / 2 > smallest:
        raise ValueError(
            f"The specified nu is infeasible: with classes of these sizes it can be at most "
            f"{2 * smallest / (smallest + largest):.4g}, and it is {nu}."
        )


def _by_pair_and_row(machine: Machine, n_rows: int) -> _core.Matrix:
    coef = machine.pair_coef.T.tocsr()
    return as_matrix(
        type(coef)((coef.data, machine.support[coef.indices], coef.indptr), (coef.shape[0], n_rows))
    )
