"""What the linear classifier and regressor share: their parameters, fitting and saved state."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from widemargin.engine.rows import Rows, dense, written_out
from widemargin.engine.watch import shown
from widemargin.linear.problem import Floats, Problems, Solution
from widemargin.linear.solver import Stopping, solve_path
from widemargin.state import State, checked, input_state, restore_input


class LinearMachine(BaseEstimator):
    """A subclass says how labels become problems."""

    _parameter_constraints: ClassVar[dict[str, Sequence[object]]] = {
        "tol": [Interval(Real, 0, None, closed="neither")],
        "C": [Interval(Real, 0, None, closed="neither")],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [Interval(Real, 0, None, closed="neither")],
        "dual": ["boolean", StrOptions({"auto"})],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "n_jobs": [None, Integral],
    }

    tol: float
    C: float
    loss: str
    fit_intercept: bool
    intercept_scaling: float
    verbose: bool | int
    random_state: int | np.random.RandomState | None
    max_iter: int
    n_jobs: int | None
    coef_: Rows

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Each row's factor on C.
        """
        self.__dict__.pop("coef_", None)
        with shown("Fitting") if self.verbose else nullcontext():
            [fitted] = self._fit_path(X, y, [self.C], sample_weight)
        self.__dict__.update(fitted.__dict__)
        if not self._has_converged:
            message = (
                f"The solver stopped at max_iter={self.max_iter}, with a duality gap of "
                f"{self.duality_gap_.max():.3g} of the objective against tol={self.tol}. "
                "Consider scaling the features, a smaller C or a larger max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_path(
        self, X: ArrayLike, y: ArrayLike, costs: Sequence[float], sample_weight: ArrayLike | None
    ) -> Iterator[Self]:
        """A fitted copy for each of some rising values of C. Each starts from the one before."""
        self._validate_params()
        model = copy(self)
        X, labels = validate_data(model, written_out(X), y, accept_sparse="csr", dtype=np.float64)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        problems = model._problems(X, labels, weights)
        # Without a seed of the user's, a fit repeats.
        seed = self.random_state and check_random_state(self.random_state).randint(2**31)
        stopping = Stopping(self.tol, self.max_iter, seed or 0)
        for cost, found in zip(
            costs, solve_path(problems, costs, stopping, self.n_jobs), strict=True
        ):
            fitted = copy(model)
            fitted.C = cost
            fitted._adopt(found)
            yield fitted

    def _problems(self, X: Rows, y: NDArray[np.generic], weights: Floats) -> Problems:
        raise NotImplementedError

    @property
    def _bias(self) -> float:
        return float(self.fit_intercept * self.intercept_scaling)

    @property
    def _has_converged(self) -> bool:
        return not (self.duality_gap_ > self.tol).any()

    def _adopt(self, found: Solution) -> None:
        # Each feature's weights stay together, as a sparse product wants them.
        self.coef_ = found.weights[:-1].T if hasattr(self, "classes_") else found.weights[:-1, 0]
        self.intercept_ = self._bias * found.weights[-1]
        self.duality_gap_, self.n_iter_ = found.gaps, int(found.iterations.max())

    def _decide(self, X: ArrayLike) -> Floats:
        # scikit-learn's own check builds the tags, which takes longer than a small prediction.
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        rows = validate_data(self, written_out(X), accept_sparse="csr", reset=False)
        return np.asarray(dense(rows @ self.coef_.T) + self.intercept_)

    def _fitted_state(self) -> dict[str, object]:
        return input_state(self) | {
            "weights": np.vstack([np.atleast_2d(dense(self.coef_)).T, self.intercept_]),
            "duality_gap": self.duality_gap_,
            "n_iter": np.array([self.n_iter_]),
        }

    def _restore(self, state: State, count: int = 1) -> None:
        weights = checked(state, "weights", (restore_input(self, state) + 1, count))
        gaps, iterations = (
            checked(state, "duality_gap", (None,)),
            checked(state, "n_iter", (1,), "i"),
        )
        self._adopt(Solution(weights.astype(np.float64), gaps, iterations))
        self.intercept_ = weights[-1].astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
