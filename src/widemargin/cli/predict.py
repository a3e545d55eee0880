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
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Files of rows, labelled or not. Or PNG and JPEG files, or folders of them.",
        ),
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
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    label_column: options.LabelColumn = None,
    ignore: options.Ignore = None,
    test_labels: options.TestLabels = None,
    encoding: options.Encoding = "utf-8",
    transpose: options.Transpose = False,
    picture_fit: options.PictureFit = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Predict rows with a model, and score them if they have labels."""
    import numpy as np

    from widemargin.cli.reading import DataFile
    from widemargin.engine.watch import portion, reporting
    from widemargin.io.pictures.layout import refitted
    from widemargin.io.predictions import Predictions, write_predictions
    from widemargin.tuning.features import rows_for

    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out is not None:
        check_output_file(out, inputs=(model, *data, like, test_labels))
    stored = _read_predictor(model, threads, proba=proba)
    layout = refitted(stored.layout, picture_fit)
    parts = [
        DataFile(path, test_labels, label_column, ignore, encoding, transpose).read(layout)
        for path in data
    ]
    X = rows_for(stored.model, [part.X for part in parts], str(data[0]))

    with progress_bar() as show, reporting(partial(show, "Predicting")):
        try:
            with portion(0, 0.5 if proba else 1):
                labels = stored.model.predict(X)
            with portion(0.5 if proba else 1, 0.5):
                probabilities = stored.model.predict_proba(X) if proba else None
        except ValueError as error:
            raise InputError(f"{data[0]} cannot be predicted: {error}") from error
    classes = getattr(stored.model, "classes_", None)
    summary = {"n_samples": len(labels)}
    truths = [part.y for part in parts if part.y is not None]
    if len(truths) == len(parts):
        truth = np.concatenate(truths)
        summary |= (
            _score_values(stored, truth, labels)
            if classes is None
            else _score_classes(stored, X, truth, labels)
        )

    if out or not as_json:
        predictions = Predictions(labels, _ids(parts), probabilities, classes)
        write_predictions(
            predictions, out or sys.stdout, kaggle=kaggle, like=like, encoding=encoding
        )
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, out)


def _read_predictor(path: Path, threads: int | None, *, proba: bool) -> StoredModel:
    """Load a model that can give what is asked of it."""
    from sklearn.base import is_classifier, is_regressor

    from widemargin.persistence import read_model
    from widemargin.tuning.setting import fitted_steps

    stored = read_model(path)
    steps = list(fitted_steps(stored.model))
    final = steps[-1]
    if not (is_classifier(final) or is_regressor(final)) or getattr(final, "outputs_2d_", False):
        raise InputError(
            f"{path} holds a {type(final).__name__} that does not predict one class or value for "
            "each row. Give a model from tune or train."
        )
    if proba and is_regressor(final):
        raise InputError(f"{path} is a regression model, and has no classes. Leave out --proba.")
    if proba and not hasattr(final, "predict_proba"):
        raise InputError(
            f"{path} was fitted without probabilities. Train it again with --probability."
        )
    for step in steps:
        if hasattr(step, "n_jobs"):
            step.n_jobs = threads
    return stored


def _ids(parts: list[Dataset]) -> RowIds | None:
    from widemargin.io.records import RowIds

    columns = [part.ids for part in parts if part.ids is not None]
    if len(columns) < len(parts):
        return None
    return RowIds(columns[0].name, tuple(value for ids in columns for value in ids.values))


def _score_classes(
    stored: StoredModel, X: Any, truth: NDArray[Any], labels: NDArray[Any]
) -> dict[str, Any]:
    """Score by the metric that the model was tuned for, or else by accuracy."""
    from widemargin.tuning.evaluation import Comparison, score_model, unseen_class_cautions
    from widemargin.tuning.metric import CLASS_METRICS

    comparison = Comparison.of(stored.model, truth, labels)
    known = comparison.classes[: len(stored.model.classes_)]
    for caution in unseen_class_cautions(known, truth, "The data"):
        print_message("Warning", caution)
    metric = CLASS_METRICS.get(str(stored.info.get("metric")), CLASS_METRICS["accuracy"])
    if (score := score_model(stored.model, X, comparison, metric)) is None:
        metric = CLASS_METRICS["accuracy"]
        score = score_model(stored.model, X, comparison, metric)
    return {"metric": metric.name, "score": score, "errors": len(comparison.wrong)}


def _score_values(stored: StoredModel, truth: NDArray[Any], values: NDArray[Any]) -> dict[str, Any]:
    """Score by the metric that the model was tuned for, or else by R² where there is one."""
    from widemargin.tuning.evaluation import regression_scores
    from widemargin.tuning.labels import as_numbers

    scores = regression_scores(as_numbers(truth, "The data"), values)
    wanted = (str(stored.info.get("metric")), *scores)
    metric = next(name for name in wanted if scores.get(name) is not None)
    return {"metric": metric, "score": scores[metric], "errors": None, **scores}


def _print_summary(summary: dict[str, Any], out: Path | None) -> None:
    from widemargin.report.notation import Metric, counted, scores_text

    # Without --out, standard output holds the CSV and nothing else.
    stream = sys.stdout if out else sys.stderr
    rows = counted(summary["n_samples"], "row")
    if "rmse" in summary:
        scores = {name: summary[name] for name in ("r2", "rmse", "mae")}
        print(f"{scores_text(scores)} on {rows}", file=stream)
    elif "score" in summary:
        metric, errors = Metric(summary["metric"]), counted(summary["errors"], "error")
        print(f"{metric.text(summary['score'])} {metric.name}; {errors} in {rows}", file=stream)
    if out:
        print(f"Wrote {counted(summary['n_samples'], 'prediction')} to {printable(str(out))}")
