"""`widemargin export`."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widemargin.cli import options
from widemargin.cli.destination import LIBSVM, ONNX, RANGES, check_output_file
from widemargin.cli.terminal import print_message, printable
from widemargin.errors import InputError

if TYPE_CHECKING:
    from widemargin.model.file import StoredModel


class Format(StrEnum):
    libsvm = "libsvm"
    onnx = "onnx"


class Inputs(StrEnum):
    columns = "columns"
    matrix = "matrix"


def export(
    model: options.ModelFile,
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE", help="The file to write. LIBSVM's scaling goes to FILE.range."
        ),
    ],
    format_: Annotated[
        Format | None,
        typer.Option("--format", help="The format to write. A FILE that ends in .onnx needs none."),
    ] = None,
    inputs: Annotated[
        Inputs | None,
        typer.Option(
            "--inputs",
            help="Whether the ONNX graph takes each column by name, or one matrix X. By default, "
            "a matrix if the columns have no names or the model is one SVM on numbers.",
        ),
    ] = None,
) -> None:
    """Write a model as ONNX, or an SVM as a LIBSVM model file."""
    from widemargin.errors import UnexportableError
    from widemargin.model.file import read_model

    if format_ is None and out.suffix.lower() != ".onnx":
        raise InputError(f"{out} names no format. Give --format onnx or --format libsvm.")
    format_ = format_ or Format.onnx
    if format_ is Format.onnx and find_spec("onnx") is None:
        raise InputError("ONNX needs the onnx package. Run: pip install 'widemargin[onnx]'")
    if format_ is Format.libsvm and inputs:
        raise InputError("--inputs is for --format onnx. Leave it out.")
    check_output_file(out, [model], ONNX if format_ is Format.onnx else LIBSVM)
    stored = read_model(model)
    try:
        if format_ is Format.onnx:
            _write_onnx(stored, out, inputs)
        else:
            _write_libsvm(stored, out, model)
    except UnexportableError as error:
        raise InputError(f"{model} cannot be exported as {format_}: {error}") from None


def _write_onnx(stored: "StoredModel", out: Path, inputs: Inputs | None) -> None:
    from widemargin.data.atomic import atomic_write
    from widemargin.export.onnx import onnx_model, signature

    by_column = None if inputs is None else inputs is Inputs.columns
    exported = onnx_model(stored.model, stored.layout, by_column=by_column)
    with atomic_write(out) as file:
        file.write(exported.SerializeToString())
    for line in (f"Wrote {out}", *signature(exported)):
        print(printable(line))


def _write_libsvm(stored: "StoredModel", out: Path, source: Path) -> None:
    from widemargin.compat.export import write_libsvm
    from widemargin.export.parts import take_apart

    (model, scaling), written = take_apart(stored.model), f"Wrote {out}"
    ranges = out.with_name(f"{out.name}.range")
    first_index = 0 if stored.layout.index_base == 0 else 1
    if scaling:
        check_output_file(ranges, [source], RANGES)
        written += f" and {ranges}. Before predicting, run: svm-scale -r {ranges} DATA"
    write_libsvm(model, scaling, first_index, out, ranges)
    if scaling and first_index == 0:
        print_message(
            "Warning",
            "The training file uses index 0, which LIBSVM's svm-scale skips in a row that "
            "leaves it out. Write it in every row, or use widemargin svm-scale.",
        )
    if getattr(stored.model, "rule", None):
        print_message(
            "Warning",
            "LIBSVM's files hold no threshold or costs, so some labels may differ. svm-predict "
            "-b 1 gives the model's probabilities, and the most likely class.",
        )
    print(printable(written))
