"""The features: checked, and held as a table, dense or sparse as their values suggest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, get_tags

from widemargin.data.fields import Overrides, Schema
from widemargin.data.frames import (
    TableLike,
    apply_schema,
    infer_table,
    is_frame,
    is_list_of_texts,
)
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError, reraise_bug

Title = Callable[[int], str]
"""Names a feature, given its position."""

# Empirical: text is far past both bounds, while images and one-hot tables are short of one.
_WIDE = 1000
_NEARLY_EMPTY = 0.05
_LARGEST_DENSE_COPY = 4 * 2**30


@dataclass(frozen=True, eq=False)
class TrainingRows:
    X: Table | Rows
    """A Table unless every cell is a finite number."""
    schema: Schema | None = None
    notes: tuple[str, ...] = ()


def training_rows(X: TableLike, overrides: Overrides, source: str) -> TrainingRows:
    """Read rows that were given in memory, by the rules for files."""
    matrix = _complete_matrix(X, source)
    if matrix is not None and not overrides.sets_kinds:
        return TrainingRows(matrix)
    if is_sparse(X):
        raise InputError(f"{source} is a sparse matrix, so its columns cannot be given kinds.")
    table, notes = infer_table(X, overrides, source)
    return TrainingRows(table.simplified(), table.schema, tuple(notes))


def later_rows(X: TableLike, schema: Schema | None, width: int, source: str) -> Table | Rows:
    """Read rows to predict as the training rows were, which had `width` features."""
    matrix = _complete_matrix(X, source)
    if matrix is not None and matrix.shape[1] != width:
        raise InputError(
            f"{source} has {matrix.shape[1]:,} features, but the training data has {width:,}. "
            "Give both the same columns."
        )
    if matrix is not None and (not schema or is_sparse(matrix) or schema.takes_as_it_is(matrix)):
        return matrix
    return apply_schema(X, schema or Schema.of_numbers(width), source).simplified()


def _complete_matrix(X: TableLike, source: str) -> Rows | None:
    """None for a frame, and for an array that has text or gaps."""
    if isinstance(X, Table) or is_frame(X) or is_list_of_texts(X):
        return None
    cells = X if is_sparse(X) else np.array(X, object) if isinstance(X, list | tuple) else X
    try:
        matrix = check_array(cells, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        reraise_bug(error)
        cause = str(error).splitlines()[0].rstrip(".:")
        raise InputError(
            f"{source} is not a table of numbers and text: {cause}. Give one row for each sample."
        ) from error
    if is_sparse(matrix):
        if not np.isfinite(matrix.data).all():
            entries = sparse.coo_array(matrix)
            row, column = np.column_stack(entries.coords)[~np.isfinite(entries.data)][0]
            raise InputError(
                f"{source} has {matrix[row, column]} in row {row + 1}, column {column + 1}. "
                "Replace it with a finite number, or remove the row."
            )
        return matrix
    if matrix.dtype.kind in "biuf" and np.isfinite([matrix.min(), matrix.max()]).all():
        return matrix.view(np.uint8) if matrix.dtype == bool else matrix
    return None


def is_wide_and_empty(X: Rows) -> bool:
    n_rows, n_features = X.shape
    if n_features <= _WIDE or isinstance(X, Table):
        return False
    filled = np.count_nonzero(X.data if is_sparse(X) else X)
    return bool(filled < _NEARLY_EMPTY * n_rows * n_features)


def keeps_zeros(scales: Iterable[str], pcas: Iterable[float | None]) -> bool:
    """Whether this preprocessing can work on sparse rows."""
    return set(scales) <= {"maxabs", "none"} and all(pca is None or pca >= 1 for pca in pcas)


def stored(X: Rows, *, as_sparse: bool, source: str) -> Rows:
    if as_sparse:
        return sparse.csr_array(X, dtype=X.dtype if X.dtype.kind == "f" else np.float64)
    if not is_sparse(X):
        return X
    size = X.shape[0] * X.shape[1] * X.dtype.itemsize
    if size > _LARGEST_DENSE_COPY and is_wide_and_empty(X):
        raise InputError(
            f"{source} is nearly all zeros, and would take {size / 2**30:,.1f} GB once centred. "
            "Use the scale maxabs or none, and give pca only as a whole number."
        )
    return X.toarray()


def stored_for(model: BaseEstimator, X: Table | Rows, source: str) -> Table | Rows:
    """New rows, dense or sparse as a fitted model can take them."""
    first = model[0] if hasattr(model, "steps") else model
    as_sparse = is_wide_and_empty(X) and get_tags(first).input_tags.sparse
    return stored(X, as_sparse=as_sparse, source=source)
