"""`widemargin predict`."""

import sys
from collections import deque
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import check_output_file
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_json, print_message, printable, stdout_as_file
from widemargin.data.phrases import quoted
from widemargin.errors import InputError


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
    threshold: Annotated[
        float | None,
        typer.Option(
            "--threshold",
            metavar="X",
            help="Of two classes, predict the positive one from this probability. "
            "[default: the model's]",
        ),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(
            "--positive", metavar="CLASS", help="The class of --threshold. [default: the model's]"
        ),
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(
            "--interval",
            metavar="LEVEL",
            help="Add low and high, or a set of classes, which hold the truth for this share of "
            "rows, such as 0.9.",
        ),
    ] = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="Add each column's contribution, and the most similar training rows."
        ),
    ] = False,
    verbatim: Annotated[
        bool,
        typer.Option("--verbatim", help="Write text as it is, even if a spreadsheet would run it."),
    ] = False,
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
    from widemargin.cli.predict_run import Predictor, Request, read_predictor
    from widemargin.cli.reading import DataFile
    from widemargin.data.pictures.layout import refitted
    from widemargin.data.predictions import write_predictions

    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    if like and (explain or interval is not None):
        flag = "--explain" if explain else "--interval"
        raise InputError(f"--like chooses the columns, so {flag} can add none. Leave one out.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold cannot be {threshold:g}. Give a probability, such as 0.3.")
    if positive is not None and threshold is None:
        raise InputError("--positive names the class of --threshold. Give that too.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out is not None:
        check_output_file(out, inputs=(model, *data, like, test_labels))
    request = Request(
        proba=proba, threshold=threshold, positive=positive, interval=interval, explain=explain
    )
    stored = read_predictor(model, threads, request)
    layout = refitted(stored.layout, picture_fit)
    files = (
        DataFile(path, test_labels, label_column, ignore, encoding, transpose) for path in data
    )
    predictor = Predictor(stored, str(data[0]) if len(data) == 1 else "The data", request)
    warnings: list[str] = []
    # A bar would garble the rows that go to the same terminal.
    with progress_bar(hidden=not (out or as_json) and sys.stdout.isatty()) as show:
        parts = (part for file in files for part in file.batches(layout))
        batches = predictor.predictions(parts, show)
        if out or not as_json:
            warnings = write_predictions(
                batches,
                out or stdout_as_file(),
                kaggle=kaggle,
                like=like,
                encoding=encoding,
                verbatim=verbatim,
            )
        else:
            deque(batches, maxlen=0)

    for note in predictor.notes():
        print_message("Note", note)
    for warning in (*predictor.warnings(), *warnings):
        print_message("Warning", warning)
    if as_json:
        print_json(predictor.summary())
    else:
        _print_summary(predictor.summary(), predictor.n_scored, out)


def _print_summary(summary: dict[str, Any], n_scored: int, out: Path | None) -> None:
    from widemargin.report.notation import counted, scores_text
    from widemargin.validation.metrics import metric_named

    # Without --out, standard output holds the CSV and nothing else.
    stream = sys.stdout if out else sys.stderr
    rows = counted(n_scored, "row")
    if "rmse" in summary:
        scores = {name: summary[name] for name in ("r2", "rmse", "mae")}
        print(f"{scores_text(scores)} on {rows}", file=stream)
    elif "score" in summary:
        metric, errors = metric_named(summary["metric"]), counted(summary["errors"], "error")
        score = f"{metric.text(summary['score'])} {metric.title}"
        interval = metric_named("accuracy").interval(summary["accuracy_interval"])
        print(f"{score}; {errors} in {rows}{interval}", file=stream)
    if "recall" in summary:
        recall, precision = (_share(summary[name]) for name in ("recall", "precision"))
        cut = f"{quoted(summary['positive'])} from a probability of {summary['threshold']:g}"
        print(f"Predicting {cut}: recall {recall}, precision {precision}", file=stream)
    if "coverage" in summary:
        kind = "intervals hold the value" if "rmse" in summary else "sets hold the class"
        print(f"The {kind} of {_share(summary['coverage'])} of the rows", file=stream)
    if out:
        print(f"Wrote {counted(summary['n_samples'], 'prediction')} to {printable(str(out))}")


def _share(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}"
