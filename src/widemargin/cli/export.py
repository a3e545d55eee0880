"""`widemargin export`."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from widemargin.cli import options
from widemargin.cli.destination import check_output_file
from widemargin.cli.terminal import print_message, printable
from widemargin.errors import InputError


class Format(StrEnum):
    libsvm = "libsvm"
    onnx = "onnx"


def export(
    model: options.ModelFile,
    format_: Annotated[Format, typer.Option("--format", help="The format to write.")],
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE", help="The file to write. LIBSVM's scaling goes to FILE.range."
        ),
    ],
) -> None:
    """Write an SVM as a LIBSVM model file, or as ONNX."""
    from widemargin.compat.libsvm.export import write_libsvm
    from widemargin.engine.parts import UnexportableError
    from widemargin.export.parts import take_apart
    from widemargin.persistence import read_model

    if format_ is Format.onnx and find_spec("onnx") is None:
        raise InputError("ONNX needs the onnx package. Run: pip install 'widemargin[onnx]'")
    check_output_file(out, inputs=[model])
    stored = read_model(model)
    written = f"Wrote {out}"
    try:
        parts = take_apart(stored.model)
        if format_ is Format.onnx:
            from widemargin.export.onnx import write_onnx

            write_onnx(parts, stored.layout, out)
        else:
            ranges = out.with_name(f"{out.name}.range")
            first_index = 0 if stored.layout.index_base == 0 else 1
            if parts.steps:
                check_output_file(ranges, inputs=[model])
                written += f" and {ranges}. Before predicting, run: svm-scale -r {ranges} DATA"
            write_libsvm(parts, first_index, out, ranges)
            if parts.steps and first_index == 0:
                print_message(
                    "Warning",
                    "The training file uses index 0, which LIBSVM's svm-scale skips in a row that "
                    "leaves it out. Write it in every row, or use widemargin svm-scale.",
                )
    except UnexportableError as error:
        raise InputError(f"{model} cannot be exported as {format_}: {error}") from None
    print(printable(written))
