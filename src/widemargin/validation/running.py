"""Scores of predictions that come in batches, from running sums."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from widemargin.validation.formulas import Values, wilson_interval
from widemargin.validation.metrics import METRICS, metrics_of
from widemargin.validation.task import Counts


class RunningClassScore:
    """Scores by the metric named, or by accuracy where that one is unknown or undefined.

    Labels are text, and `classes` are those of the model.
    """

    def __init__(self, classes: Sequence[str], metric: str) -> None:
        self.metric = metrics_of("classification").get(metric, METRICS["accuracy"])
        self.sizes = Counter[str]()
        self._classes = list(classes)
        self._cells = Counter[tuple[str, str]]()
        self._responses: list[tuple[Values, Values]] = []

    def add(self, truth: Values, predicted: Values, response: Values | None = None) -> None:
        """`response` is what the metric reads, if that is more than the predictions."""
        self.sizes.update(truth.tolist())
        self._cells.update(zip(truth.tolist(), predicted.tolist(), strict=True))
        if response is not None:
            self._responses.append((truth, response))

    def summary(self, positive: int | None) -> dict[str, Any]:
        names = dict.fromkeys([*self._classes, *self.sizes])
        codes = {name: code for code, name in enumerate(names)}
        truth, predicted = np.array([[codes[a], codes[b]] for a, b in self._cells]).T
        counts, score = np.array(list(self._cells.values())), np.nan
        metric = self.metric if positive is None else self.metric.finding(positive)
        if metric.reads == "predictions":
            score = metric.score(truth, predicted, counts)
        elif self._responses and len(names) == len(self._classes):
            labels, responses = map(np.concatenate, zip(*self._responses, strict=True))
            score = metric.score(np.array([codes[label] for label in labels.tolist()]), responses)
        if np.isnan(score):
            metric = METRICS["accuracy"]
            score = metric.score(truth, predicted, counts)
        total, errors = int(counts.sum()), int(counts[truth != predicted].sum())
        summary = {"metric": metric.name, "score": float(score), "errors": errors}
        summary["accuracy_interval"] = wilson_interval(total - errors, total)
        if positive is None:
            return summary
        own = Counts.of(np.nan, truth == positive, predicted == positive, counts)
        return summary | {"recall": own.recall, "precision": own.precision}


class RunningValueScore:
    """Scores by the metric named, or else by R² where there is one."""

    def __init__(self, metric: str) -> None:
        self._metric, self._count = metric, 0
        self._origin: float | None = None
        self._sums = np.zeros(4)

    def add(self, truth: Values, predicted: Values) -> None:
        # Measured from a typical label, the squares keep their precision.
        self._origin = float(np.median(truth)) if self._origin is None else self._origin
        offsets, errors = truth - self._origin, truth - predicted
        self._sums += offsets.sum(), offsets @ offsets, np.abs(errors).sum(), errors @ errors
        self._count += len(truth)

    def summary(self, positive: int | None) -> dict[str, Any]:
        mean, squares, mae, mse = (self._sums / self._count).tolist()
        variance = squares - mean**2
        scores = {"r2": 1 - mse / variance if variance > 0 else None, "rmse": mse**0.5, "mae": mae}
        metric = next(name for name in (self._metric, *scores) if scores.get(name) is not None)
        return {"metric": metric, "score": scores[metric], "errors": None, **scores}
