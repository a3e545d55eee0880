"""Check, before the work starts, that its output can be written and costs the user no file.

An output replaces only a file of its own kind, which is known by how it begins.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from widemargin.errors import InputError

STANDARD_OUTPUT = Path("-")

MODEL, ONNX, LIBSVM, RANGES = "a model", "an ONNX model", "a LIBSVM model", "a range file"
REPORT, RESULTS, STUDY = "a report", "the results of tune", "the results of study"
PREDICTIONS, MISTAKES = "predictions", "a list of mistakes"

_CELL = rb'(?:"(?:[^"]|"")*"|[^",\n]*)'
_ADDED = (
    rb"low|high|set|std|reasons|words|similar_rows|base|score(?:_for|_against)?"
    rb'|(?="?(?:probability|quantile|contribution)_)' + _CELL
)
_BEGINNINGS = {
    MODEL: rb"PK.{28}widemargin\.json",
    ONNX: rb"\x08.\x12",
    LIBSVM: rb"svm_type ",
    RANGES: rb"[xy]\r?\n\S+ \S+\r?\n",
    REPORT: rb"<!DOCTYPE html>.* widemargin</title>",
    RESULTS: rb'\{\s*"format_version": \d+,\s*"written_by"',
    STUDY: rb'\{\s*"holdout": \[',
    PREDICTIONS: rb"(?:ImageId,Label|(?:%b,)?prediction)(?:,(?:%b))*\r?\n" % (_CELL, _ADDED)
    # Of several targets.
    + rb'|(?:%b,)?"?[^\n]*_prediction"?,[^\n]*_prediction[",\r\n]' % _CELL,
    MISTAKES: rb"row,(?:%b,)?true,predicted[,\r\n]" % _CELL,
}
_HEAD_BYTES = 2**20


def tune_files(*, predicts: bool) -> dict[str, str]:
    """The kind of each file that `tune` writes."""
    kinds = {"model.wm": MODEL, "results.json": RESULTS, "report.html": REPORT}
    kinds["mistakes.csv"] = MISTAKES
    return kinds | {"predictions.csv": PREDICTIONS} if predicts else kinds


def check_output_file(path: Path, inputs: Sequence[Path | None], kind: str | None) -> None:
    """Without a `kind`, the caller answers for what an existing file holds."""
    _refuse_standard_output(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.is_file() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another --out.")
    if path.is_file() or not path.exists():
        _check_writable(Path(os.path.realpath(path)).parent, path)
    if kind and (head := head_of(path)) and not re.match(_BEGINNINGS[kind], head, re.DOTALL):
        raise InputError(
            f"{path} holds something other than {kind}, and would be lost. "
            "Choose another --out, or delete that file first."
        )


def check_output_folder(
    folder: Path, kinds: Mapping[str, str], inputs: Sequence[Path | None]
) -> None:
    """`kinds` is by file name. The folder is not made here, so that bad input leaves nothing."""
    _refuse_standard_output(folder)
    _check_writable(next(path for path in (folder, *folder.parents) if path.exists()), folder)
    if folder.exists():
        for name, kind in kinds.items():
            check_output_file(folder / name, inputs, kind)


def head_of(path: Path) -> bytes:
    """The beginning of what writing to the path would replace."""
    # /dev/stdout may lead to a file, but is written to where it stands.
    if not path.is_file() or path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve()):
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _refuse_standard_output(path: Path) -> None:
    if path == STANDARD_OUTPUT:
        raise InputError("--out - is standard output, which only predict writes to. Give a path.")


def _check_writable(folder: Path, output: Path) -> None:
    if not folder.exists():
        cause = f"the folder {folder} does not exist. Make it first"
    elif not folder.is_dir():
        cause = f"{folder} is a file, not a folder. Choose another --out"
    elif not os.access(folder, os.W_OK | os.X_OK):
        cause = f"the folder {folder} is read-only. Choose another --out"
    else:
        return
    raise InputError(f"{output} cannot be written: {cause}.")
