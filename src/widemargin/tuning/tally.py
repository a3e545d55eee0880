"""Scores a model's predictions of a labelled file, a batch at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows
from widemargin.tuning.cautions import unseen_class_cautions
from widemargin.tuning.evaluation import response_of
from widemargin.tuning.labels import as_numbers, label_text
from widemargin.validation.running import RunningClassScore, RunningValueScore


class ClassTally:
    def __init__(self, model: Any, metric: str) -> None:
        self._model, self._known = model, label_text(model.classes_).tolist()
        self._score = RunningClassScore(self._known, metric)
        self.summary = self._score.summary

    def add(self, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]) -> None:
        response = response_of(self._model, X, self._score.metric)
        self._score.add(label_text(truth), label_text(predicted), response)

    def cautions(self) -> list[str]:
        return unseen_class_cautions(self._known, np.array([*self._score.true_labels]), "The data")


class ValueTally:
    def __init__(self, metric: str) -> None:
        self._score = RunningValueScore(metric)
        self.summary = self._score.summary

    def add(self, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]) -> None:
        self._score.add(as_numbers(truth, "The data"), predicted)

    def cautions(self) -> list[str]:
        return []
