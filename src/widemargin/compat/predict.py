"""The program svm-predict: applies a model to a test file, and scores it as LIBSVM does."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.compat import text
from widemargin.compat.model import Model, read_libsvm_model
from widemargin.compat.options import REGRESSORS, check_output, file_names, prediction_options
from widemargin.data.atomic import atomic_write
from widemargin.engine.machine import Machine, count_votes
from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats, Rows
from widemargin.errors import InputError
from widemargin.validation.formulas import accuracy, mse

USAGE = """\
Usage: svm-predict [options] test_file model_file output_file

Write a prediction for each row, and score them against the rows' labels.

  -b 0|1   whether to write probabilities too, from a model trained with -b 1; default 0
  -q       print nothing"""

LAPLACE_NOISE = """\
Prob. model for test data: target value = predicted value + z,
z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="""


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


def run(words: list[str]) -> Iterable[str]:
    probability, quiet = prediction_options(words)
    data, model_file, output = file_names(words, ["test file", "model file", "output file"])
    check_output(output, data, model_file)
    model, examples = read_libsvm_model(model_file), text.read_examples(data)
    predicted, values = predict(model, examples, probability)
    with atomic_write(output) as file:
        if values.size:
            names = f"labels {text.spelled(model.labels)}" if len(model.labels) else None
            file.write(f"{names or 'label normal outlier'}\n".encode())
        for label, row in zip(predicted.tolist(), values, strict=True):
            line = text.spelled([label]) + " %g" * len(row) % tuple(row.tolist())
            file.write(f"{line}\n".encode())
    return () if quiet else prediction_lines(model, probability, examples.y, predicted)


def predict(
    model: Model, examples: text.Examples, probability: bool, *, decisions: bool = False
) -> tuple[Floats, Floats]:
    """Each row's prediction, and its probabilities or else its decision values, if wanted.

    Regression has no probabilities. There is a decision value for each class pair.
    """
    if probability and not model.calibration:
        raise InputError("The model has no probabilities. Train it with -b 1, or predict without.")
    machine, X = _aligned(model.machine, examples)
    labels, n_classes, n_rows = model.labels.astype(np.float64), len(model.labels), X.shape[0]
    if n_classes == 1:
        return labels.repeat(n_rows), np.ones((n_rows, int(probability or decisions)))
    if n_classes and not (probability or decisions):
        return labels[machine.vote(X)], np.empty((n_rows, 0))
    values = machine.decide(X)
    if n_classes and probability:
        chances = Sigmoids(*model.calibration.values()).probabilities(values, n_classes)
        return labels[chances.argmax(axis=1)], chances
    if n_classes:
        return labels[count_votes(values, n_classes).argmax(axis=1)], values
    predicted = answers(model.formulation, values[:, 0])
    if probability and model.formulation == "one_class":
        passed = model.calibration["prob_density_marks"].searchsorted(values, "right")
        normal = (passed / 10).clip(0.001, 0.999)
        return predicted, np.hstack([normal, 1 - normal])
    return predicted, values if decisions and not probability else values[:, :0]


def answers(formulation: str, values: Floats) -> Floats:
    """What a single decision function predicts."""
    return np.where(values > 0, 1.0, -1.0) if formulation == "one_class" else values


def prediction_lines(
    model: Model, probability: bool, truth: Floats, predicted: Floats
) -> Iterator[str]:
    scores = Scores.of(truth, predicted)
    if model.calibration and not probability:
        yield "Model supports probability estimates, but disabled in prediction."
    elif probability and model.formulation in REGRESSORS:
        yield f"{LAPLACE_NOISE}{model.calibration['probA'].item():g}"
    if model.formulation in REGRESSORS:
        yield f"Mean squared error = {scores.mean_squared_error:g} (regression)"
        yield f"Squared correlation coefficient = {scores.squared_correlation:g} (regression)"
    else:
        counts = f"{np.count_nonzero(truth == predicted)}/{len(truth)}"
        yield f"Accuracy = {scores.accuracy:g}% ({counts}) (classification)"


def _aligned(machine: Machine, examples: text.Examples) -> tuple[Machine, Rows]:
    """The machine and the rows on the same columns. An index that either lacks is 0 there."""
    if machine.kernel.is_given:
        X = text.kernel_values(examples, text.serial_numbers(machine.support_vectors))
        return replace(machine, support=np.arange(X.shape[1], dtype=np.int32)), X
    vectors, X = text.compacted(machine.support_vectors, examples.X)
    return replace(machine, support_vectors=vectors), X
