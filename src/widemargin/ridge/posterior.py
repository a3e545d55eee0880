"""The Gaussian process whose mean a ridge model is (Rasmussen and Williams, 2006, chapter 2).

With A = K + diag(noise), and k for a query's kernel values, its variance is K(x, x) - k' A^-1 k.
An intercept of which nothing is known beforehand adds (1 - 1' A^-1 k)^2 / (1' A^-1 1).
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin.engine import cholesky
from widemargin.engine.expansion import KernelOperator
from widemargin.engine.resources import cache_bytes
from widemargin.engine.rows import Floats, Rows
from widemargin.ridge.iterative import IterativeSystem
from widemargin.ridge.solver import can_iterate, has_room, refine, threads_for

_TOLERANCE = 1e-8
_CHUNK_VALUES = 2**21
_BYTES_PER_VALUE = 128  # Conjugate gradients hold a dozen arrays as large as their targets.


class Posterior:
    """It keeps A's factor if the budget has room, and otherwise iterates for each query."""

    def __init__(self, operator: KernelOperator, noise: Floats, cache_size: float | str) -> None:
        self._operator, height = operator, len(operator)
        budget = cache_bytes(cache_size, 16 * height**2)
        self._system: IterativeSystem | None = None
        with threads_for(operator):
            if has_room(8 * height**2, budget) or not can_iterate(operator):
                self._factor = _factor(operator.block(), noise)
                self.chunk_rows = max(_CHUNK_VALUES // height, 64)
            else:
                self._system = IterativeSystem(operator, noise, budget // 2)
                self.chunk_rows = min(budget // 2 // _BYTES_PER_VALUE, _CHUNK_VALUES) // height + 1
            self._of_ones = self._solve(np.ones((height, 1)))[:, 0]

    def std(self, queries: Rows, prior: Floats, fit_intercept: bool) -> Floats:
        """For up to `chunk_rows` queries, whose `prior` is K(x, x)."""
        values = self._operator.block(queries)
        with threads_for(self._operator):
            variances = prior - np.einsum("iq,iq->q", values, self._solve(values))
        if fit_intercept:
            variances += (1 - self._of_ones @ values) ** 2 / self._of_ones.sum()
        if not np.isfinite(variances).all():
            raise self._operator.kernel.overflow()
        return np.asarray(np.sqrt(variances.clip(min=0)))

    def _solve(self, columns: Floats) -> Floats:
        if self._system is None:
            return np.asarray(cholesky.solve(self._factor, columns))
        solved, residual = refine(self._system, columns, _TOLERANCE)
        if residual.max() > self._system.usual_tolerance:
            message = "The standard deviations did not converge. Raise cache_size or alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return solved


def _factor(matrix: Floats, noise: Floats) -> Floats:
    # Less noise than the matrix's rounding would leave repeated rows singular.
    matrix.flat[:: len(matrix) + 1] += noise.clip(min=4 * np.finfo(float).eps * matrix.trace())
    if not cholesky.factorise(matrix):
        raise ValueError(
            "This kernel is not positive definite on the training rows, so it gives no standard "
            'deviation. Use another, such as "rbf".'
        )
    return matrix
