"""Read a data file in any of the supported formats."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from widemargin.errors import InputError
from widemargin.io.formats import read_source
from widemargin.io.phrases import counted
from widemargin.io.pictures import holds_pictures, read_pictures_like, read_training_pictures
from widemargin.io.records import Dataset, Layout, Request, RowIds
from widemargin.io.source import open_source

__all__ = ["Dataset", "Layout", "RowIds", "read_dataset", "read_like"]


def read_dataset(
    path: str | PathLike[str],
    *,
    label_column: str | int | None = None,
    ignore: Iterable[str | int] = (),
    groups: str | int | None = None,
    labels: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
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
    label_column : str or int, optional
        A table's label, by name or by position from 1. By default it is the column named
        `label`, `class`, `target` or `y`, or else the last one.
    ignore : iterable of str or int
        Columns to leave out, each by name or by position from 1.
    groups : str or int, optional
        The column that says which rows belong together, such as a patient's. It is no feature.
    labels : str or path, optional
        A separate file with one label for each sample.
    encoding : str
        The encoding of a text file.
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
        `X`, `y` (None when there are no labels), `feature_names` (None without a header) and
        `groups`. A table's missing cells are NaN, and with text columns `X` holds objects.

    Raises
    ------
    ValueError
        If the file cannot be used. The message gives the place, the cause and the remedy.
    """
    request = Request(
        label_column, _columns(ignore), labels is not None, transpose=transpose, groups=groups
    )
    if holds_pictures(path):
        dataset = read_training_pictures(Path(path), request, image, picture_fit)
    elif image or picture_fit:
        raise InputError(f"{path}: is not a folder of pictures. Leave out image and picture_fit.")
    else:
        dataset = _read(path, request, labels, encoding)
    if groups is not None and dataset.groups is None:
        raise InputError(f"{path}: has no columns, so none holds groups. Leave out --groups.")
    text_labels = dataset.y is not None and dataset.y.dtype.kind == "U"
    return replace(dataset, layout=replace(dataset.layout, text_labels=text_labels))


def read_like(
    path: str | PathLike[str],
    layout: Layout,
    *,
    label_column: str | int | None = None,
    ignore: Iterable[str | int] = (),
    labels: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    transpose: bool = False,
) -> Dataset:
    """Read a test or prediction file so that its columns are those of the training file.

    The label is optional. The training file's label, id and ignored columns are known from
    `layout`, so `label_column` and `ignore` are only for a file that differs from it.
    """
    request = Request(
        label_column, _columns(ignore), labels is not None, transpose=transpose, like=layout
    )
    if holds_pictures(path):
        dataset = read_pictures_like(Path(path), request, layout)
    else:
        dataset = _read(path, request, labels, encoding)
    return checked_against(layout, dataset, path)


def checked_against(layout: Layout, dataset: Dataset, path: str | PathLike[str]) -> Dataset:
    """A dataset that has the training file's features, under that file's layout."""
    if dataset.X.shape[1] != layout.n_features:
        raise InputError(
            f"{path}: has {counted(dataset.X.shape[1], 'feature')}, but the model was trained on "
            f"{layout.n_features:,}. Give a file with the same features as the training file."
        )
    if layout.text_features and dataset.X.dtype != object:
        raise InputError(
            f"{path}: holds numbers alone, but the model was trained on a table with text columns. "
            "Give a table with the same columns as the training file."
        )
    if dataset.y is not None and dataset.y.dtype.kind == "U" and not layout.text_labels:
        note = "The labels here are text, while those of the training file are numbers."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    return replace(dataset, feature_names=layout.feature_names, layout=layout)


def _columns(ignore: Iterable[str | int]) -> tuple[str | int, ...]:
    return (ignore,) if isinstance(ignore, str | int) else tuple(ignore)


def _read(
    path: str | PathLike[str], request: Request, labels: str | PathLike[str] | None, encoding: str
) -> Dataset:
    dataset = _read_file(path, request, encoding)
    if labels is None:
        return dataset
    labelled = _read_file(labels, Request(labels_only=True, like=request.like), encoding)
    n_labels = 0 if labelled.y is None else len(labelled.y)
    if n_labels != dataset.X.shape[0]:
        raise InputError(
            f"{labels}: has {counted(n_labels, 'label')}, but {path} has "
            f"{counted(dataset.X.shape[0], 'sample')}. Give one label for each sample, in the "
            "same order. A header above text labels must read 'label'."
        )
    if dataset.ids and labelled.ids and dataset.ids.values != labelled.ids.values:
        raise InputError(
            f"{labels}: its ids differ from those of {path}. Put both files in the same order."
        )
    return replace(dataset, y=labelled.y, notes=(*dataset.notes, *labelled.notes))


def _read_file(path: str | PathLike[str], request: Request, encoding: str) -> Dataset:
    try:
        return read_source(open_source(path, encoding), request)
    except MemoryError:
        raise InputError(
            f"{path}: does not fit in the memory that is free. Use fewer rows, or more memory."
        ) from None
