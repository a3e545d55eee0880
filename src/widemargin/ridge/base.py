"""What the ridge regressor and classifier share: their parameters, fitting and saved state."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import cached_property
from numbers import Real
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from widemargin.engine.expansion import Expansion, KernelOperator
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import KERNELS
from widemargin.engine.rows import Floats, Rows, dense
from widemargin.estimator import NON_NEGATIVE, POSITIVE, Flag, KernelMachine, check_square
from widemargin.ridge.iterative import IterativeSystem
from widemargin.ridge.solver import Solution, solve
from widemargin.state import State, checked, checked_rows

_KERNEL_NAMES = StrOptions({*KERNELS, "additive_chi2", "cosine", "polynomial"})


class RidgeMachine(KernelMachine):
    """The labels are the targets, unless a subclass says how they become columns of those."""

    alpha: Annotated[ArrayLike, NON_NEGATIVE, "array-like"] = 1
    _: KW_ONLY
    kernel: Annotated[str | Callable[..., float], _KERNEL_NAMES, callable] = "linear"
    gamma: Annotated[ArrayLike | None, NON_NEGATIVE, "array-like", None] = None
    degree: Annotated[float, Interval(Real, 0, 2**31, closed="left")] = 3
    coef0: float = 1
    kernel_params: Annotated[dict[str, object] | None, dict, None] = None
    fit_intercept: Flag = False
    leave_one_out: Flag = False
    tol: Annotated[float | None, POSITIVE, None] = None
    _fitted_attribute = "_expansion"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With a precomputed kernel, the kernel matrix of the training rows.
        y : array of shape (n_samples,), or for regression (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
            Each row's factor on its squared error.
        """
        self._start_fit("_posteriors", "leave_one_out_")
        options = dict.fromkeys(("multi_output", "y_numeric"), is_regressor(self))
        rows, labels = validate_data(self, X, y, **options, **self._input_options())
        if self.kernel == "precomputed":
            check_square(rows)
        given = _check_sample_weight(sample_weight, rows, dtype=float, ensure_non_negative=True)
        targets, weights = self._targets(dense(labels), given)
        columns = targets.reshape(len(targets), -1)
        self._kernel, self.X_fit_, self._weights = self._engine_kernel(), rows, weights.copy()
        if not (kept := weights > 0).any():
            raise ValueError("Every row's weight is zero.")
        found, coef = self._solve(columns[kept], weights[kept]), np.zeros(columns.shape)
        coef[kept] = found.coef
        self._adopt(coef.reshape(targets.shape), found.intercept, found.residual)

        if self.leave_one_out:
            self.leave_one_out_ = targets.copy() if kept.all() else self._decide(rows)
            self.leave_one_out_[kept] = found.left_out.reshape(-1, *targets.shape[1:])
        tolerance = self.tol or IterativeSystem.usual_tolerance
        self._has_converged = self.residual_ <= tolerance
        if not self._has_converged:
            message = (
                f"The ridge system keeps a residual of {self.residual_:.3g}, against "
                f"tol={tolerance}. Consider a larger alpha, or scaling the features."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _targets(self, y: NDArray[np.generic], weights: Floats) -> tuple[Floats, Floats]:
        """The values to fit, and each row's weight."""
        return y.astype(np.float64), weights

    def _solve(self, targets: Floats, weights: Floats) -> Solution:
        """The targets that have the same alpha share a factorisation."""
        operator, alphas = self._operator(), self._alphas(targets.shape[1])
        options = self.fit_intercept, self.leave_one_out, self.tol, self.cache_size
        parts = [
            solve(operator, targets[:, alphas == alpha], weights, alpha, *options)
            for alpha in np.unique(alphas)
        ]
        order = np.argsort(alphas, kind="stable").argsort()
        return Solution(*(np.hstack(arrays)[..., order] for arrays in zip(*parts, strict=True)))

    def _alphas(self, count: int) -> Floats:
        alphas = np.asarray(self.alpha, np.float64).ravel()
        if len(alphas) not in (1, count) or not ((alphas >= 0) & (alphas < np.inf)).all():
            raise ValueError(
                f"alpha is {self.alpha}. Give a finite number of at least 0, "
                f"or one for each of the {count} targets."
            )
        return np.broadcast_to(alphas, count)

    def _operator(self) -> KernelOperator:
        """Among the training rows that have a weight."""
        whole = KernelOperator(self._kernel, self._engine_rows(self.X_fit_), self.n_jobs)
        return whole if self._weights.all() else whole[np.flatnonzero(self._weights)]

    def _engine_kernel(self) -> Kernel:
        """scikit-learn computes the kernels that only it has, and the engine takes their matrix."""
        name = "poly" if self.kernel == "polynomial" else self.kernel
        if callable(name) or name not in KERNELS or (name == "poly" and self.degree % 1):
            return Kernel("precomputed")
        if "gamma" not in KERNELS[name].parameters:
            return Kernel(name)
        width = self.n_features_in_
        usual = 1.0 if KERNELS[name].quantity == "chi2" else 1 / width
        gamma = usual if self.gamma is None else self.gamma
        return Kernel.of(name, gamma, self.coef0, int(self.degree), width)

    def _engine_rows(self, X: Rows) -> Rows:
        return self._pairwise(X, self.X_fit_) if self._kernel.is_given else X

    def _pairwise(self, X: Rows, Z: Rows) -> Floats:
        from sklearn.metrics.pairwise import pairwise_kernels

        named = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        parameters = self.kernel_params or {} if callable(self.kernel) else named
        values = pairwise_kernels(X, Z, self.kernel, filter_params=True, **parameters)
        return np.ascontiguousarray(dense(values), np.float64)

    @cached_property
    def _weights(self) -> Floats:
        """Those of the rows. A model that was stored without them shows only which were 0."""
        is_used = self.dual_coef_.reshape(len(self.dual_coef_), -1).any(axis=1)
        return np.asarray(is_used | ~is_used.any(), np.float64)

    def _adopt(self, coef: Floats, intercept: Floats, residual: Floats) -> None:
        self.dual_coef_, self.residual_ = coef, float(residual.max())
        self.intercept_ = intercept if coef.ndim == 2 else float(intercept[0])
        columns = sparse.csr_array(coef.reshape(len(coef), -1))
        self._expansion = Expansion(self._kernel, self.X_fit_, columns, intercept)

    def _decide(self, X: Rows) -> Floats:
        values = self._expansion(self._engine_rows(X), self.n_jobs)
        return values.reshape(-1, *self.dual_coef_.shape[1:])

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "rows": self.X_fit_,
            "dual_coef": self.dual_coef_,
            "intercept": np.atleast_1d(self.intercept_),
            "residual": np.array([self.residual_]),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        width = self.n_features_in_
        height = width if self.kernel == "precomputed" else None
        self.X_fit_ = checked_rows(state, "rows", (height, width))
        self._kernel = self._engine_kernel()
        intercept = checked(state, "intercept", (None,)).astype(np.float64)
        shape = (self.X_fit_.shape[0], len(intercept))[: max(np.ndim(state["dual_coef"]), 1)]
        coef = checked(state, "dual_coef", shape).astype(np.float64)
        if coef.size != self.X_fit_.shape[0] * len(intercept) or coef.size == 0:
            raise ValueError("its coefficients do not fit its intercepts")
        self._adopt(coef, intercept, checked(state, "residual", (1,)))
