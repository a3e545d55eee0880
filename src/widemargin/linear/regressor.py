"""The linear SVM regressor."""

from collections.abc import Sequence
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval, StrOptions

from widemargin.engine.rows import Rows
from widemargin.linear.base import LinearMachine
from widemargin.linear.problem import Floats, Problems
from widemargin.state import keep_parameters


class LinearSVR(RegressorMixin, LinearMachine):
    """Linear support vector regression, with the parameters of `sklearn.svm.LinearSVR`.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        An error's excess over epsilon, or its square.

    Notes
    -----
    The other parameters and the attributes are those of `LinearSVC`.
    """

    _parameter_constraints: ClassVar[dict[str, Sequence[object]]] = {
        **LinearMachine._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    epsilon: float

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function's value for each row."""
        return self._decide(X)

    def _problems(self, X: Rows, y: NDArray[np.generic], weights: Floats) -> Problems:
        targets = check_array(y, dtype=np.float64, order="C", ensure_2d=False, input_name="y")
        is_squared = self.loss.startswith("squared")
        return Problems(X, self._bias, targets, weights, is_squared, float(self.epsilon))
