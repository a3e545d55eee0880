"""The program svm-predict."""

from collections.abc import Iterator, Sequence

from widemargin.compat import Progress
from widemargin.compat.examples import read_examples
from widemargin.compat.flags import check_distinct, file_names, split_flags
from widemargin.compat.model import Model, read_libsvm_model
from widemargin.compat.options import prediction_options
from widemargin.compat.prediction import Predictions, Scores, predict
from widemargin.compat.summary import print_prediction
from widemargin.compat.text import spelled
from widemargin.data.atomic import atomic_write
from widemargin.errors import InputError

USAGE = """\
Usage: svm-predict [options] test_file model_file output_file

Write a prediction for each row, and score them against the rows' labels.

  -b 0|1   whether to write probabilities too, from a model trained with -b 1; default 0
  -q       print nothing"""


def run(arguments: Sequence[str], progress: Progress) -> None:
    flags, words = split_flags(arguments, {"q": 0})
    probability, quiet = prediction_options(flags)
    data, model_file, output = file_names(words, ["test file", "model file", "output file"])
    check_distinct(output, data, model_file)
    model = read_libsvm_model(model_file)
    if probability and model.calibration is None:
        raise InputError(
            f"{model_file} has no probabilities. Train it with -b 1, or predict without."
        )
    examples = read_examples(data)
    with progress("Predicting", quiet):
        predictions = predict(model, examples, probability)
    with atomic_write(output) as file:
        file.writelines(f"{line}\n".encode() for line in _output(model, predictions))
    if not quiet:
        scores = Scores.of(examples.y, predictions.labels)
        print_prediction(model, probability, scores, len(examples.y))


def _output(model: Model, predictions: Predictions) -> Iterator[str]:
    heads = (spelled([label]) for label in predictions.labels.tolist())
    if predictions.probabilities is None:
        yield from heads
        return
    yield f"labels {spelled(model.labels)}" if len(model.labels) else "label normal outlier"
    for head, row in zip(heads, predictions.probabilities, strict=True):
        yield head + " %g" * len(row) % tuple(row.tolist())
