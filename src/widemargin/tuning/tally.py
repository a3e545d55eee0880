"""Scores of predictions that come in batches, from running sums."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows
from widemargin.tuning.cautions import unseen_class_cautions
from widemargin.tuning.evaluation import leanings_of
from widemargin.tuning.interval import wilson_interval
from widemargin.tuning.labels import as_numbers, label_text
from widemargin.tuning.metric import CLASS_METRICS


class ClassTally:
    """Scores by the metric named, or by accuracy where that one is unknown or undefined."""

    def __init__(self, model: Any, metric: str) -> None:
        self._model, self._metric = model, CLASS_METRICS.get(metric, CLASS_METRICS["accuracy"])
        self._known: list[str] = label_text(model.classes_).tolist()
        self._cells = Counter[tuple[str, str]]()
        self._ranked: list[tuple[NDArray[np.bool_], NDArray[np.float64]]] = []

    def add(self, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]) -> None:
        names = label_text(truth)
        self._cells.update(zip(names.tolist(), label_text(predicted).tolist(), strict=True))
        if self._metric.ranks:
            self._ranked.append((names == self._known[1], leanings_of(self._model, X)[:, 1]))

    def cautions(self) -> list[str]:
        truths = np.array([truth for truth, _ in self._cells])
        return unseen_class_cautions(self._known, truths, "The data")

    def summary(self) -> dict[str, Any]:
        truths = {truth for truth, _ in self._cells}
        codes = {name: code for code, name in enumerate(dict.fromkeys([*self._known, *truths]))}
        truth, predicted = np.array([[codes[a], codes[b]] for a, b in self._cells]).T
        counts, metric = np.array(list(self._cells.values())), self._metric
        if metric.ranks and truths == set(self._known):
            score = metric.score(*map(np.concatenate, zip(*self._ranked, strict=True)))
        else:
            metric = CLASS_METRICS["accuracy"] if metric.ranks else metric
            score = metric.score(truth, predicted, counts)
        total, errors = int(counts.sum()), int(counts[truth != predicted].sum())
        return {
            "metric": metric.name,
            "score": float(score),
            "errors": errors,
            "accuracy_interval": wilson_interval(total - errors, total),
        }


class ValueTally:
    """Scores by the metric named, or else by R² where there is one."""

    def __init__(self, metric: str) -> None:
        self._metric, self._count = metric, 0
        self._origin: float | None = None
        self._sums = np.zeros(4)

    def add(self, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]) -> None:
        values = as_numbers(truth, "The data")
        # Measured from a typical label, the squares keep their precision.
        self._origin = float(np.median(values)) if self._origin is None else self._origin
        offsets, errors = values - self._origin, values - predicted
        self._sums += offsets.sum(), offsets @ offsets, np.abs(errors).sum(), errors @ errors
        self._count += len(values)

    def cautions(self) -> list[str]:
        return []

    def summary(self) -> dict[str, Any]:
        mean, squares, mae, mse = (self._sums / self._count).tolist()
        variance = squares - mean**2
        scores = {"r2": 1 - mse / variance if variance > 0 else None, "rmse": mse**0.5, "mae": mae}
        metric = next(name for name in (self._metric, *scores) if scores.get(name) is not None)
        return {"metric": metric, "score": scores[metric], "errors": None, **scores}
