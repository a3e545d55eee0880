"""Kernel ridge regression."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from widemargin.engine import cholesky
from widemargin.engine.expansion import KernelOperator
from widemargin.engine.resources import cache_bytes
from widemargin.engine.rows import Floats, Rows, chunks
from widemargin.ridge.base import RidgeMachine
from widemargin.ridge.iterative import IterativeSystem
from widemargin.ridge.solver import can_iterate, has_room, refine, threads_for
from widemargin.state import State, checked

_TOLERANCE = 1e-8
_CHUNK_VALUES = 2**21
_BYTES_PER_VALUE = 128  # Conjugate gradients hold a dozen arrays as large as their targets.


class KernelRidge(MultiOutputMixin, RegressorMixin, RidgeMachine):
    """Least squares with a kernel.

    It minimises the sum of the weighted squared errors, plus alpha |w|^2. For some thousands of
    rows, one Cholesky factorisation serves all targets. Past that, or past the memory, conjugate
    gradients solve the same system to `tol`. The parameters up to `kernel_params`, and
    `dual_coef_` and `X_fit_`, are those of `sklearn.kernel_ridge.KernelRidge`.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1
        The penalty. A larger one gives a smoother function.
    kernel : str or callable, default="linear"
        A kernel of `SVC`, or a name or a function of two rows that scikit-learn's
        `pairwise_kernels` takes.
    gamma : float or array of shape (n_features,), optional
        A number, or one for each column, as in `SVC`. None is 1 / n_features, or 1 for "chi2".
    degree : float, default=3
    coef0 : float, default=1
    kernel_params : dict, optional
        Keywords for a callable kernel.
    fit_intercept : bool, default=False
        Whether to add a constant, which has no penalty.
    leave_one_out : bool, default=False
        Whether to set `leave_one_out_`. That needs the factorisation, whatever the size.
    tol : float, optional
        The `residual_` at which to stop. A fit that cannot get there warns. The default is 1e-6,
        and a factorisation then goes on to float64's own precision.
    cache_size : float or "auto", default="auto"
        The most megabytes of kernel values to keep. "auto" is half of the free memory.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.

    Attributes
    ----------
    intercept_ : float or ndarray of shape (n_targets,)
    residual_ : float
        The float64 residual of the linear system, as a share of the targets' norm.
    leave_one_out_ : ndarray of the shape of y
        Each training row's exact prediction from a fit to all the others.
    """

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The fitted function's value for each row, and for each target if there are several.

        With `return_std`, also its standard deviation, in the same shape. That is the one of a
        Gaussian process with this kernel, where a training row's noise has the variance
        alpha / weight. It leaves out a new row's own noise, and does not depend on y.
        """
        values = self._decide(queries := self._queries(X))
        if not return_std:
            return values
        if self.kernel == "precomputed":
            raise ValueError(
                "return_std needs each query's kernel value with itself, which a precomputed "
                "matrix lacks. Give the kernel by its name, or as a function."
            )
        alphas, places = np.unique(self._alphas(np.size(self.intercept_)), return_inverse=True)
        stds = np.column_stack([self._std(queries, alpha) for alpha in alphas])
        return values, stds[:, places].reshape(values.shape)

    def _std(self, X: Rows, alpha: float) -> Floats:
        # The last alpha's posterior is kept, so that it alone counts in the budget.
        if (posterior := vars(self).get("_posteriors", {}).get(alpha)) is None:
            self._posteriors: dict[float, Posterior] = {}
            noise = alpha / self._weights[self._weights > 0]
            posterior = Posterior(self._operator(), noise, self.cache_size)
            self._posteriors = {alpha: posterior}
        stds = []
        for part in chunks(X, posterior.chunk_rows):
            if self._kernel.is_given:
                prior = np.array([self._pairwise(row, row).item() for row in chunks(part, 1)])
                part = self._engine_rows(part)[:, self._weights > 0]
            else:
                prior = KernelOperator(self._kernel, part).diagonal()
            stds.append(posterior.std(part, prior, self.fit_intercept))
        return np.concatenate(stds)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"row_weights": self._weights}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        if "row_weights" in state:
            self._weights = checked(state, "row_weights", self.dual_coef_.shape[:1])
            if self._weights.min() < 0 or not self._weights.any():
                raise ValueError("its rows' weights are unsound")

    def __getstate__(self) -> dict[str, object]:
        return {key: item for key, item in super().__getstate__().items() if key != "_posteriors"}


class Posterior:
    """The Gaussian process whose mean a ridge model is (Rasmussen and Williams, 2006, chapter 2).

    With A = K + diag(noise), and k for a query's kernel values, its variance is K(x, x) - k'A^-1 k.
    An intercept of which nothing is known beforehand adds (1 - 1' A^-1 k)^2 / (1' A^-1 1).
    It keeps A's factor if the budget has room, and otherwise iterates for each query.
    """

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
