"""Read a data file in any of the supported formats."""

from collections.abc import Iterable
from os import PathLike

from widemargin.io.records import Dataset, Layout, RowIds

__all__ = ["Dataset", "Layout", "RowIds", "read_dataset", "read_like"]


def read_dataset(
    path: str | PathLike[str],
    *,
    label_column: str | int | None = None,
    ignore: Iterable[str | int] = (),
    labels: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    transpose: bool = False,
) -> Dataset:
    """Read a table, LIBSVM text, IDX or NumPy file, compressed or not.

    Columns are given by name or by position from 1 (an int, or digits that name no column).
    `labels` is a separate file of labels. Raises InputError. See records.py for the result.
    """
    raise NotImplementedError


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
    raise NotImplementedError
