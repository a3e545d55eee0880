"""`widemargin tune`."""

from pathlib import Path
from time import perf_counter
from typing import Any

import click

from widemargin.cli.destination import check_output_folder, tune_files
from widemargin.cli.options import JSON, TEST_LABELS, TRAIN_FILE, TRAIN_LABELS, command, flag
from widemargin.errors import InputError
from widemargin.tuning.options import Options


@command(
    TRAIN_FILE,
    flag("--out DIR", "The folder for the results.", required=True),
    flag("--test FILE", "Rows to predict, and to score if labelled."),
    flag("--test-sheet NAME", "Their sheet, if it is not that of --sheet.", str),
    TRAIN_LABELS,
    TEST_LABELS,
    JSON,
)
def tune(context: click.Context, train: Path, out: Path, as_json: bool, **flags: Any) -> None:
    """Choose the best model by cross-validation, and refit it.

    TRAIN holds labelled rows: a table (CSV, .xlsx, Parquet, JSON Lines or ARFF), LIBSVM text, IDX
    or NumPy, compressed or not. Or it is a folder with a subfolder of pictures for each class.

    With no options, a table gets a blend of kernel models with learnt column weights, and other
    data a search of SVMs and k-NN over ranges that follow from it. A LIST, such as --C 1,10,100,
    replaces that option's range. --image adds deskewing, gradient features and Virtual SVMs to the
    candidates. After an interruption, the same command goes on where it stopped.
    """
    start = perf_counter()
    from widemargin.cli.reading import DataFile
    from widemargin.cli.tune_run import read_training, run_and_present

    files = "test", "test_sheet", "train_labels", "test_labels"
    test, test_sheet, train_labels, test_labels = map(flags.pop, files)
    asked = Options.parse(flags)
    if (test_labels or test_sheet) and not test:
        raise InputError("--test-labels and --test-sheet need test rows. Name them with --test.")
    inputs = train, test, train_labels, test_labels
    check_output_folder(out, tune_files(predicts=bool(test)), inputs)
    data, asked = read_training(context, train, train_labels, asked, test)
    shared = {name: flags[name] for name in ("encoding", "transpose", "weights")}
    shared["groups"] = None if data.groups is None else flags["groups"]
    shared["sheet"] = test_sheet or flags["sheet"]
    test_data = DataFile(test, test_labels, **shared).read(data.layout) if test else None
    run_and_present(data, asked, test_data, out, start, as_json=as_json)
