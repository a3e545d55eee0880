"""What the linear classifier and regressor share: their parameters, fitting and saved state."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Annotated, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from widemargin.engine.rows import Floats, Rows, dense, written_out
from widemargin.engine.tasks import shown
from widemargin.estimator import Estimator, Flag, Positive, Seed, Threads, Verbose
from widemargin.linear.problem import Problems
from widemargin.linear.solver import Solution, score_path, solve_path
from widemargin.state import State, checked


class LinearMachine(Estimator):
    """A subclass has `_problems`, which finishes those that hold the labels as they were given."""

    tol: Positive = 1e-4
    C: Positive = 1.0
    fit_intercept: Flag = True
    intercept_scaling: Positive = 1.0
    dual: Annotated[bool | str, "boolean", StrOptions({"auto"})] = "auto"
    verbose: Verbose = 0
    random_state: Seed = None
    max_iter: Annotated[int, Interval(Integral, 0, None, closed="left")] = 1000
    n_jobs: Threads = None
    _fitted_attribute = "coef_"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. `sample_weight` has each row's factor on C."""
        problems = self._posed(X, y, sample_weight)
        with shown("Fitting", self.verbose):
            [found] = solve_path(problems, [self.C])
        self._adopt(found)
        if found.gaps.max() > self.tol:
            message = (
                f"The solver stopped after {self.n_iter_} steps, with a duality gap of "
                f"{self.duality_gap_.max():.3g} of the objective against tol={self.tol}. "
                "Consider scaling the features, a smaller C or a larger max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _score_path(
        self, X: Rows, y: ArrayLike, weights: ArrayLike | None, costs: Sequence[float], scored: Rows
    ) -> list[tuple[Floats, bool]]:
        """`score_path` for some rising values of C. It sets `classes_`, but keeps no fit."""
        problems = self._posed(X, y, weights)
        path = score_path(problems, costs, written_out(scored))
        return [(values[:, 0] if problems.count == 1 else values, ok) for values, ok in path]

    def _posed(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Problems:
        self._start_fit()
        X, labels = validate_data(self, X, y, **self._input_options())
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        # Without a seed of the user's, a fit repeats.
        seed = self.random_state and check_random_state(self.random_state).randint(2**31)
        bias, most = float(self.fit_intercept * self.intercept_scaling), min(self.max_iter, 2**30)
        given = Problems(X, bias, labels, weights, self.tol, most, seed or 0, self.n_jobs)
        return cast(Problems, self._problems(given))

    def _input_options(self) -> dict[str, Any]:
        return {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}

    def _adopt(self, found: Solution) -> None:
        # Each feature's weights stay together, as a sparse product wants them.
        columns = found.weights[:-1]
        self.coef_: Rows = columns.T if hasattr(self, "classes_") else columns[:, 0]
        self.intercept_ = self.fit_intercept * self.intercept_scaling * found.weights[-1]
        self.duality_gap_, self.n_iter_ = found.gaps, int(found.iterations.max())

    def _decide(self, rows: Rows) -> Floats:
        return np.asarray(dense(rows @ self.coef_.T) + self.intercept_)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "weights": np.vstack([np.atleast_2d(dense(self.coef_)).T, self.intercept_]),
            "duality_gap": self.duality_gap_,
            "n_iter": np.array([self.n_iter_]),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        count = len(getattr(self, "classes_", [None]))
        weights = checked(state, "weights", (self.n_features_in_ + 1, 1 if count == 2 else count))
        gaps, steps = checked(state, "duality_gap", (None,)), checked(state, "n_iter", (1,), "i")
        self._adopt(Solution(weights.astype(np.float64), gaps, steps))
        self.intercept_ = weights[-1].astype(np.float64)
