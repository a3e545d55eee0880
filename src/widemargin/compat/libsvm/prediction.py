"""Apply a model to a test file, and score predictions as LIBSVM does."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from widemargin.compat.libsvm.features import compacted, kernel_values
from widemargin.compat.libsvm.formats.examples import Examples
from widemargin.compat.libsvm.formats.model import CLASSIFIERS, Model
from widemargin.engine.machine import Machine
from widemargin.engine.probability import DensityMarks, Sigmoids
from widemargin.engine.rows import Rows

Floats = NDArray[np.float64]


def predict(model: Model, examples: Examples, probability: bool) -> tuple[Floats, Floats | None]:
    """Each row's label or value, and its probabilities if they are wanted and the SVM has any."""
    machine, X = _aligned(model.machine, examples)
    calibration = model.calibration if probability else None
    if isinstance(calibration, Sigmoids):
        n_classes = len(model.labels)
        chances = np.ones((X.shape[0], 1))
        if n_classes > 1:
            chances = calibration.probabilities(machine.decide(X), n_classes)
        return model.labels[chances.argmax(axis=1)].astype(np.float64), chances
    if model.formulation in CLASSIFIERS:
        return model.labels[machine.vote(X)].astype(np.float64), None
    values = machine.decide(X)[:, 0]
    predictions = answers(model.formulation, values)
    if isinstance(calibration, DensityMarks):
        return predictions, calibration.probabilities(values)
    return predictions, None


def answers(formulation: str, values: Floats) -> Floats:
    """What a single decision function predicts."""
    return np.where(values > 0, 1.0, -1.0) if formulation == "one_class" else values


def percent_correct(predictions: Floats, truth: Floats) -> float:
    return float(100 * np.count_nonzero(predictions == truth) / len(truth))


def squared_error(predictions: Floats, truth: Floats) -> float:
    return float(np.mean((predictions - truth) ** 2))


def squared_correlation(predictions: Floats, truth: Floats) -> float:
    """NaN if either is constant."""
    if np.ptp(predictions) == 0 or np.ptp(truth) == 0:
        return np.nan
    return float(np.corrcoef(predictions, truth)[0, 1] ** 2)


def _aligned(machine: Machine, examples: Examples) -> tuple[Machine, Rows]:
    """The machine and the rows on the same columns. An index that either lacks is 0 there."""
    if machine.kernel.kind == "precomputed":
        columns = np.arange(len(machine.support), dtype=np.int32)
        return replace(machine, support=columns), kernel_values(examples, machine.support)
    vectors, X = compacted(machine.support_vectors, examples.X)
    return replace(machine, support_vectors=vectors), X
