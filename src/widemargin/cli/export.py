"""`widemargin export`."""

from importlib.util import find_spec
from pathlib import Path

from widemargin.cli.destination import LIBSVM, ONNX, RANGES, check_output_file
from widemargin.cli.terminal import print_message, printable
from widemargin.compat.model import write_libsvm_model
from widemargin.compat.scale import write_ranges
from widemargin.data.atomic import atomic_write
from widemargin.errors import InputError, UnexportableError
from widemargin.export.libsvm import libsvm_model
from widemargin.model.file import StoredModel, read_model


def export(_: object, model: Path, out: Path, format_: str | None, inputs: str | None) -> None:
    if format_ is None and out.suffix.lower() != ".onnx":
        raise InputError(f"{out} names no format. Give --format onnx or --format libsvm.")
    format_ = format_ or "onnx"
    if format_ == "onnx" and find_spec("onnx") is None:
        raise InputError("ONNX needs the onnx package. Run: pip install 'widemargin[onnx]'")
    if format_ == "libsvm" and inputs:
        raise InputError("--inputs is for --format onnx. Leave it out.")
    check_output_file(out, [model], ONNX if format_ == "onnx" else LIBSVM)
    stored = read_model(model)
    try:
        if format_ == "onnx":
            _write_onnx(stored, out, inputs)
        else:
            _write_libsvm(stored, out, model)
    except UnexportableError as error:
        raise InputError(f"{model} cannot be exported as {format_}: {error}") from None


def _write_onnx(stored: StoredModel, out: Path, inputs: str | None) -> None:
    from widemargin.export.onnx import onnx_model, signature  # It needs the optional package.

    by_column = None if inputs is None else inputs == "columns"
    exported = onnx_model(stored.model, stored.layout, by_column=by_column)
    with atomic_write(out) as file:
        file.write(exported.SerializeToString())
    for line in (f"Wrote {out}", *signature(exported)):
        print(printable(line))


def _write_libsvm(stored: StoredModel, out: Path, source: Path) -> None:
    first_index = 0 if stored.layout.index_base == 0 else 1
    (model, scaling), written = libsvm_model(stored.model, first_index), f"Wrote {out}"
    with atomic_write(out) as file:
        write_libsvm_model(model, file)
        if scaling:
            check_output_file(ranges := out.with_name(f"{out.name}.range"), [source], RANGES)
            written += f" and {ranges}. Before predicting, run: svm-scale -r {ranges} DATA"
            with atomic_write(ranges) as range_file:
                write_ranges(scaling, range_file)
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
    if (floor := getattr(stored.model, "floor", None)) is not None:
        print_message("Warning", f"LIBSVM's files hold no floor, so values may be below {floor:g}.")
    print(printable(written))
