"""Each command's help and flags.

A command's work is in the module of its name. That loads only when it runs, so `--help` is quick.
"""

from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import click

from widemargin.tuning.options import OPTIONS, Option


def _command(name: str, text: str, *own: click.Parameter) -> click.Command:
    """Its function takes the context, these parameters, and those that the table has for it."""

    @click.pass_context
    def run(context: click.Context, /, **flags: Any) -> None:
        context.meta["start"] = perf_counter()
        resolve_name(f"widemargin.cli.{name}:{name}")(context, **flags)

    rows = (_flag_of(each, name) for each in OPTIONS.values() if name in each.commands)
    return click.Command(name, callback=run, params=[*own, *rows], help=text)


def flag(usage: str, text: str, type: Any = Path, name: str = "", **settings: Any) -> click.Option:
    """`usage` is such as "--out FILE", or "--json" for a switch."""
    typed, _, metavar = usage.partition(" ")
    takes = {"type": type, "metavar": metavar, "show_default": True}
    settings |= takes if metavar else {"is_flag": True}
    return click.Option([typed, name] if name else [typed], help=text, **settings)


def _flag_of(option: Option, command: str) -> click.Option:
    """It gives the value that `tune()` would get."""
    is_list = option.group == "model" and command == "tune"
    repeats, text = is_list or option.type == list[str], option.help

    def converted(_: click.Context, __: click.Parameter, value: Any) -> Any:
        if repeats:
            return (",".join(value).split(",") if is_list else list(value)) if value else None
        return not value if option.default is True else value

    if not is_list and (repeats or option.unnamed):
        text += f" [default: {option.unnamed}]" if option.unnamed else " May be repeated."
    usage = f"{option.flag} {'LIST' if is_list else option.metavar}"
    settings = {} if option.default is None or not option.metavar else {"default": option.default}
    kind = str if repeats else option.type
    return flag(usage, text, kind, option.name, multiple=repeats, callback=converted, **settings)


def _model_file(_: click.Context, __: click.Parameter, path: Path) -> Path:
    return path / "model.wm" if path.is_dir() else path


MODEL_FILE = click.Argument(["model"], type=Path, callback=_model_file)
TRAIN_FILE = click.Argument(["train"], type=Path)
TRAIN_LABELS = flag("--train-labels FILE", "A file of training labels.")
TEST_LABELS = flag("--test-labels FILE", "A separate file of test labels.")
JSON = flag("--json", "Print one JSON object instead of the table.", name="as_json")

COMMANDS = [
    _command(
        "demo",
        """Tune on scikit-learn's bundled digits.

        A quarter of the 1,797 images is held out as the test set. Nothing is downloaded.""",
        flag("--out DIR", "A folder for the model and the report."),
        JSON,
    ),
    _command(
        "tune",
        """Choose the best model by cross-validation, and refit it.

        TRAIN holds labelled rows: a table (CSV, .xlsx, Parquet, JSON Lines or ARFF), LIBSVM text,
        IDX or NumPy, compressed or not. Or it is a folder with a subfolder of pictures for each
        class.

        With no options, a table gets a blend of kernel models with learnt column weights, and other
        data a search of SVMs and k-NN over ranges that follow from it. A LIST, such as --C
        1,10,100, replaces that option's range. --image adds deskewing, gradient features and
        Virtual SVMs to the candidates. After an interruption, the same command goes on where it
        stopped.""",
        TRAIN_FILE,
        flag("--out DIR", "The folder for the results.", required=True),
        flag("--test FILE", "Rows to predict, and to score if labelled."),
        flag("--test-sheet NAME", "Their sheet, if it is not that of --sheet.", str),
        TRAIN_LABELS,
        TEST_LABELS,
        JSON,
    ),
    _command(
        "train",
        """Fit one model with the settings given.

        TRAIN holds labelled rows, in any form that tune takes.""",
        TRAIN_FILE,
        flag("--out MODEL", "The .wm file to write.", required=True),
        flag("--probability", "Also fit what predict --proba needs of an SVM."),
        TRAIN_LABELS,
        JSON,
    ),
    _command(
        "predict",
        """Predict rows, and score them if they have labels.

        MODEL is a .wm file from tune or train, or the folder that tune wrote. DATA are files of
        rows, labelled or not. Or they are PNG and JPEG files, or folders of them.""",
        MODEL_FILE,
        click.Argument(["data"], type=Path, nargs=-1, required=True),
        flag("--out FILE", "The CSV. [default: -, standard output]"),
        flag("--kaggle", "Write ImageId,Label, counted from 1."),
        flag("--like SAMPLE", "Follow a sample submission's columns."),
        flag("--proba", "Add each class's probability."),
        flag("--threshold X", "Predict the positive class from this probability.", float),
        flag("--positive CLASS", "The positive class. [default: the model's]", str),
        flag("--interval LEVEL", "Add low and high, or a set of classes, which hold the truth for "
             "this share of rows, such as 0.9.", float),
        flag("--std", "Add each predicted value's standard deviation."),
        flag("--quantile LEVEL", "Add a quantile, such as 0.9. May be repeated.", float,
             multiple=True),
        flag("--explain", "Add each column's contribution, and the most similar training rows."),
        flag("--verbatim", "Write text as it is, even if a spreadsheet would run it."),
        TEST_LABELS,
        JSON,
    ),
    _command("inspect", "Describe a model file, or that of tune's folder.", MODEL_FILE, JSON),
    _command(
        "study",
        "Repeat a published study of SVMs and k-NN on MNIST.",
        flag("--out DIR", "Folder for report.html and results.json.", required=True),
        flag("--data PATH", "MNIST's IDX folder, or Kaggle's train.csv. [default: a download]"),
        flag("--full", "Add the sweeps that the study's text describes."),
        flag("--extended", "Add PCA, all the digits and Virtual SVM."),
    ),
    _command(
        "export",
        """Write a model as ONNX, or an SVM as a LIBSVM model file.

        MODEL is a .wm file from tune or train, or the folder that tune wrote.""",
        MODEL_FILE,
        flag("--out FILE", "The file to write. LIBSVM's scaling goes to FILE.range.",
             required=True),
        flag("--format libsvm|onnx", "The format to write. A FILE that ends in .onnx needs none.",
             click.Choice(["libsvm", "onnx"]), "format_"),
        flag("--inputs columns|matrix", "Whether the ONNX graph takes each column by name, or one "
             "matrix X. By default, a matrix if the columns have no names or the model is one SVM "
             "on numbers.", click.Choice(["columns", "matrix"])),
    ),
]  # fmt: skip
