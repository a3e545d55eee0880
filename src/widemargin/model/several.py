"""One model of several targets. Each has a model of its own, and those may share their rows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from widemargin.data.frames import TableLike
from widemargin.data.in_memory import label_columns
from widemargin.data.labels import side_by_side
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import weight_argument
from widemargin.state import State


class Targets(BaseEstimator):
    """Holds a model for each target, by its name, as the one step of a `TargetsPipeline`."""

    def __init__(self, models: Mapping[str, Any]) -> None:
        self.models = models

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each model to its own column of y."""
        pairs = zip(self.models.items(), label_columns(y).values(), strict=True)
        self.models = {
            name: clone(model).fit(X, own, **weight_argument(model, sample_weight))
            for (name, model), own in pairs
        }
        return self

    @property
    def n_features_in_(self) -> int:
        """The same for all."""
        [width] = {model.n_features_in_ for model in self.models.values()}
        return int(width)

    def _fitted_state(self) -> State:
        return {}

    def _restore(self, state: State) -> None:
        if not all(type(n) is str and type(m) is TunedPipeline for n, m in self.models.items()):
            raise ValueError("a target lacks its name or its model")

    def __sklearn_is_fitted__(self) -> bool:
        return all(model.__sklearn_is_fitted__() for model in self.models.values())

    def __sklearn_tags__(self) -> Any:
        return get_tags(next(iter(self.models.values())))


def _of_each(name: str, join: Callable[[list[Any]], Any]) -> Any:
    """The method that asks each target's model, if all have it, and joins their answers."""

    def method(self: "TargetsPipeline", X: TableLike, *others: object, **named: object) -> Any:
        rows = self._read(X)
        return join([getattr(m, name)(rows, *others, **named) for m in self.targets.values()])

    method.__name__, method.__doc__ = name, getattr(TunedPipeline, name).__doc__
    return available_if(lambda self: all(hasattr(m, name) for m in self.targets.values()))(method)


def _as_columns(answers: list[Any]) -> Any:
    if isinstance(answers[0], tuple):  # The values, and their standard deviations.
        return tuple(map(side_by_side, zip(*answers, strict=True)))
    return side_by_side(answers)


class TargetsPipeline(TunedPipeline):
    """Its answers are [row][target]. Those with a column for each class are a list by target."""

    predict = _of_each("predict", _as_columns)
    predict_interval = _of_each("predict_interval", partial(np.stack, axis=1))
    predict_quantiles = _of_each("predict_quantiles", partial(np.stack, axis=1))
    predict_proba = _of_each("predict_proba", list)
    predict_log_proba = _of_each("predict_log_proba", list)
    predict_set = _of_each("predict_set", list)

    @property
    def targets(self) -> Any:
        """Each target's model, by its name."""
        return self.steps[-1][1].models

    @property
    def classes_(self) -> Any:
        """Those of each target."""
        return [model.classes_ for model in self.targets.values()]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean over the targets of the accuracy or the R²."""
        pairs = zip(self.targets.values(), label_columns(y).values(), strict=True)
        return float(np.mean([model.score(X, own, sample_weight) for model, own in pairs]))
