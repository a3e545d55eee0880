"""Read a data file in any of the supported formats."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from pyarrow import default_memory_pool

from widemargin.data.cells import RawTable
from widemargin.data.fields import Overrides
from widemargin.data.formats import arrays, libsvm
from widemargin.data.formats.delimited import transposed
from widemargin.data.margins import without_totals
from widemargin.data.phrases import counted, listed
from widemargin.data.records import Dataset, ReadOptions
from widemargin.data.roles import later_dataset, training_dataset
from widemargin.data.source import ZIP_MAGIC, FilePath, Source, holds_pictures, open_source
from widemargin.data.table import Table
from widemargin.errors import InputError

_NO_DATA = re.compile(
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)|version https://git-lfs"
)
_JSON = re.compile(rb'(?:\s|(?:#|//|```).*+)*+(\[\s*)?(\{\s*"|\[\s*\[)')
"""A remark above the rows does not hide the format, so that the message can name it."""
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

# Each reader in `formats`, and its test. They are tried in order, by content and never by name.
BINARY_FORMATS: dict[str, Callable[[Source], object]] = {
    "arrays:read_idx": lambda file: arrays.IDX_START.match(file.data),
    "arrays:read_sparse": lambda file: {"format.npy", "shape.npy", "data.npy"} <= {*file.members},
    "arrays:read_numpy": lambda file: (
        file.data.startswith(b"\x93NUMPY") or {name[-4:] for name in file.members} == {".npy"}
    ),
    # The byte after the magic opens a page header, and tells it from a column named PAR1.
    "parquet:read": lambda file: file.data.startswith(b"PAR1\x15"),
    "workbook:read": lambda file: (
        file.data.startswith(b"\xd0\xcf\x11\xe0") or _WORKBOOK_PARTS & {*file.members}
    ),
}
_TEXT_FORMATS: dict[str, Callable[[Source], object]] = {
    "arff:read": lambda file: re.match(rb"(?i)(?:\s|%.*+)*+@relation\s", file.utf8),
    "jsonl:read": lambda file: _JSON.match(file.utf8),
    "libsvm:read": libsvm.matches,
    "delimited:read": lambda file: True,
}


def read_dataset(
    path: FilePath,
    *,
    label_column: str | int | Iterable[str | int] | None = None,
    ignore: Iterable[str | int] = (),
    groups: str | int | None = None,
    weights: str | int | None = None,
    categorical: Iterable[str | int] = (),
    numeric: Iterable[str | int] = (),
    text: Iterable[str | int] = (),
    date: Iterable[str | int] = (),
    missing: Iterable[str | float] = (),
    labels: FilePath | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    transpose: bool = False,
    image: tuple[int, ...] | None = None,
    picture_fit: str | None = None,
) -> Dataset:
    """Read a table, LIBSVM text, IDX or NumPy file, compressed or not, or a folder of pictures.

    Parameters
    ----------
    path : str or path
        The file. Its format is recognised from its contents. A folder has a subfolder of PNG or
        JPEG files for each class.
    label_column : str, int or list, optional
        A table's label, by name or by position from 1. By default it is the column named
        `label`, `class`, `target` or `y`, or else the last one. Several give `y` a column each.
    ignore : iterable of str or int
        Columns to leave out, each by name or by position from 1.
    groups : str or int, optional
        The column that says which rows belong together, such as a patient's. It is no feature.
    weights : str or int, optional
        The column that says how much each row counts. It is no feature.
    categorical, numeric, text, date : iterable of str or int
        Columns to read as categories, numbers, free text or dates, whatever they look like.
    missing : iterable of str or float
        Further marks for a missing cell, such as -999.
    labels : str or path, optional
        A separate file with one label for each sample.
    encoding : str
        The encoding of a text file that has no byte-order mark.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1. The default is the fullest of those
        that have the named columns.
    transpose : bool
        Whether the file stores its samples as columns.
    image : tuple of int, optional
        For a folder, the (height, width) or (height, width, 3) to read its pictures at. The
        default is their commonest size, shrunk to at most 64 pixels.
    picture_fit : {"centre", "resize"}, optional
        For a folder, how a picture of another size is fitted.

    Returns
    -------
    Dataset
        `X`, `y` (None when there are no labels), `feature_names` (None without a header),
        `groups` and `weights`. A table's missing cells are NaN, and with text or dates `X` holds
        objects. A row whose label is missing is left out.

    Raises
    ------
    ValueError
        If the file cannot be used. The message gives the place, the cause and the remedy.
    """
    roles = {"label": label_column, "ignore": ignore, "groups": groups, "weights": weights}
    kinds = {"categorical": categorical, "numeric": numeric, "text": text, "date": date}
    columns = Overrides.of(**roles, **kinds, missing=missing)
    options = ReadOptions(columns, labels, encoding, sheet, transpose, image, picture_fit)
    return read_file(path, options).labelled()


def read_file(path: FilePath, options: ReadOptions) -> Dataset:
    """All the rows of a training file or, with `options.like`, of a later one."""
    if holds_pictures(path):
        from widemargin.data.pictures.files import picture_dataset  # Pillow is slow to import.

        return picture_dataset(Path(path), options)
    if options.image or options.picture_fit:
        raise InputError(f"{path}: is not a folder of pictures. Leave out image and picture_fit.")
    try:
        data = read_source(open_source(path, options.encoding), options)
        data = _with_labels(data, options.labels, options) if options.labels else data
    except MemoryError:
        raise InputError(f"{path}: does not fit in the free memory. Use fewer rows.") from None
    default_memory_pool().release_unused()  # Arrow would keep several times the table's size.
    text_labels = data.y is not None and data.y.dtype.kind == "U"
    return replace(data, layout=options.like or replace(data.layout, text_labels=text_labels))


def read_source(source: Source, options: ReadOptions) -> Dataset:
    data, like = contents(source, options), None if options.labels_only else options.like
    if isinstance(data, RawTable):
        raw = data if options.is_part else without_totals(data)
        data = later_dataset(raw, options, like) if like else training_dataset(raw, options)
    elif options.columns.picks_columns and not (like or options.labels_only or data.layout.schema):
        raise InputError(
            f"{source}: is LIBSVM text or a sparse matrix, whose columns are all features. Leave "
            "out --label-column and the like. --train-labels gives labels that the file lacks."
        )
    if like and (width := data.rows.shape[1]) != like.n_features:
        trained = f"the model was trained on {like.n_features:,}. Give the same features."
        raise InputError(f"{source}: has {counted(width, 'feature')}, but {trained}")
    if like and like.schema and not like.schema.is_numeric and not isinstance(data.rows, Table):
        remedy = "Give a table with the same columns as the training file."
        raise InputError(f"{source}: holds numbers alone, but training had text too. {remedy}")
    return replace(data, layout=like or data.layout, source=str(source))


def contents(source: Source, options: ReadOptions) -> Dataset | RawTable:
    """As the first format that matches reads them. A table's meaning is left to the schema."""
    if "widemargin.json" in source.members:
        raise InputError(f"{source}: is a model file, not a data file. Give the data here.")
    if _NO_DATA.match(source.data):
        remedy = "Download the raw file, or open it in a spreadsheet and save it as CSV."
        raise InputError(f"{source}: is a web page, XML or a Git LFS pointer. {remedy}")
    formats = BINARY_FORMATS | ({} if source.data.startswith(ZIP_MAGIC) else _TEXT_FORMATS)
    if not (reader := next((name for name, matches in formats.items() if matches(source)), "")):
        several = f"is a zip of several files ({listed(source.members)})"
        raise InputError(f"{source}: {several}. Unpack it, and give the one that holds the data.")
    if options.sheet is not None and reader != "workbook:read" and not options.like:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    found: Dataset | RawTable = resolve_name(f"widemargin.data.formats.{reader}")(source, options)
    if isinstance(found, Dataset):
        return found
    return (transposed(found, options) if options.transpose else found).checked()


def _with_labels(data: Dataset, path: FilePath, options: ReadOptions) -> Dataset:
    own = ReadOptions(Overrides(missing=options.columns.missing), like=options.like)
    labels = read_source(open_source(path, options.encoding), replace(own, labels_only=True))
    if (n_labels := 0 if labels.y is None else len(labels.y)) != data.rows.shape[0]:
        raise InputError(
            f"{path}: has {counted(n_labels, 'label')}, but {data.source} has "
            f"{counted(data.rows.shape[0], 'sample')}. Give one label for each sample, in the "
            "same order. A header above text labels must read 'label'."
        )
    if data.ids and labels.ids and data.ids.values != labels.ids.values:
        raise InputError(f"{path}: its ids differ from those of {data.source}. Sort both alike.")
    return replace(data, y=labels.y, notes=(*data.notes, *labels.notes))
