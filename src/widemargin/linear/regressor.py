"""The linear SVM regressor."""

from dataclasses import replace
from typing import Annotated

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import StrOptions

from widemargin.engine.rows import Floats
from widemargin.estimator import NonNegative, as_targets
from widemargin.linear.base import LinearMachine
from widemargin.linear.problem import Problems

_LOSSES = StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})


class LinearSVR(RegressorMixin, LinearMachine):
    """Linear support vector regression, with the parameters of `sklearn.svm.LinearSVR`.

    The `loss` is an error's excess over `epsilon`, or with "squared_epsilon_insensitive" its
    square. The other parameters and the attributes are those of `LinearSVC`.
    """

    epsilon: NonNegative = 0.0
    loss: Annotated[str, _LOSSES] = "epsilon_insensitive"
    _uses_our_solver = True

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function's value for each row."""
        return self._decide(self._queries(X))

    def _problems(self, given: Problems) -> Problems:
        y, is_squared = as_targets(given.labels), self.loss.startswith("squared")
        return replace(given, labels=y, is_squared=is_squared, epsilon=float(self.epsilon))
