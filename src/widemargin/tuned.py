"""`tune` as scikit-learn estimators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from widemargin.api import tune
from widemargin.engine.resources import thread_count
from widemargin.model.pipeline import TunedPipeline

_PARAMETERS = """

    Parameters
    ----------
    metric, time, blend, cv, family, kernel, class_weight
    target_recall, target_precision, costs, positive
        As those of `tune`.
    options : dict, optional
        Any other keywords of `tune`, such as {"C": [1, 10], "repeats": 3}.
    n_jobs : int, optional
        The number of threads. The default is every core that the process may use.
    random_state : int, default=0
        Seeds the folds.

    Attributes
    ----------
    result_ : TuneResult
        All that `tune` found.
    best_estimator_ : Pipeline
        The model, refitted on all rows.
    best_params_ : dict
    best_score_ : float
        The cross-validated score. For a loss, such as "rmse", smaller is better.
    """


def _of_the_model(name: str) -> Any:
    """The method of `best_estimator_`, with its signature and its description."""

    @wraps(getattr(TunedPipeline, name))
    def method(self: "_Tuned", *others: object, **named: object) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(*others, **named)

    def is_there(self: "_Tuned") -> bool:
        return hasattr(getattr(self, "best_estimator_", TunedPipeline), name)

    return available_if(is_there)(method)


@dataclass(kw_only=True, repr=False, eq=False)
class _Tuned(BaseEstimator):
    metric: str | Callable[..., float] | None = None
    time: float | str | None = None
    blend: bool = True
    cv: Any = None
    family: str | list[str] | None = None
    kernel: str | list[str] | None = None
    class_weight: str | Mapping[Any, float] | None = None
    target_recall: float | None = None
    target_precision: float | None = None
    costs: Mapping[Any, float] | None = None
    positive: object = None
    options: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    random_state: int | None = 0

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose a model by cross-validation, and refit it. `groups` are never split."""
        validate_data(self, X, y, skip_check_array=True)
        if getattr(getattr(X, "dtype", None), "kind", "O") in "biufc":
            check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        given = self.get_params(deep=False)
        n_jobs, seed, options = (given.pop(name) for name in ("n_jobs", "random_state", "options"))
        given |= {"threads": n_jobs and thread_count(n_jobs), "seed": seed or 0, **(options or {})}
        labels = y if np.asarray(y).shape[1:] > (1,) else column_or_1d(y, warn=True)
        check_array(labels, dtype=None, ensure_2d=False, ensure_min_samples=2, input_name="y")
        for column in np.atleast_2d(np.asarray(labels).T) if is_classifier(self) else ():
            check_classification_targets(column)
        given["task"] = "classification" if is_classifier(self) else "regression"
        self.result_ = tune(X, labels, sample_weight=sample_weight, groups=groups, **given)
        self.best_estimator_, self.best_params_ = self.result_.model, self.result_.best_params
        self.best_score_ = self.result_.cv_score
        return self

    predict = _of_the_model("predict")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.multi_output = True
        return tags


class TunedClassifier(ClassifierMixin, _Tuned):
    __doc__ = "Runs `tune` in `fit`, and classifies with the model that it finds." + _PARAMETERS

    @property
    def classes_(self) -> Any:
        """The labels, in order. With several targets, a list of those."""
        return self.best_estimator_.classes_

    predict_proba = _of_the_model("predict_proba")
    predict_set = _of_the_model("predict_set")


class TunedRegressor(RegressorMixin, _Tuned):
    __doc__ = "Runs `tune` in `fit`, and predicts with the model that it finds." + _PARAMETERS

    predict_interval = _of_the_model("predict_interval")
    predict_quantiles = _of_the_model("predict_quantiles")
