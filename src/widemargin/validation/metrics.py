"""The metrics: what each one reads, which way is better, and how its scores are written."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from statistics import fmean
from typing import Literal

import numpy as np

from widemargin.engine.rows import Indices
from widemargin.validation import formulas
from widemargin.validation.folds import Split
from widemargin.validation.formulas import Values

TaskName = Literal["classification", "regression"]
Response = Literal["predictions", "decisions", "probabilities"]
Interval = tuple[float, float]

_ACRONYMS = {"auc": "AUC", "f1": "F1", "mae": "MAE", "r2": "R²", "rmse": "RMSE", "roc": "ROC"}


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[..., float] = lambda *_: math.nan
    """Takes the true class codes or values, the model's response, and perhaps the rows' weights."""
    task: TaskName = "classification"
    reads: Response = "predictions"
    """Decision values are those for the second of two classes."""
    two_classes: bool = False
    is_loss: bool = False
    """Whether the scores are positive, and the smallest is best."""

    def finding(self, positive: int) -> "Metric":
        """The same metric, where this one of two classes is to be found."""
        if self.name != "average_precision" and (self.name, positive) != ("f1", 0):
            return self
        return replace(self, score=partial(self.score, positive=positive))

    def merit(self, score: float | None) -> float:
        """A score on a scale where larger is better, and 0.01 is about one percent."""
        if score is None:
            return -math.inf
        return -math.log(score + sys.float_info.min) if self.is_loss else score

    def mean_merit(self, scores: Sequence[float]) -> float:
        """Rounded, so that the order of a sum cannot break a tie."""
        return round(self.merit(float(np.mean(scores)) if len(scores) else None), 12)

    def baseline(self, truth: Values, weights: Values | None, splits: Sequence[Split]) -> float:
        """The mean score over the splits of the guess that does best on their training rows."""

        def score(rows: Indices, guess: Values) -> float:
            response = np.resize(guess, (len(rows), *guess.shape[1:]))
            return self.score(truth[rows], response, None if weights is None else weights[rows])

        def validated(train: Indices, held: Indices) -> float:
            guesses = self._guesses(truth, train, None if weights is None else weights[train])
            return score(held, max(guesses, key=lambda guess: self.merit(score(train, guess))))

        return fmean(starmap(validated, splits))

    def _guesses(self, truth: Values, rows: Indices, weights: Values | None) -> list[Values]:
        """Responses that ignore the features, each to be repeated over the rows."""
        known = truth[rows]
        if self.task == "regression":
            median = np.quantile(known, [0.5], method="inverted_cdf", weights=weights)
            return [np.average(known, weights=weights, keepdims=True), median]
        sizes = np.bincount(known, weights, truth.max() + 1)
        if self.reads == "probabilities":
            return [sizes[None] / sizes.sum()]
        # The smaller class wins under costs and for its own F1. A mean of F1s rewards mere chance.
        codes = np.arange(len(sizes)) if self.is_loss or len(sizes) == 2 else [sizes.argmax()]
        is_mean_f1 = self.name.startswith("f1_")
        return [*np.c_[codes], *[np.random.default_rng(0).permutation(known)] * is_mean_f1]

    @property
    def needs_thresholds(self) -> bool:
        """Whether the most probable class may not be the best to predict."""
        is_of_classes = self.task == "classification" and self.reads == "predictions"
        return is_of_classes and self.name != "accuracy"

    @property
    def title(self) -> str:
        return " ".join(_ACRONYMS.get(word, word) for word in self.name.split("_"))

    @property
    def unit(self) -> str:
        return "%" if self.name.endswith("accuracy") else ""

    @property
    def heading(self) -> str:
        return self.title[:1].upper() + self.title[1:] + (" (%)" if self.unit else "")

    def in_units(self, score: float) -> float:
        return 100 * score if self.unit else score

    def figure(self, score: float) -> str:
        """The score without its unit, for a table whose heading has it."""
        if self.is_loss:
            return quantity(score)
        return f"{self.in_units(score):z.{2 if self.unit else 4}f}"

    def text(self, score: float) -> str:
        return self.figure(score) + self.unit

    def span(self, ends: Interval) -> str:
        return f"{self.figure(ends[0])} to {self.text(ends[1])}"


_METRICS = (
    Metric("accuracy", formulas.accuracy),
    Metric("balanced_accuracy", formulas.balanced_accuracy),
    Metric("f1", formulas.f1, two_classes=True),
    Metric("f1_macro", formulas.f1_macro),
    Metric("f1_weighted", formulas.f1_weighted),
    Metric("roc_auc", formulas.roc_auc, reads="decisions", two_classes=True),
    Metric("average_precision", formulas.average_precision, reads="decisions", two_classes=True),
    Metric("log_loss", formulas.log_loss, reads="probabilities", is_loss=True),
    Metric("cost", is_loss=True),  # The user's costs give it a formula.
    Metric("r2", formulas.r2, "regression"),
    Metric("rmse", formulas.rmse, "regression", is_loss=True),
    Metric("mae", formulas.mae, "regression", is_loss=True),
)
METRICS = {metric.name: metric for metric in _METRICS}


def metric_named(name: str) -> Metric:
    """Any other name, such as that of a user's scorer, can still be written and compared."""
    return METRICS.get(name) or Metric(name)


def metrics_of(task: str) -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if metric.task == task}


def quantity(value: float) -> str:
    """Four significant digits, with an exponent only for the very large or small."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"
