"""PNG and JPEG files to rows that look like a model's training images.

Pillow and SciPy's filters are slow to import, so they are loaded only when there are pictures.
"""

import os
from dataclasses import asdict, replace
from pathlib import Path

from widemargin.data.records import Dataset, ReadOptions, RowIds
from widemargin.data.source import PICTURE_SUFFIXES
from widemargin.errors import InputError

_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")


def holds_pictures(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder, or a file that begins or is named as a picture."""
    file = Path(path)
    try:
        if not file.is_file():  # A pipe must not lose its first bytes.
            return file.is_dir()
        with file.open("rb") as stream:
            return stream.read(8).startswith(_SIGNATURES) or file.suffix.lower() in PICTURE_SUFFIXES
    except OSError:
        return False


def picture_dataset(path: Path, options: ReadOptions) -> Dataset:
    """A folder of pictures, or for a model that is trained already, one picture."""
    from widemargin.data.pictures.files import read_folder_like, read_pictures, read_training_folder
    from widemargin.data.pictures.layout import framing_for, parse_fit

    if options.columns.picks_columns or options.labels or options.transpose:
        raise InputError(
            f"{path}: pictures have no columns, and take their labels from their subfolders. "
            "Leave out the options for columns and label files."
        )
    if like := options.like:
        framing = framing_for(path, like)
        if path.is_dir():
            return read_folder_like(path, framing, text_labels=like.text_labels)
        return Dataset(read_pictures([path], framing), None, like, ids=RowIds("file", (str(path),)))
    if not path.is_dir():
        raise InputError(
            f"{path}: is one picture. Give a folder with a subfolder of pictures for each class."
        )
    dataset, framing = read_training_folder(path, options.image, parse_fit(options.picture_fit))
    return replace(dataset, layout=replace(dataset.layout, framing=asdict(framing)))
