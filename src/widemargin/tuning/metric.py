"""The scores that candidates can be ranked by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from widemargin.errors import InputError
from widemargin.tuning import scores
from widemargin.tuning.labels import Labels, Targets


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[..., float]
    """Takes the true class codes and the predicted ones, or in regression the values. With
    codes, a third argument may say how many rows each entry stands for."""
    two_classes: bool = False
    ranks: bool = False
    """Whether `score` takes each row's leaning towards the second class instead."""

    def scorer(self) -> Any:
        response = ("decision_function", "predict_proba") if self.ranks else "predict"
        return make_scorer(self.score, response_method=response)

    def baseline(self, labels: Labels) -> float:
        """The score of always predicting the largest class, or the mean."""
        guess = labels.y.mean() if isinstance(labels, Targets) else labels.sizes.argmax()
        return float(self.score(labels.searched, np.full_like(labels.searched, guess)))


def _by_name(*listed: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in listed}


# The first of each is the default.
CLASS_METRICS = _by_name(
    Metric("accuracy", scores.accuracy),
    Metric("balanced_accuracy", scores.balanced_accuracy),
    Metric("f1", scores.f1, two_classes=True),
    Metric("f1_macro", scores.f1_macro),
    Metric("f1_weighted", scores.f1_weighted),
    Metric("roc_auc", scores.roc_auc, two_classes=True, ranks=True),
)
REGRESSION_METRICS = _by_name(
    Metric("r2", scores.r2), Metric("rmse", scores.rmse), Metric("mae", scores.mae)
)


def choose_metric(name: str | None, labels: Labels, source: str) -> Metric:
    known = REGRESSION_METRICS if isinstance(labels, Targets) else CLASS_METRICS
    name = next(iter(known)) if name is None else name
    if name not in known:
        of_other_task = name in CLASS_METRICS | REGRESSION_METRICS
        raise InputError(
            f"metric cannot be {name!r} in {labels.task}. Give one of {', '.join(known)}"
            f"{', or name the other task' * of_other_task}."
        )
    metric, sizes = known[name], np.bincount(labels.codes)
    if metric.two_classes and (len(sizes) > 2 or sizes.min() < 2):
        raise InputError(
            f"The metric {name} needs two classes of two rows or more, but {source} has "
            f"{len(sizes)} classes, the smallest of {sizes.min()}. "
            "Use f1_macro or balanced_accuracy."
        )
    return metric
