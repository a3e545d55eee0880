"""Check, before the work starts, that its output can be written and harms no input."""

import os
from collections.abc import Iterable
from pathlib import Path

from widemargin.errors import InputError


def check_output_file(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.is_file() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another --out.")
    if path.is_file() or not path.exists():
        _check_writable(Path(os.path.realpath(path)).parent, path)


def check_output_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """The folder need not exist yet. It is not made here, so that bad input leaves nothing."""
    _check_writable(next(path for path in (folder, *folder.parents) if path.exists()), folder)
    if folder.exists():
        inputs = list(inputs)
        for name in names:
            check_output_file(folder / name, inputs)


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
