"""Scores a model's predictions of a labelled file, a batch at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from widemargin.engine.rows import Rows
from widemargin.ensemble.steps import class_scores
from widemargin.tuning.cautions import unseen_class_cautions
from widemargin.tuning.labels import as_numbers, label_text
from widemargin.validation.running import RunningClassScore, RunningValueScore


class RunningScore:
    def __init__(self, model: BaseEstimator, metric: str) -> None:
        self._model = model
        self._classes: list[str] = (
            label_text(model.classes_).tolist() if hasattr(model, "classes_") else []
        )
        self._score = (
            RunningClassScore(self._classes, metric) if self._classes else RunningValueScore(metric)
        )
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
        self._score.add(label_text(truth), label_text(predicted), response)

    def warnings(self) -> list[str]:
        if isinstance(self._score, RunningValueScore):
            return []
        return unseen_class_cautions(
            self._classes, np.array([*self._score.true_labels]), "The data"
        )
