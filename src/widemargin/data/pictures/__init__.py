"""PNG and JPEG files to rows that look like a model's training images.

Pillow and SciPy's filters are slow to import, so they are loaded only when there are pictures.
"""

import os
from dataclasses import asdict, replace
from pathlib import Path

from widemargin.data.records import Dataset, Layout, Request, RowIds
from widemargin.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg")
_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")


def holds_pictures(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder, or a file that begins or is named as a picture."""
    file = Path(path)
    try:
        if not file.is_file():  # A pipe must not lose its first bytes.
            return file.is_dir()
        with file.open("rb") as stream:
            return stream.read(8).startswith(_SIGNATURES) or file.suffix.lower() in SUFFIXES
    except OSError:
        return False


def read_training_pictures(
    path: Path, request: Request, shape: tuple[int, ...] | None, fit: str | None
) -> Dataset:
    from widemargin.data.pictures.files import read_training_folder
    from widemargin.data.pictures.layout import parse_fit

    if not path.is_dir():
        raise InputError(
            f"{path}: is one picture. Give a folder with a subfolder of pictures for each class."
        )
    _refuse_table_options(path, request)
    dataset, framing = read_training_folder(path, shape, parse_fit(fit))
    return replace(dataset, layout=replace(dataset.layout, framing=asdict(framing)))


def read_pictures_like(path: Path, request: Request, layout: Layout) -> Dataset:
    from widemargin.data.pictures.files import read_folder_like, read_pictures
    from widemargin.data.pictures.layout import framing_for

    framing = framing_for(path, layout)
    _refuse_table_options(path, request)
    if path.is_dir():
        return read_folder_like(path, framing, text_labels=layout.text_labels)
    ids = RowIds("file", (str(path),))
    return Dataset(read_pictures([path], framing), None, layout, ids=ids)


def _refuse_table_options(path: Path, request: Request) -> None:
    if request.columns.picks_columns or request.labels_elsewhere or request.transpose:
        raise InputError(
            f"{path}: pictures have no columns, and take their labels from their subfolders. "
            "Leave out the options for columns and label files."
        )
