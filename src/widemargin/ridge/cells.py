"""Kernel ridge in time that is linear in the rows: landmarks for the whole, cells for the rest.

Ridge on a few landmarks (Nyström's method) fits the broad shape. The rows are then cut into cells,
and in each cell exact ridge fits what the landmarks left. A new row needs the landmarks and its own
cell. A short table is one cell, needs no landmarks, and so is solved exactly.

A cell's matrix is K + 1 + the offsets' variance for rows of one group + the penalties. Its held-out
rows come last. The trailing block of its Cholesky factor is then the factor of their Schur
complement, so the one factorisation also predicts each of them from the other rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from widemargin import _core
from widemargin.engine import cholesky
from widemargin.engine.expansion import Expansion
from widemargin.engine.gram import kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import blas_threads, thread_count
from widemargin.engine.rows import Floats
from widemargin.engine.tasks import Map, portion
from widemargin.ridge.cuts import Cuts, Indices, Points
from widemargin.ridge.landmarks import fit_landmarks, local_means
from widemargin.state import State, checked

# All empirical.
MOST_CELL_ROWS, _MOST_ROUGH_ROWS = 2000, 800
_SCARCE_ROWS = 300
"""Cuts would leave a cell too few rows of a smaller class, so twice as many rows stay whole."""
_N_LANDMARKS, _N_VARIANCE_LANDMARKS = 384, 192
_MOST_KEPT_CELLS = 32
_MOST_TASKS, _MOST_CELLS_IN_A_TASK = 40, 16
"""A task costs a cluster a tenth as much as a cell does, so a long table's tasks have several."""
_LEAST_FLOAT32_PENALTY = 5e-7
"""For each row of a cell. A smaller one would be lost in float32's rounding."""
_SHARE_FOR_LANDMARKS = 0.25
"""Of the time."""
_REWEIGHTINGS = 3
_LEAST_ERROR = 0.25
"""As a share of the median error. The absolute loss is rounded off within it."""


@dataclass(frozen=True, eq=False)
class System:
    """The rows of a ridge problem, indexed as a matrix is."""

    points: Points
    targets: Floats
    """[row][output], of about unit size."""
    penalties: Floats
    groups: Indices | None
    """Rows of one group share an offset."""
    held: Indices
    """-1 for a row that only trains. Any other row is also predicted, from all the rows that do not
    have its number here."""

    def __getitem__(self, rows: Indices) -> "System":
        parts = (getattr(self, field.name) for field in fields(self))
        return System(*(None if part is None else part[rows] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class CellRidge:
    """The fitted function: for a point in cell c, the values of `expansion(c)`."""

    kernel: Kernel
    landmarks: Points
    landmark_coef: Floats
    """[landmark][output]. Empty where the landmarks serve only for `variance`."""
    cuts: Cuts
    starts: Indices
    """Where each cell's part of the next three arrays begins, and where the last one ends."""
    rows: Indices
    """Of the training data."""
    points: Points
    coef: Floats
    intercepts: Floats
    """[cell][output]"""

    def expansion(self, cell: int) -> Expansion:
        """The landmarks, and then the cell's rows."""
        own, n_landmarks = slice(*self.starts[cell : cell + 2]), len(self.landmark_coef)
        vectors = np.concatenate([self.landmarks[:n_landmarks], self.points[own]])
        coef = np.concatenate([self.landmark_coef, self.coef[own]])
        return Expansion(self.kernel, vectors, coef, self.intercepts[cell])

    def values(self, points: Points, n_jobs: int | None) -> Floats:
        """[point][output]"""
        if len(points) == 1:
            return self._coded(self.cuts.cell_of(points[0])).evaluate(points, 1)
        found = np.empty((len(points), self.coef.shape[1]))
        for cell, rows in self.cuts.divided(points):
            threads = thread_count(n_jobs, (own := points[rows]).size * MOST_CELL_ROWS)
            found[rows] = self._coded(cell).evaluate(own, threads)
        return found

    def variance(self, points: Points, noise: float) -> Floats:
        """A Gaussian process's, of a new label at each point, had it seen only the landmarks.

        That costs the same for any length of table, and shows where the table has no rows. Its
        unit is the variance of a typical landmark, given the others.
        """
        landmarks = self.landmarks[: _N_VARIANCE_LANDMARKS if len(self.landmark_coef) else None]
        if (precision := self._cache.get(("precision", noise))) is None:
            among: Floats = kernel_matrix(self.kernel, landmarks, n_jobs=1)
            precision = np.linalg.inv(among + noise * np.eye(len(among)))
            self._cache["precision", noise] = precision
        values: Floats = kernel_matrix(self.kernel, points, landmarks)
        unknown = np.maximum(1 - np.vecdot(values @ precision, values), 0)
        return np.asarray((noise + unknown) / np.median(1 / precision.diagonal()))

    def times(self, factors: Floats) -> Self:
        """With these combinations of its outputs, as [output][new output]."""
        names = "landmark_coef", "coef", "intercepts"
        return replace(self, **{name: getattr(self, name) @ factors for name in names})

    def state(self) -> State:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return arrays | {"cuts": vars(self.cuts)}

    @classmethod
    def restored(cls, state: State, kernel: Kernel, width: int, n_outputs: int) -> Self:
        cuts, rows = Cuts.restored(state["cuts"], width), checked(state, "rows", (None,), "i")
        n_cells, landmarks = len(cuts.columns) + 1, checked(state, "landmarks", (None, width))
        starts = checked(state, "starts", (n_cells + 1,), "i")
        on_landmarks = checked(state, "landmark_coef", (None, n_outputs))
        is_sound = starts[0] == 0 and starts[-1] == len(rows) and np.diff(starts).min() >= 0
        if not (is_sound and len(landmarks) and len(on_landmarks) in (0, len(landmarks))):
            raise ValueError("its cells do not fit its rows")
        shapes = {
            "points": (len(rows), width),
            "coef": (len(rows), n_outputs),
            "intercepts": (n_cells, n_outputs),
        }
        arrays = {name: checked(state, name, shape) for name, shape in shapes.items()}
        return cls(kernel, landmarks, on_landmarks, cuts, starts, rows, **arrays)

    def _coded(self, cell: int) -> _core.DenseExpansion:
        """The first few cells that are asked for stay ready, each with a copy of its rows."""
        if (coded := self._cache.get(cell)) is None:
            own = self.expansion(cell)
            coded = _core.DenseExpansion(self.kernel.native(), own.vectors, own.coef, own.intercept)
            self._cache.update({cell: coded} if len(self._cache) < _MOST_KEPT_CELLS else {})
        return coded

    @cached_property
    def _cache(self) -> dict[object, Any]:
        return {}

    def __getstate__(self) -> State:
        return {**vars(self), "_cache": {}}


def cell_bytes(n_rows: int) -> int:
    """The most that one thread holds while it fits a table of so many rows."""
    return 12 * (n_rows if n_rows <= 2 * MOST_CELL_ROWS else MOST_CELL_ROWS) ** 2


@dataclass(frozen=True, eq=False)
class Solver:
    """Its fits give the function, the errors of its predictions for the held-out rows, and what it
    leaves of each row's targets to the offsets and the noise."""

    kernel: Kernel
    between: float
    """The variance of the groups' offsets."""
    random: np.random.Generator
    run: Map

    def fit(self, system: System, least_class: float = np.inf) -> tuple[CellRidge, Floats, Floats]:
        """`least_class` is the number of rows in the smallest class."""
        is_held, n_rows = system.held >= 0, len(system.held)
        is_long = n_rows > MOST_CELL_ROWS * (2 if least_class < _SCARCE_ROWS else 1)
        train = self.random.permutation(np.flatnonzero(~is_held))
        landmarks = system.points[train[: _N_LANDMARKS if is_long else _N_VARIANCE_LANDMARKS]]
        broad = np.zeros((1, system.targets.shape[1]))
        if is_long:
            with portion(0, _SHARE_FOR_LANDMARKS):
                broad = self._on_landmarks(landmarks, system)
        with portion(_SHARE_FOR_LANDMARKS, 1 - _SHARE_FOR_LANDMARKS):
            most_rows = MOST_CELL_ROWS if is_long else n_rows
            cuts, cells, solved = self._on_cells(system, most_rows, landmarks, broad)
        coef, left, errors, residuals = solved
        rows, starts = np.concatenate(cells), np.cumsum([0, *map(len, cells)])
        held = rows[is_held[rows]]
        if is_long and len(held):  # On a noisy table, the cells find less than they claim.
            wanted = left[is_held[rows]]
            found = wanted - errors
            weighted = found / system.penalties[held, None]
            trust = np.clip(np.sum(weighted * wanted) / (np.sum(weighted * found) or 1), 0, 1)
            errors, residuals = wanted - trust * found, left + trust * (residuals - left)
            coef *= trust
        intercepts = broad[-1] + np.add.reduceat(coef, starts[:-1])
        own = cuts, starts, rows, system.points[rows], coef, intercepts
        fitted = CellRidge(self.kernel, landmarks, broad[:-1], *own)
        return fitted, errors[held.argsort()], residuals[rows.argsort()]

    def fit_compact(self, system: System, n_bytes: int) -> tuple[CellRidge, Floats, Floats]:
        """On landmarks that are means of training rows, with one empty cell."""
        points, is_held = system.points, system.held >= 0
        count = n_bytes // (points[0].nbytes + system.targets[0].nbytes)
        landmarks = local_means(self.kernel, points[~is_held], count, self.random)
        coef = self._on_landmarks(landmarks, system)
        cuts, [nothing] = Cuts.grown(points[:0], 0, self.random)
        cell = cuts, np.zeros(2, np.intp), nothing, points[nothing], coef[:0], coef[-1:]
        fitted = CellRidge(self.kernel, landmarks, coef[:-1], *cell)
        residuals = system.targets - fitted.values(points, None)
        return fitted, residuals[is_held], residuals

    def errors(self, system: System) -> Floats:
        """Of each row from the other groups, roughly: in small cells, with no landmarks."""
        held = np.arange(len(system.held)) if system.groups is None else system.groups
        nothing = system.points[:0], np.zeros((1, system.targets.shape[1]))
        _, cells, found = self._on_cells(replace(system, held=held), _MOST_ROUGH_ROWS, *nothing)
        return found[2][np.concatenate(cells).argsort()]

    def for_absolute_errors(self, system: System) -> System:
        """Least squares that weighs each row by 1 / |its error| minimises the absolute errors.

        A held-out row's weight comes from the training rows' fit, so it knows no other's label.
        """
        is_held, sizes = system.held >= 0, np.ones(len(system.held))
        part = train = system[np.flatnonzero(~is_held)]
        for _ in range(_REWEIGHTINGS):
            errors = np.abs(self.errors(part)).mean(axis=1)
            typical = np.median(errors) or 1
            sizes[~is_held] = np.maximum(errors / typical, _LEAST_ERROR)
            part = replace(train, penalties=train.penalties * sizes[~is_held])
        if is_held.any():
            misses = system.targets[is_held] - self.fit(part)[0].values(system.points[is_held], 1)
            sizes[is_held] = np.maximum(np.abs(misses).mean(axis=1) / typical, _LEAST_ERROR)
        return replace(system, penalties=system.penalties * sizes)

    def _on_landmarks(self, landmarks: Points, system: System) -> Floats:
        arrays = system.points, system.targets, system.penalties
        train = np.flatnonzero(system.held < 0)
        return fit_landmarks(self.kernel, landmarks, train, *arrays, self.run)

    def _on_cells(
        self, system: System, most_rows: int, landmarks: Points, broad: Floats
    ) -> tuple[Cuts, list[Indices], tuple[Floats, ...]]:
        """With each cell's rows, and the results of `_fit_cell` for one cell after another."""
        cuts, cells = Cuts.grown(system.points, most_rows, self.random)
        cells = [rows[np.argsort(system.held[rows] >= 0, kind="stable")] for rows in cells]
        size = min(1 + len(cells) // _MOST_TASKS, _MOST_CELLS_IN_A_TASK)
        parts = [cells[first : first + size] for first in range(0, len(cells), size)]
        shared, results = (self.kernel, self.between, landmarks, broad), []
        tasks = (([vars(system[rows]) for rows in some], *shared) for some in parts)
        for done, result in enumerate(self.run(_fit_cells, tasks)):
            with portion(done / len(parts), 0):
                results.append(result)
        return cuts, cells, _joined(results)


def _fit_cells(systems: list[dict[str, Any]], *shared: Any) -> tuple[Floats, ...]:
    """Each is given by its `vars`, which a checkpoint can tell apart."""
    return _joined([_fit_cell(System(**each), *shared) for each in systems])


def _joined(results: list[tuple[Floats, ...]]) -> tuple[Floats, ...]:
    return tuple(np.concatenate(each) for each in zip(*results, strict=True))


def _fit_cell(
    system: System, kernel: Kernel, between: float, landmarks: Points, broad: Floats
) -> tuple[Floats, ...]:
    """Its coefficients, what the landmarks left, its held-out errors and its residuals."""
    points, targets, penalties, groups, held = vars(system).values()
    with blas_threads(1):
        shape = _core.DenseExpansion(
            kernel.native(), landmarks[: len(broad) - 1], broad[:-1], broad[-1]
        )
        left = targets - shape.evaluate(points, 1)
        is_robust = penalties.min() >= _LEAST_FLOAT32_PENALTY * len(points)
        for dtype in (np.float32, np.float64)[not is_robust :]:
            factor = kernel_matrix(kernel, points, None, dtype, n_jobs=1)
            factor += 1
            factor.flat[:: len(points) + 1] += penalties
            for rows in _groups(groups):
                factor[rows[:, :, None], rows[:, None]] += between
            if cholesky.factorise(factor):
                break
        else:
            raise kernel.overflow()
        coef = cholesky.solve(factor, left).astype(np.float64)
        first = np.count_nonzero(held < 0)
        errors = _left_out(factor[first:, first:], held[first:], coef[first:])
    residuals = penalties[:, None] * coef
    if groups is not None:
        places = np.unique(groups, return_inverse=True)[1]
        residuals += between * sums_by(places, coef)[places]
    return coef, left, errors, residuals


def _left_out(factor: Points, groups: Indices, coef: Floats) -> Floats:
    """The errors of predicting each group g from all other rows: (P_gg)^-1 coef_g, where P is the
    inverse of the matrix with this factor (Rasmussen and Williams, 2006, section 5.4)."""
    if len(np.unique(groups)) <= 1:
        return np.asarray((factor := np.triu(factor)).T @ (factor @ coef))
    columns, errors = cholesky.inverse_factor(factor), np.empty_like(coef)
    for rows in _groups(groups):
        # A block is inverted again, which float32 bears only for single rows.
        own = columns[rows].astype(np.float64) if rows.shape[1] > 1 else columns[rows]
        errors[rows] = np.linalg.solve(own @ own.mT, coef[rows])
    return errors


def _groups(groups: Indices | None) -> Iterator[Indices]:
    """For each size, the groups of that size as [group][row]."""
    if groups is not None:
        _, _, places, sizes = np.unique_all(groups)
        order = places.argsort(kind="stable")
        for size in np.unique(sizes):
            yield order[sizes[places[order]] == size].reshape(-1, size)


def sums_by(groups: Indices, columns: Floats) -> Floats:
    """[group][column]"""
    return np.column_stack([np.bincount(groups, column) for column in columns.T])
