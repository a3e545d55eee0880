"""Read a data file in any of the supported formats."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from widemargin.data.fields import Overrides
from widemargin.data.formats import read_source
from widemargin.data.phrases import counted
from widemargin.data.pictures import holds_pictures, picture_dataset
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import open_source
from widemargin.data.table import Table
from widemargin.errors import InputError

__all__ = ["Dataset", "read_dataset", "read_file", "read_like"]

FilePath = str | PathLike[str]


def read_dataset(
    path: str | PathLike[str],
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
    labels: str | PathLike[str] | None = None,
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
    columns = Overrides.of(
        label=label_column,
        groups=groups,
        weights=weights,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        text=text,
        date=date,
        missing=missing,
    )
    options = ReadOptions(
        columns=columns,
        labels=labels,
        encoding=encoding,
        sheet=sheet,
        transpose=transpose,
        image=image,
        picture_fit=picture_fit,
    )
    return read_file(path, options).labelled()


def read_like(path: FilePath, layout: Layout) -> Dataset:
    """Read a test or prediction file so that its columns are those of the training file."""
    return read_file(path, ReadOptions(like=layout))


def read_file(path: FilePath, options: ReadOptions) -> Dataset:
    """All the rows of a training file or, with `options.like`, of a later one."""
    if holds_pictures(path):
        dataset = picture_dataset(Path(path), options)
    elif options.image or options.picture_fit:
        raise InputError(f"{path}: is not a folder of pictures. Leave out image and picture_fit.")
    else:
        dataset = _read(path, options)
    if options.labels is not None:
        dataset = _with_labels(dataset, path, options.labels, options)
    if options.like:
        return checked_against(options.like, dataset, path)
    text_labels = dataset.y is not None and dataset.y.dtype.kind == "U"
    layout = replace(dataset.layout, text_labels=text_labels)
    return replace(dataset, layout=layout, source=str(path))


def checked_against(layout: Layout, dataset: Dataset, path: FilePath) -> Dataset:
    """A dataset that has the training file's features, under that file's layout."""
    if (width := dataset.rows.shape[1]) != layout.n_features:
        raise InputError(
            f"{path}: has {counted(width, 'feature')}, but the model was trained on "
            f"{layout.n_features:,}. Give a file with the same features as the training file."
        )
    if layout.schema and not layout.schema.is_numeric and not isinstance(dataset.rows, Table):
        raise InputError(
            f"{path}: holds numbers alone, but the model was trained on a table with text columns. "
            "Give a table with the same columns as the training file."
        )
    return replace(dataset, layout=layout, source=str(path))


def _with_labels(
    dataset: Dataset, path: FilePath, labels: FilePath, options: ReadOptions
) -> Dataset:
    own = ReadOptions(
        columns=Overrides(missing=options.columns.missing),
        encoding=options.encoding,
        labels_only=True,
        like=options.like,
    )
    labelled = _read(labels, own)
    n_labels = 0 if labelled.y is None else len(labelled.y)
    if n_labels != (n_rows := dataset.rows.shape[0]):
        raise InputError(
            f"{labels}: has {counted(n_labels, 'label')}, but {path} has "
            f"{counted(n_rows, 'sample')}. Give one label for each sample, in the "
            "same order. A header above text labels must read 'label'."
        )
    if dataset.ids and labelled.ids and dataset.ids.values != labelled.ids.values:
        raise InputError(
            f"{labels}: its ids differ from those of {path}. Put both files in the same order."
        )
    return replace(dataset, y=labelled.y, notes=(*dataset.notes, *labelled.notes))


def _read(path: FilePath, options: ReadOptions) -> Dataset:
    try:
        return read_source(open_source(path, options.encoding), options)
    except MemoryError:
        raise InputError(
            f"{path}: does not fit in the memory that is free. Use fewer rows, or more memory."
        ) from None
