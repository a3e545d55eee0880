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
from numpy.typing import NDArray
from scipy import sparse

from widemargin.columns.losses import LeftOut
from widemargin.engine import cholesky
from widemargin.engine.expansion import Expansion
from widemargin.engine.gram import kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import blas_threads
from widemargin.engine.rows import Floats, chunks
from widemargin.engine.tasks import Map
from widemargin.engine.watch import portion
from widemargin.ridge.cuts import Cuts, Indices, Points
from widemargin.ridge.landmarks import BLOCK_ROWS, fit_landmarks, landmark_values
from widemargin.state import State, checked

# All empirical.
MOST_EXACT_ROWS = 4000
_MOST_CELL_ROWS = 1600
_N_LANDMARKS = 384
_LEAST_FLOAT32_PENALTY = 5e-7
"""For each row of a cell. A smaller one would be lost in float32's rounding."""
_SHARE_FOR_LANDMARKS = 0.25
"""Of the time."""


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

    @classmethod
    def of_landmarks(cls, kernel: Kernel, landmarks: Points, system: System, run: Map) -> Self:
        """With one empty cell. The held-out rows play no part."""
        train = np.flatnonzero(system.held < 0)
        arrays = system.points, system.targets, system.penalties
        coef = fit_landmarks(kernel, landmarks, train, *arrays, run)
        cuts, [nothing] = Cuts.grown(landmarks[:0], 0, np.random.default_rng(0))
        cell = np.zeros(2, np.intp), nothing, landmarks[:0], coef[:0], coef[-1:]
        return cls(kernel, landmarks, coef[:-1], cuts, *cell)

    def expansion(self, cell: int) -> Expansion:
        """The landmarks, and then the cell's rows."""
        own, n_landmarks = slice(*self.starts[cell : cell + 2]), len(self.landmark_coef)
        vectors = np.concatenate([self.landmarks[:n_landmarks], self.points[own]])
        coef = sparse.csr_array(np.concatenate([self.landmark_coef, self.coef[own]]))
        return Expansion(self.kernel, vectors, coef, self.intercepts[cell])

    def values(self, points: Points, n_jobs: int | None) -> Floats:
        """[point][output]"""
        if len(self.intercepts) == 1:
            return np.concatenate(list(self._whole.values(points, n_jobs)))
        found, cells = np.empty((len(points), self.coef.shape[1])), self.cuts.cells_of(points)
        order = cells.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
            parts = self.expansion(cells[rows[0]]).values(points[rows], n_jobs)
            found[rows] = np.concatenate(list(parts))
        return found

    def variance(self, points: Points, noise: float) -> Floats:
        """A Gaussian process's, of a new label at each point, had it seen only the landmarks.

        That costs the same for any length of table, and shows where the table has no rows. Its
        unit is the variance of a typical landmark, given the others.
        """
        if noise not in self._precisions:
            among: Floats = kernel_matrix(self.kernel, self.landmarks, n_jobs=1)
            self._precisions[noise] = cholesky.symmetric_inverse(among + noise * np.eye(len(among)))
        parts: Iterator[Floats] = (
            kernel_matrix(self.kernel, self.landmarks, part).T
            for part in chunks(points, BLOCK_ROWS)
        )
        known = np.concatenate([np.vecdot(k @ self._precisions[noise], k) for k in parts])
        typical = np.median(1 / self._precisions[noise].diagonal())
        return np.asarray((noise + np.maximum(1 - known, 0)) / typical)

    def times(self, factors: Floats) -> Self:
        """With these combinations of its outputs, as [output][new output]."""
        scaled = {
            name: getattr(self, name) @ factors for name in ("landmark_coef", "coef", "intercepts")
        }
        return replace(self, **scaled)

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

    @cached_property
    def _whole(self) -> Expansion:
        return self.expansion(0)

    @cached_property
    def _precisions(self) -> dict[float, Points]:
        return {}


def is_cut(n_rows: int) -> bool:
    """Whether a table of so many rows has landmarks and several cells."""
    return n_rows > MOST_EXACT_ROWS


def cell_bytes(n_rows: int) -> int:
    """The most that one thread holds while it fits a table of so many rows."""
    return 12 * (_MOST_CELL_ROWS if is_cut(n_rows) else n_rows) ** 2


def fit_cells(
    kernel: Kernel, system: System, between: float, random: np.random.Generator, run: Map
) -> tuple[CellRidge, Floats, Floats]:
    """`between` is the variance of the groups' offsets.

    Returns the function, the errors of its predictions for the held-out rows, and what it leaves
    of each row's targets to the offsets and the noise.
    """
    n_rows, is_held = len(system.points), system.held >= 0
    is_long = is_cut(n_rows)
    train = np.arange(n_rows) if is_held.all() else np.flatnonzero(~is_held)
    landmarks = system.points[random.choice(train, min(_N_LANDMARKS, len(train)), replace=False)]
    broad = np.zeros((1, system.targets.shape[1]))
    if is_long:
        with portion(0, _SHARE_FOR_LANDMARKS):
            arrays = system.points, system.targets, system.penalties
            broad = fit_landmarks(kernel, landmarks, train, *arrays, run)
    cuts, cells = Cuts.grown(system.points, _MOST_CELL_ROWS if is_long else n_rows, random)
    cells = [rows[is_held[rows].argsort(kind="stable")] for rows in cells]

    def tasks() -> Iterator[tuple[Any, ...]]:
        return ((kernel, *vars(system[rows]).values(), between, landmarks, broad) for rows in cells)

    results, solved = [], run(_fit_cell, tasks())
    for done in range(len(cells)):
        with portion(1 - (1 - _SHARE_FOR_LANDMARKS) * (1 - done / len(cells)), 0):
            results.append(next(solved))
    coef, left, errors, residuals = map(np.concatenate, zip(*results, strict=True))
    rows, starts = np.concatenate(cells), np.cumsum([0, *map(len, cells)])
    weight = 1.0
    if is_long and is_held.any():  # On a noisy table, the cells find less than they claim.
        wanted = left[is_held[rows]]
        claimed = wanted - errors
        shares = 1 / system.penalties[rows[is_held[rows]], None]
        weight = np.clip(
            np.sum(shares * claimed * wanted) / (np.sum(shares * claimed**2) or 1), 0, 1
        )
        errors, residuals = wanted - weight * claimed, left - weight * (left - residuals)
    intercepts = broad[-1] + weight * np.add.reduceat(coef, starts[:-1])
    parts = cuts, starts, rows, system.points[rows], weight * coef, intercepts
    fitted = CellRidge(kernel, landmarks, broad[:-1], *parts)
    return fitted, errors[rows[is_held[rows]].argsort()], residuals[rows.argsort()]


def _fit_cell(
    kernel: Kernel,
    points: Points,
    targets: Floats,
    penalties: Floats,
    groups: Indices | None,
    held: Indices,
    between: float,
    landmarks: Points,
    broad: Floats,
) -> tuple[NDArray[Any], ...]:
    """Its coefficients, what the landmarks left, its held-out errors and its residuals."""
    with blas_threads(1):
        left = targets - landmark_values(kernel, landmarks, broad, points)
        is_robust = penalties.min() >= _LEAST_FLOAT32_PENALTY * len(points)
        for dtype in (np.float32, np.float64)[not is_robust :]:
            factor = kernel_matrix(kernel, points, None, dtype, n_jobs=1)
            factor += 1
            factor.flat[:: len(points) + 1] += penalties
            if groups is not None:
                factor[groups[:, None] == groups] += between
            if cholesky.factorise(factor):
                break
        else:
            raise kernel.overflow()
        coef = cholesky.solve(factor, left).astype(np.float64)
        first = np.count_nonzero(held < 0)
        numbers = held[first:]
        together = numbers[:, None] == numbers if len(np.unique(numbers)) < len(numbers) else None
        trailing: Points = factor[first:, first:].astype(dtype if together is None else np.float64)
        errors = LeftOut(cholesky.inverse(trailing), together).errors(coef[first:])
    residuals = penalties[:, None] * coef
    if groups is not None:
        places = np.unique(groups, return_inverse=True)[1]
        residuals += between * sums_by(places, coef)[places]
    return coef, left, errors, residuals


def sums_by(groups: Indices, columns: Floats) -> Floats:
    """[group][column]"""
    return np.column_stack([np.bincount(groups, column) for column in columns.T])
