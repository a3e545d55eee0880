"""The scores that candidates can be ranked by. Larger is always better."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from widemargin.errors import InputError
from widemargin.tuning.labels import Classes


def _balanced_accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    # The mean recall, without scikit-learn's warning when a predicted class has no rows.
    return float(metrics.recall_score(truth, predicted, labels=np.unique(truth), average="macro"))


def _second_class_f1(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(metrics.f1_score(truth, predicted, labels=[1], average="macro", zero_division=0))


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[NDArray[Any], NDArray[Any]], float]
    """Takes the true class codes and the predicted ones."""
    two_classes: bool = False
    ranks: bool = False
    """Whether `score` takes each row's leaning towards the second class instead."""

    def scorer(self) -> Any:
        response = ("decision_function", "predict_proba") if self.ranks else "predict"
        return metrics.make_scorer(self.score, response_method=response)

    def baseline(self, codes: NDArray[np.intp]) -> float:
        """The score of always predicting the largest class."""
        return float(self.score(codes, np.full_like(codes, np.bincount(codes).argmax())))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", metrics.accuracy_score),
        Metric("balanced_accuracy", _balanced_accuracy),
        Metric("f1", _second_class_f1, two_classes=True),
        Metric("f1_macro", partial(metrics.f1_score, average="macro", zero_division=0)),
        Metric("f1_weighted", partial(metrics.f1_score, average="weighted", zero_division=0)),
        Metric("roc_auc", metrics.roc_auc_score, two_classes=True, ranks=True),
    )
}


def choose_metric(name: str, classes: Classes, source: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"metric cannot be {name!r}. Give one of {', '.join(METRICS)}.")
    metric = METRICS[name]
    sizes = np.bincount(classes.codes)
    if metric.two_classes and (len(sizes) > 2 or sizes.min() < 2):
        raise InputError(
            f"The metric {name} needs two classes of two rows or more, but {source} has "
            f"{len(sizes)} classes, the smallest of {sizes.min()}. "
            "Use f1_macro or balanced_accuracy."
        )
    return metric
