"""`widemargin svm-predict`."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin.compat.libsvm.flags import UnknownFlagError, check_distinct, file_names, split_flags
from widemargin.compat.libsvm.formats.examples import read_examples
from widemargin.compat.libsvm.formats.model import REGRESSORS, Model, read_libsvm_model
from widemargin.compat.libsvm.formats.text import spelled
from widemargin.compat.libsvm.prediction import (
    Floats,
    percent_correct,
    predict,
    squared_correlation,
    squared_error,
)
from widemargin.compat.libsvm.programs import LAPLACE_NOISE, Progress
from widemargin.engine.probability import LaplaceNoise
from widemargin.errors import InputError
from widemargin.io.atomic import atomic_write

USAGE = """\
Usage: svm-predict [options] test_file model_file output_file

Write a prediction for each row, and score them against the rows' labels.

  -b 0|1   whether to write probabilities too, from a model trained with -b 1; default 0
  -q       print nothing"""


def run(arguments: Sequence[str], progress: Progress) -> None:
    flags, words = split_flags(arguments, {"q": 0})
    probability = quiet = False
    for flag in flags:
        match flag.letter:
            case "b":
                probability = flag.whole() != 0
            case "q":
                quiet = True
            case _:
                raise UnknownFlagError(flag.name)
    data, model_file, output = file_names(words, ["test file", "model file", "output file"])
    check_distinct(output, data, model_file)
    model = read_libsvm_model(model_file)
    if probability and model.calibration is None:
        raise InputError(
            f"{model_file} has no probabilities. Train it with -b 1, or predict without."
        )
    examples = read_examples(data)
    with progress("Predicting", quiet):
        predictions, chances = predict(model, examples, probability)
    with atomic_write(output) as file:
        file.writelines(f"{line}\n".encode() for line in _output(model, predictions, chances))
    if not quiet:
        print(*_results(model, probability, predictions, examples.y), sep="\n")


def _output(model: Model, predictions: Floats, chances: Floats | None) -> Iterator[str]:
    heads = (spelled([prediction]) for prediction in predictions.tolist())
    if chances is None:
        yield from heads
        return
    yield f"labels {spelled(model.labels)}" if len(model.labels) else "label normal outlier"
    for head, row in zip(heads, chances, strict=True):
        yield head + " %g" * len(row) % tuple(row.tolist())


def _results(model: Model, probability: bool, predictions: Floats, truth: Floats) -> Iterator[str]:
    if model.calibration and not probability:
        yield "Model supports probability estimates, but disabled in prediction."
    elif isinstance(model.calibration, LaplaceNoise):
        yield f"{LAPLACE_NOISE}{model.calibration.sigma:g}"
    if model.formulation in REGRESSORS:
        correlation = squared_correlation(predictions, truth)
        yield f"Mean squared error = {squared_error(predictions, truth):g} (regression)"
        yield f"Squared correlation coefficient = {correlation:g} (regression)"
    else:
        counts = f"{np.count_nonzero(predictions == truth)}/{len(truth)}"
        yield f"Accuracy = {percent_correct(predictions, truth):g}% ({counts}) (classification)"
