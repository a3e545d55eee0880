"""Scores a model's predictions of a labelled file, a batch at a time."""

from collections import Counter
from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from widemargin.engine.rows import Rows
from widemargin.model.steps import class_scores
from widemargin.tuning.diagnostics import unseen_class_warnings
from widemargin.tuning.labels import as_numbers, label_text, respelled
from widemargin.validation.running import RunningClassScore, RunningValueScore


class RunningScore:
    def __init__(self, model: BaseEstimator, metric: str) -> None:
        self._model = model
        self._classes: list[str] = (
            label_text(model.classes_).tolist() if hasattr(model, "classes_") else []
        )
        rule = getattr(model, "rule", None)
        self._score = (
            RunningClassScore(self._classes, metric, rule and rule.positive)
            if self._classes
            else RunningValueScore(metric)
        )
        self._counts = Counter[str]()
        self.summary = self._score.summary

    def add(self, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]) -> None:
        if isinstance(self._score, RunningValueScore):
            self._score.add(as_numbers(truth, "The data"), predicted)
            return
        response = None
        if self._score.metric.reads == "decisions":
            response = class_scores(self._model, X)[:, 1]
        elif self._score.metric.reads == "probabilities":
            response = self._model.predict_proba(X)
        self._counts.update((names := respelled(truth, self._classes)).tolist())
        self._score.add(names, label_text(predicted), response)

    def warnings(self) -> list[str]:
        return unseen_class_warnings(self._classes, self._counts, "The data")
