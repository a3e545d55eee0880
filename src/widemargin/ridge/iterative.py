"""The ridge system for more rows than a factorisation pays for, or than its matrix has room for.

Conjugate gradients run on float32 blocks of the kernel matrix, as many of them kept as the budget
allows. Its `product` is float64, and computed afresh.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from widemargin.engine.expansion import KernelOperator
from widemargin.engine.rows import Floats

# All empirical.
_BLOCK_ROWS = 2048
_MOST_LANDMARKS = 1024
_MOST_FEATURES = 2**26
_MOST_STEPS = 300
_FLOAT32_PRECISION = 1e-5
# Below this share of the matrix's norm, a penalty would be lost in float32's rounding.
_LEAST_PENALTY = 1e-7

Operator = Callable[[Floats], Floats]
"""A symmetric positive definite matrix, as its product with some columns."""


class IterativeSystem:
    """K + diag(penalties)."""

    usual_tolerance = 1e-6

    def __init__(self, operator: KernelOperator, penalties: Floats, budget: int) -> None:
        self._operator, self._penalties = operator, penalties[:, None]
        self._inverse = _Nystroem(operator, penalties)
        is_robust = penalties.min() >= _LEAST_PENALTY * self._inverse.norm
        self._dtype: type[np.floating] = np.float32 if is_robust else np.float64
        self._room = budget - self._inverse.nbytes
        starts = range(0, len(penalties), _BLOCK_ROWS)
        self._spans = [slice(first, first + _BLOCK_ROWS) for first in starts]
        self._parts = [operator[span] for span in self._spans]
        self._blocks: dict[tuple[int, int], NDArray[np.floating]] = {}

    def product(self, columns: Floats) -> Floats:
        return self._operator.matmat(columns) + self._penalties * columns

    def estimate(self, targets: Floats, precision: float) -> Floats:
        goal = max(precision, _FLOAT32_PRECISION)
        return _conjugate_gradients(self._rough, self._inverse, targets, goal)

    def _rough(self, columns: Floats) -> Floats:
        peaks = np.abs(columns).max(axis=0, initial=np.finfo(float).tiny)
        scaled, sums = (columns / peaks).astype(self._dtype), np.zeros_like(columns)
        for i, j in combinations_with_replacement(range(len(self._spans)), 2):
            block, rows, others = self._block(i, j), self._spans[i], self._spans[j]
            sums[rows] += block @ scaled[others]
            if i != j:
                sums[others] += block.T @ scaled[rows]
        return np.asarray(sums * peaks + self._penalties * columns)

    def _block(self, i: int, j: int) -> NDArray[np.floating]:
        if (block := self._blocks.get((i, j))) is None:
            block = self._parts[i].block(None if i == j else self._parts[j].rows, self._dtype)
            if block.nbytes <= self._room:
                self._blocks[i, j] = block
                self._room -= block.nbytes
        return block


def _conjugate_gradients(
    matrix: Operator, inverse: Operator, targets: Floats, tolerance: float
) -> Floats:
    """Solve all columns at once, until each residual is within `tolerance` of its target's norm.

    `inverse` is near the inverse of `matrix`. The residual is that of the recurrence, which
    rounding can carry away from the true one.
    """
    solution, residual = np.zeros_like(targets), targets.copy()
    direction, last = np.zeros_like(targets), np.ones(targets.shape[1])
    goals = tolerance * np.linalg.norm(targets, axis=0)
    for _ in range(_MOST_STEPS):
        is_open = np.linalg.norm(residual, axis=0) > goals
        if not is_open.any():
            break
        step = inverse(residual)
        progress = np.vecdot(residual.T, step.T)
        direction = step + direction * _ratio(progress, last, is_open)
        image = matrix(direction)
        length = _ratio(progress, np.vecdot(direction.T, image.T), is_open)
        solution += length * direction
        residual -= length * image
        last = progress
    return solution


def _ratio(above: Floats, below: Floats, is_open: NDArray[np.bool]) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=is_open & (below != 0))


class _Nystroem:
    """The inverse of F F' + D, where F F' is the kernel's projection on some landmark rows.

    D is the penalties plus the least eigenvalue of F F', which stands for all those left out
    (Frangella, Tropp and Udell, SIMAX 44, 2023).
    """

    def __init__(self, operator: KernelOperator, penalties: Floats) -> None:
        height = len(penalties)
        rank = min(_MOST_LANDMARKS, max(_MOST_FEATURES // height, 16), height)
        landmarks = operator[np.sort(np.random.default_rng(0).choice(height, rank, replace=False))]
        eigenvalues, axes = linalg.eigh(landmarks.block())
        is_kept = eigenvalues > 1e-6 * np.abs(eigenvalues).max()
        projection = (axes[:, is_kept] / np.sqrt(eigenvalues[is_kept])).astype(np.float32)
        features = operator.block(landmarks.rows, np.float32)
        for first in range(0, height, _BLOCK_ROWS):
            part = features[first : first + _BLOCK_ROWS]
            part[:, : projection.shape[1]] = part @ projection
        self._features = features[:, : projection.shape[1]]

        spectrum = eigenvalues[is_kept] * height / rank
        self.norm, self.nbytes = spectrum.max(initial=0), features.nbytes
        # The last term keeps the inverse positive definite under float32's rounding.
        floor = spectrum.min(initial=self.norm) / (height / rank) + 1e-5 * self.norm
        self._scales = 1 / np.sqrt(penalties + floor + np.finfo(float).tiny)[:, None]
        self._features *= self._scales
        inner = (self._features.T @ self._features).astype(np.float64)
        self._inner = linalg.inv(inner + np.eye(len(inner)))

    def __call__(self, columns: Floats) -> Floats:
        scaled = self._scales * columns
        peaks = np.abs(scaled).max(axis=0, initial=np.finfo(float).tiny)
        weights = self._inner @ (self._features.T @ (scaled / peaks).astype(np.float32))
        explained = self._features @ weights.astype(np.float32)
        return np.asarray(self._scales * (scaled - peaks * explained))
