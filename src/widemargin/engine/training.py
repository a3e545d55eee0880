"""Fits machines to one set of rows. All the fits of one call share one cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.gram import Gram, as_gram
from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import Machine
from widemargin.engine.resources import cache_bytes
from widemargin.engine.rows import Floats, Rows, as_matrix, is_sparse, written_out
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.tasks import listener


class TrainingSet:
    def __init__(
        self, X: Rows | Gram, classes: NDArray[np.intp], n_classes: int = 1, targets: Any = None
    ) -> None:
        self.gram = as_gram(X)
        self.X = self.gram.X
        """With a precomputed kernel, its square float64 matrix."""
        self.classes, self.n_classes = classes, n_classes
        """Each row's class, from 0. All are 0 in regression and novelty detection."""
        self.targets = np.empty(0) if targets is None else targets
        """For regression."""

    def result_bytes(self, path: "Path") -> int:
        """The most that a path's fits hold: a coefficient or a value for each row and class, and
        a record for each pair."""
        return len(path.costs) * self.n_classes * (24 * len(self.classes) + 80 * self.n_classes)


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
    weights: Floats
    """Each row's factor on C. 0 leaves a row out."""
    held_out: NDArray[np.integer] = field(default_factory=lambda: np.empty(0, np.int32))
    """Distinct rows to measure each fit on."""
    votes: bool = False
    """Whether their classes are wanted too."""
    start: Machine | None = None
    """An earlier fit to the same rows and classes, to start from."""
    follows: bool = False
    """Whether to start from the first fit of the same call instead."""
    certifies: bool = True
    """Whether each gap is checked in float64. A fit that is only scored can do without: it stops
    on an estimate of its rounding, and its gaps are loose bounds."""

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
            self.certifies,
            settings.kernel.definition.is_positive_definite,
            self.weights,
            self.held_out.astype(np.int32),
            self.votes,
            None if self.start is None else _by_pair_and_row(self.start, len(self.weights)),
            self.follows,
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """A copy of the core's result that can pass between processes. It has no votes."""

    status: _core.Status
    gaps: Floats
    steps: NDArray[np.int64]
    seconds: float
    intercepts: Floats
    support: NDArray[np.int32]
    coef: Floats
    """Each support vector's coefficient against each of the other classes, in order."""
    decisions: Floats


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

    def pairwise_decisions(self) -> Floats:
        """For each held-out row, the decision values of its own class against each class.

        They are positive where its own is favoured. With one class, they are the machine's values.
        """
        return self.native.decisions.reshape(-1, self._data.n_classes)

    def votes(self) -> tuple[NDArray[np.int32], Floats]:
        """For each held-out row, the winning class and the worst of its decision values."""
        assert isinstance(self.native, _core.Fit), "a path that votes is never split"
        return self.native.votes

    def machine(self) -> Machine:
        self.check()
        data, native = self._data, self.native
        support, dual_coef = native.support, np.ascontiguousarray(native.coef.T)
        vectors = np.empty((0, 0)) if self._kernel.is_given else written_out(data.X[support])
        n_support = np.bincount(data.classes[support], minlength=data.n_classes).astype(np.int32)
        return Machine(self._kernel, support, vectors, n_support, dual_coef, native.intercepts)


Trainer = Callable[[TrainingSet, Sequence[Path], int | None, float | str], list[list[Fit]]]
"""`train`, or what takes its place to spread the work over a cluster."""


def train(
    data: TrainingSet, paths: Sequence[Path], n_jobs: int | None, cache_size: float | str
) -> list[list[Fit]]:
    """The fits, as [path][C]."""
    # Other column weights give other distances, which share nothing.
    groups = [list(some) for _, some in groupby(paths, lambda path: path.settings.kernel.weights)]
    if len(groups) != 1:
        return [fits for some in groups for fits in train(data, some, n_jobs, cache_size)]
    n_rows = data.X.shape[0]
    is_used = np.zeros(n_rows, bool)
    for path in paths:
        is_used |= path.weights > 0
        is_used[path.held_out] = True
    by_quantity = {path.settings.kernel.definition.quantity: path.settings.kernel for path in paths}
    # Each kernel checks the rows, and all get the same Gram.
    *_, gram = map(data.gram.under, by_quantity.values())
    # Each class is padded, and each pair of classes starts a page of its own.
    full_cache = 4.5 * len(by_quantity) * (n_rows + 256 * data.n_classes) ** 2
    threads = data.gram.threads(n_jobs, len(paths) * n_rows)
    # Twice the usual, for rows that need a wider routine than their type suggests.
    beside = 2 * working_bytes(data.X, threads) + sum(map(data.result_bytes, paths))
    fits = _core.train(
        gram,
        np.where(is_used, data.classes, -1).astype(np.int32),
        data.n_classes,
        data.targets,
        [path.native() for path in paths],
        cache_bytes(cache_size, full_cache, beside),
        threads,
        listener.get(),
    )
    remaining = iter(fits)
    return [
        [Fit(data, path.settings.kernel, fit) for fit in islice(remaining, len(path.costs))]
        for path in paths
    ]


def working_bytes(X: Rows, threads: int) -> float:
    """About what the engine takes beside its cache: two coded copies of X, and the solvers."""
    is_bytes = isinstance(X, ScaledBytes) or X.dtype == np.uint8
    coded = X.size * (32 if is_sparse(X) else 4 if is_bytes else 8)
    height = X.shape[0]
    working_set = min(height, max(height // 8, 2048), 4096)
    kernel_values = working_set**2 + min(height, 2048) ** 2
    return float(coded + 100 * height + threads * (100 * height + 4 * kernel_values))


def check_nu(nu: float, data: TrainingSet, weights: Floats) -> None:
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
