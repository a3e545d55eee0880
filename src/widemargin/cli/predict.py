"""`widemargin predict`."""

import sys
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from widemargin.cli import options
from widemargin.cli.destination import PREDICTIONS, STANDARD_OUTPUT, check_output_file, head_of
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_json, print_message, printable, stdout_as_file
from widemargin.data.phrases import counted
from widemargin.errors import InputError


def predict(
    context: typer.Context,
    model: options.ModelFile,
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Files of rows, labelled or not. Or PNG and JPEG files, or folders of them.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV. [default: -, standard output]")
    ] = None,
    kaggle: Annotated[
        bool, typer.Option("--kaggle", help="Write ImageId,Label, counted from 1.")
    ] = False,
    like: Annotated[
        Path | None, typer.Option(metavar="SAMPLE", help="Follow a sample submission's columns.")
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="Predict the positive class from this probability."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The positive class. [default: the model's]")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="LEVEL",
            help="Add low and high, or a set of classes, which hold the truth for this share of "
            "rows, such as 0.9.",
        ),
    ] = None,
    std: Annotated[
        bool, typer.Option("--std", help="Add each predicted value's standard deviation.")
    ] = False,
    quantile: Annotated[
        list[float] | None,
        typer.Option(metavar="LEVEL", help="Add a quantile, such as 0.9. Repeat it for more."),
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
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    picture_fit: options.PictureFit = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Predict rows with a model, and score them if they have labels."""
    from widemargin.cli.predict_run import Predictor, Target, read_predictor
    from widemargin.cli.reading import DataFile
    from widemargin.data.pictures.framing import refitted
    from widemargin.data.predictions import follows_sample, write_predictions

    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    for flag in ("explain", "interval", "std", "quantile") if like else ():
        if context.params[flag]:
            raise InputError(f"--like chooses the columns, so --{flag} adds none. Leave one out.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out == STANDARD_OUTPUT and as_json:
        raise InputError("--json and --out - both take standard output. Give --out a file.")
    out = None if out == STANDARD_OUTPUT else out

    stored = read_predictor(model, threads)
    layout = refitted(stored.layout, picture_fit)
    if out:
        is_submission = like and head_of(out) and follows_sample(out, like, encoding)
        inputs = model, *data, like, test_labels
        check_output_file(out, inputs, None if is_submission else PREDICTIONS)
        if head_of(out).partition(b",")[0] in map(str.encode, layout.feature_names or ()):
            raise InputError(f"{out} holds rows of data, and would be lost. Choose another --out.")
    if stored.targets and (kaggle or like):
        raise InputError(f"{model} has several targets, but --kaggle and --like write only one.")
    targets = {
        name: Target(own, model, proba=proba, interval=interval, std=std, quantiles=quantile)
        for name, own in (stored.targets or {"": stored}).items()
    }
    for target in targets.values():
        target.decide_by(threshold, positive)
        if explain:
            target.explain()
    predictor = Predictor(targets, layout, str(data[0]) if len(data) == 1 else "The data")

    files = (
        DataFile(path, test_labels, label_column, ignore, encoding, transpose, sheet=sheet)
        for path in data
    )
    warnings: list[str] = []
    # A bar would garble the rows that go to the same terminal.
    with progress_bar(hidden=not (out or as_json) and sys.stdout.isatty()) as show:
        batches = predictor.batches((part for file in files for part in file.batches(layout)), show)
        if out or not as_json:
            to = out or stdout_as_file()
            warnings = write_predictions(
                batches, to, kaggle=kaggle, like=like, encoding=encoding, verbatim=verbatim
            )
        else:
            deque(batches, maxlen=0)

    for note in predictor.notes():
        print_message("Note", note)
    for warning in (*predictor.warnings(), *warnings):
        print_message("Warning", warning)
    if as_json:
        print_json(predictor.summary())
        return
    # Without --out, standard output holds the CSV and nothing else.
    stream = sys.stdout if out else sys.stderr
    for name, target in targets.items():
        for line in target.lines():
            print(printable(f"{name}: {line}" if name else line), file=stream)
    if out:
        print(printable(f"Wrote {counted(predictor.n_rows, 'prediction')} to {out}"))
