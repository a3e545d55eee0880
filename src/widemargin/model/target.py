"""Regression of a skewed target, on a scale where it is less so."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from widemargin.engine.rows import Floats
from widemargin.model.steps import weight_argument
from widemargin.state import State

_FUNCTIONS: dict[str, Any] = {"log": (np.log, np.exp), "sqrt": (np.sqrt, lambda root: root * root)}
# A prediction this far past the largest training label, on the new scale, is cut off. Empirical.
_OVERSHOOT = 0.25


@dataclass(frozen=True)
class TargetScale:
    """function(y - origin), where no label is below the origin."""

    function: str
    origin: float = 0.0

    @classmethod
    def suiting(cls, function: str, y: Floats) -> "TargetScale":
        """The origin is 0 where the labels allow. A logarithm otherwise needs room below them."""
        lowest = float(y.min())
        if lowest > 0 or function == "sqrt":
            return cls(function, min(lowest, 0.0))
        return cls(function, lowest - float(f"{np.median(y[y > lowest] - lowest) / 4:.2g}"))

    def forward(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values: Floats = _FUNCTIONS[self.function][0](y - self.origin)
        if not np.isfinite(values).all():
            raise ValueError(f"The {self.function} of y needs labels above {self.origin:g}.")
        return values

    def backward(self, values: Floats, trained: tuple[float, float]) -> Any:
        """`trained` is the range that the model saw. Far past it, a small error would explode."""
        low, high = trained
        clipped = values.clip(low, high + _OVERSHOOT * (high - low))
        return _FUNCTIONS[self.function][1](clipped) + self.origin


@dataclass(repr=False, eq=False)
class TransformedTarget(RegressorMixin, BaseEstimator):
    """Fit a regressor to function(y - origin), and predict in the labels' own unit.

    Unlike scikit-learn's `TransformedTargetRegressor` it holds no code, so a model file can store
    it. No prediction is below the least training label.

    Parameters
    ----------
    estimator : regressor
    function : {"log", "sqrt"}, default="log"
    origin : float, default=0
    """

    estimator: BaseEstimator
    function: str = "log"
    origin: float = 0.0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the regressor."""
        values = self._scale.forward(np.asarray(y, np.float64))
        weights = weight_argument(self.estimator, sample_weight)
        return self._adopt(clone(self.estimator).fit(X, values, **weights), values)

    def predict(self, X: ArrayLike) -> Floats:
        """One value for each row."""
        check_is_fitted(self)
        return np.asarray(self.inverse(self.estimator_.predict(X)))

    def inverse(self, values: Floats) -> Any:
        """The regressor's predictions in the labels' unit, as an array or in an ONNX graph."""
        return self._scale.backward(values, self._range)

    @property
    def _scale(self) -> TargetScale:
        if self.function not in _FUNCTIONS:
            raise ValueError(f"function must be log or sqrt, not {self.function!r}.")
        return TargetScale(self.function, float(self.origin))

    def _adopt(self, fitted: BaseEstimator, values: Floats) -> Self:
        self.estimator_, self.n_features_in_ = fitted, fitted.n_features_in_
        self._range = float(values.min()), float(values.max())
        return self

    def _fitted_state(self) -> State:
        return {"estimator": self.estimator_, "range": self._range}

    def _restore(self, state: State) -> None:
        values = np.array(state["range"], np.float64)
        if not np.isfinite([*values, self._scale.origin]).all():
            raise ValueError("the range of its target is not finite")
        self._adopt(state["estimator"], values)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags
