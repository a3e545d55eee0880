"""Apply a model to a test file, and score predictions as LIBSVM does."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from widemargin.compat.examples import Examples, compacted, kernel_values
from widemargin.compat.model import REGRESSORS, Model
from widemargin.engine.machine import Machine, count_votes
from widemargin.engine.probability import DensityMarks, Sigmoids
from widemargin.engine.rows import Floats, Rows
from widemargin.validation.formulas import accuracy, mse


@dataclass(frozen=True, eq=False)
class Predictions:
    labels: Floats
    """In regression, the values."""
    probabilities: Floats | None = None
    decisions: Floats | None = None
    """As [row][class pair]."""


class Scores(NamedTuple):
    accuracy: float
    """In percent."""
    mean_squared_error: float
    squared_correlation: float
    """NaN if the labels or the predictions are constant."""

    @classmethod
    def of(cls, truth: Floats, predicted: Floats) -> "Scores":
        varies = np.ptp(truth) > 0 and np.ptp(predicted) > 0
        correlation = float(np.corrcoef(truth, predicted)[0, 1]) if varies else np.nan
        return cls(100 * accuracy(truth, predicted), mse(truth, predicted), correlation**2)

    def rate(self, formulation: str) -> float:
        """The one by which this kind of SVM is judged."""
        return self.mean_squared_error if formulation in REGRESSORS else self.accuracy


def predict(
    model: Model, examples: Examples, probability: bool, *, decisions: bool = False
) -> Predictions:
    """Probabilities come if they are wanted and the SVM has any. A classifier's decision values
    come only if wanted, since there is one for each row and class pair."""
    machine, X = _aligned(model.machine, examples)
    calibration = model.calibration if probability else None
    labels, n_classes = model.labels.astype(np.float64), len(model.labels)
    if n_classes == 1:
        ones = np.ones((X.shape[0], 1))
        return Predictions(labels.repeat(len(ones)), ones if calibration else None, ones)
    if n_classes and not calibration and not decisions:
        return Predictions(labels[machine.vote(X)])
    values = machine.decide(X)
    if isinstance(calibration, Sigmoids):
        chances = calibration.probabilities(values, n_classes)
        return Predictions(labels[chances.argmax(axis=1)], chances, values)
    if n_classes:
        return Predictions(labels[count_votes(values, n_classes).argmax(axis=1)], None, values)
    predicted = answers(model.formulation, values[:, 0])
    if isinstance(calibration, DensityMarks):
        return Predictions(predicted, calibration.probabilities(values[:, 0]), values)
    return Predictions(predicted, None, values)


def answers(formulation: str, values: Floats) -> Floats:
    """What a single decision function predicts."""
    return np.where(values > 0, 1.0, -1.0) if formulation == "one_class" else values


def _aligned(machine: Machine, examples: Examples) -> tuple[Machine, Rows]:
    """The machine and the rows on the same columns. An index that either lacks is 0 there."""
    if machine.kernel.kind == "precomputed":
        columns = np.arange(len(machine.support), dtype=np.int32)
        return replace(machine, support=columns), kernel_values(examples, machine.support)
    vectors, X = compacted(machine.support_vectors, examples.X)
    return replace(machine, support_vectors=vectors), X
