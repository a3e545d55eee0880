"""`widemargin predict`."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import check_output_file
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_json, print_message, printable
from widemargin.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from widemargin.io.records import Dataset, RowIds
    from widemargin.persistence import StoredModel


def predict(
    model: options.ModelFile,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Files of rows, labelled or not.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="The CSV to write. [default: standard output]"),
    ] = None,
    kaggle: Annotated[
        bool, typer.Option("--kaggle", help="Write ImageId,Label, counted from 1.")
    ] = False,
    like: Annotated[
        Path | None,
        typer.Option("--like", metavar="SAMPLE", help="Follow a sample submission's columns."),
    ] = None,
    label_column: options.LabelColumn = None,
    ignore: options.Ignore = None,
    test_labels: options.TestLabels = None,
    encoding: options.Encoding = "utf-8",
    transpose: options.Transpose = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Predict rows with a model, and score them if they have labels."""
    import numpy as np

    from widemargin.cli.reading import DataFile
    from widemargin.engine.watch import reporting
    from widemargin.io.predictions import Predictions, write_predictions
    from widemargin.persistence import read_model
    from widemargin.tuning.features import rows_for

    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out is not None:
        check_output_file(out, inputs=(model, *data, like, test_labels))
    stored = read_model(model)
    final = stored.model[-1] if hasattr(stored.model, "steps") else stored.model
    if not hasattr(final, "classes_"):
        raise InputError(
            f"{model} holds a {type(final).__name__}, which does not predict. "
            "Give a model from tune or train."
        )
    final.set_params(n_jobs=threads)
    parts = [
        DataFile(path, test_labels, label_column, ignore, encoding, transpose).read(stored.layout)
        for path in data
    ]
    X = rows_for(stored.model, [part.X for part in parts], str(data[0]))

    with progress_bar() as show, reporting(partial(show, "Predicting")):
        try:
            labels = stored.model.predict(X)
        except ValueError as error:
            raise InputError(f"{data[0]} cannot be predicted: {error}") from error
    summary = {"n_samples": len(labels)}
    truths = [part.y for part in parts if part.y is not None]
    if len(truths) == len(parts):
        summary |= _score(stored, X, np.concatenate(truths), labels)

    if out or not as_json:
        predictions = Predictions(labels, _ids(parts))
        write_predictions(
            predictions, out or sys.stdout, kaggle=kaggle, like=like, encoding=encoding
        )
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, out)


def _ids(parts: list[Dataset]) -> RowIds | None:
    from widemargin.io.records import RowIds

    columns = [part.ids for part in parts if part.ids is not None]
    if len(columns) < len(parts):
        return None
    return RowIds(columns[0].name, tuple(value for ids in columns for value in ids.values))


def _score(
    stored: StoredModel, X: Any, truth: NDArray[Any], labels: NDArray[Any]
) -> dict[str, Any]:
    """Score by the metric that the model was tuned for, or else by accuracy."""
    from widemargin.tuning.evaluation import Comparison, score_model, unseen_class_cautions
    from widemargin.tuning.metric import METRICS

    comparison = Comparison.of(stored.model, truth, labels)
    known = comparison.classes[: len(stored.model.classes_)]
    for caution in unseen_class_cautions(known, truth, "The data"):
        print_message("Warning", caution)
    metric = METRICS.get(str(stored.info.get("metric")), METRICS["accuracy"])
    if (score := score_model(stored.model, X, comparison, metric)) is None:
        metric = METRICS["accuracy"]
        score = score_model(stored.model, X, comparison, metric)
    return {"metric": metric.name, "score": score, "errors": len(comparison.wrong)}


def _print_summary(summary: dict[str, Any], out: Path | None) -> None:
    from widemargin.report.notation import Metric, counted

    # Without --out, standard output holds the CSV and nothing else.
    stream = sys.stdout if out else sys.stderr
    if "score" in summary:
        metric = Metric(summary["metric"])
        errors = f"{counted(summary['errors'], 'error')} in {counted(summary['n_samples'], 'row')}"
        print(f"{metric.text(summary['score'])} {metric.name}; {errors}", file=stream)
    if out:
        print(f"Wrote {counted(summary['n_samples'], 'prediction')} to {printable(str(out))}")
