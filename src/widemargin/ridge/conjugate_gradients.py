"""Preconditioned conjugate gradients, for several right-hand sides at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats

Operator = Callable[[Floats], Floats]
"""A symmetric positive definite matrix, as its product with some columns."""


def conjugate_gradients(
    matrix: Operator, inverse: Operator, targets: Floats, tolerance: float, most_steps: int
) -> Floats:
    """Solve until each column's residual is within `tolerance` of its target's norm.

    `inverse` is near the inverse of `matrix`. The residual is that of the recurrence, which
    rounding can carry away from the true one.
    """
    solution, residual = np.zeros_like(targets), targets.copy()
    direction, last = np.zeros_like(targets), np.ones(targets.shape[1])
    goals = tolerance * np.linalg.norm(targets, axis=0)
    for _ in range(most_steps):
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
