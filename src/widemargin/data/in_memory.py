"""A `Dataset` from arrays, lists or frames, by the rules for files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.data.cells import Cells
from widemargin.data.fields import Kind, Overrides, Schema
from widemargin.data.frames import TableLike, apply_schema, infer_table, is_frame
from widemargin.data.inference import kind_of
from widemargin.data.labels import MOST_AMOUNT_CLASSES, coded_gaps, side_by_side
from widemargin.data.numbers import may_have_gaps
from widemargin.data.records import Dataset, Layout
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError


def training_data(
    X: TableLike,
    y: ArrayLike | None,
    overrides: Overrides,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Dataset:
    """X may be a Dataset, whose labels, groups and weights stand unless others are given."""
    source = "The training data"
    if isinstance(X, Dataset):
        data = X
    elif (matrix := _complete_matrix(X, source)) is not None and not overrides.picks_columns:
        data = Dataset(matrix, None, Layout(matrix.shape[1]), source=source)
    elif is_sparse(X):
        raise InputError(f"{source} is a sparse matrix, so its columns cannot be given kinds.")
    else:
        table, notes = infer_table(X, overrides, source, find_gaps=True)
        layout = Layout(table.shape[1], table.schema)
        data = Dataset(table.simplified(), None, layout, tuple(notes), source=source)
    n_rows = data.rows.shape[0]
    labels, notes = (data.y, []) if y is None else _labels(y, n_rows, overrides.missing, source)
    return replace(
        data,
        y=labels,
        label_names=() if y is None or np.ndim(y) < 2 else tuple(label_columns(y)),
        notes=(*data.notes, *notes),
        groups=data.groups if groups is None else _groups(groups, n_rows, source),
        weights=data.weights if weights is None else _weights(weights, n_rows),
    )


def later_data(X: TableLike, y: ArrayLike | None, first: Dataset, marks: Sequence[str]) -> Dataset:
    """Rows to predict, read as the training rows were."""
    source, schema, width = "The test data", first.layout.schema, first.layout.n_features
    if is_frame(y) and sorted(first.label_names) == sorted(columns := label_columns(y)):
        y = side_by_side([columns[name] for name in first.label_names])
    rows: Table | Rows = _complete_matrix(X, source)
    if rows is not None and rows.shape[1] != width:
        raise InputError(
            f"{source} has {rows.shape[1]:,} features, but the training data has {width:,}. "
            "Give both the same columns."
        )
    if rows is None or (schema and not is_sparse(rows) and not schema.takes_as_it_is(rows)):
        rows = apply_schema(X, schema or Schema.of_numbers(width), source).simplified()
    labels = None if y is None else _labels(y, rows.shape[0], marks, source)[0]
    return Dataset(rows, labels, first.layout, source=source)


def label_columns(y: Any) -> dict[str, NDArray[Any]]:
    """Each label in its own type, by its name in a frame, or else as y1, y2 and so on."""
    if is_frame(y):
        names = list(getattr(y, "column_names", y.columns))
        if len({*map(str, names)}) < len(names):
            raise InputError("Two labels have the same name. Rename one, or leave it out.")
        return {str(name): np.asarray(y[name]) for name in names}
    columns = (y if isinstance(y, np.ndarray) else np.array(y, object)).T
    return {f"y{number}": _retyped(column) for number, column in enumerate(columns, 1)}


def _retyped(labels: NDArray[Any]) -> NDArray[Any]:
    """Objects as numbers or text, if they are all of one kind."""
    if labels.dtype != object or len({isinstance(it, str) for it in np.asarray(labels)}) > 1:
        return labels
    values = np.array(np.asarray(labels).tolist())
    return np.ma.array(values, mask=np.ma.getmask(labels)) if np.ma.is_masked(labels) else values


def _complete_matrix(X: TableLike, source: str) -> Rows | None:
    """None for a frame or a list, and for an array that has text or may have gaps."""
    if isinstance(X, Table | list | tuple) or is_frame(X):
        return None
    if is_sparse(X) and X.ndim == 2 and min(X.shape):
        matrix = X.tocsr()
        if not np.isfinite(matrix.data).all():
            entries = matrix.tocoo()
            row, column = np.column_stack(entries.coords)[~np.isfinite(entries.data)][0]
            raise InputError(
                f"{source} has {matrix[row, column]} in row {row + 1}, column {column + 1}. "
                "Replace it with a finite number, or remove the row."
            )
        return matrix
    matrix = np.asarray(X)
    if matrix.dtype.kind == "c":
        raise InputError(f"{source} has complex numbers. Give their parts as two columns.")
    is_numbers = matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "biuf"
    if is_numbers and not may_have_gaps(matrix):
        return matrix.view(np.uint8) if matrix.dtype == bool else matrix
    return None


def _labels(
    y: ArrayLike, n_rows: int, marks: Sequence[str], source: str
) -> tuple[NDArray[Any], list[str]]:
    """Masked where they are missing, or are a code for that, with a note on each such code."""
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] > 1 and len(labels) == n_rows:
        each = [_labels(own, n_rows, marks, source) for own in label_columns(y).values()]
        labels = cast(NDArray[Any], side_by_side([own for own, _ in each]))
        return labels, [note for _, notes in each for note in notes]
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise InputError(
            f"{source} has {n_rows:,} rows, but its labels have the shape {labels.shape}. "
            "Give one label for each row."
        )
    labels = labels.ravel()
    missing = np.isnan(labels) if labels.dtype.kind == "f" else np.zeros(n_rows, bool)
    if labels.dtype == object:
        missing = np.array([not isinstance(label, str) and _is_void(label) for label in labels])
    if isinstance(y, np.ma.MaskedArray):
        missing |= np.ma.getmaskarray(y).ravel()
    known = np.array(labels[~missing].tolist()) if labels.dtype == object else labels[~missing]
    if known.dtype.kind == "f" and np.isinf(known).any():
        row = np.flatnonzero(~missing)[np.isinf(known).argmax()]
        raise InputError(f"{source} has an infinite label in row {row + 1}. Correct it.")
    is_code, notes = coded_gaps(known, marks)
    missing[~missing], known = is_code, _as_amounts(known[~is_code], source)
    missing[~missing], known = known != known, known[known == known]  # "NA" among amounts
    if not missing.any():
        return known, notes
    masked = np.ma.MaskedArray(np.zeros(n_rows, known.dtype), missing)
    masked.data[~missing] = known
    return masked, notes


def _is_void(label: Any) -> bool:
    try:
        return bool(np.isnan(label))
    except TypeError:
        return True


def _as_amounts(labels: NDArray[Any], source: str) -> NDArray[Any]:
    """Text such as "$1,200" as numbers, as in a file. Other labels stay as they are."""
    if labels.dtype.kind != "U" or len(set(labels[:1000])) <= MOST_AMOUNT_CLASSES:
        return labels
    cells = Cells.from_values(labels)
    if cells.numbers is not None or kind_of(cells) is not Kind.NUMBER:
        return labels
    return infer_table(labels[:, None], Overrides(), f"{source}'s labels")[0].columns[0]


def _groups(groups: ArrayLike, n_rows: int, source: str) -> NDArray[Any]:
    given = np.asarray(groups, object)
    if given.shape != (n_rows,):
        raise InputError(
            f"{source} has {n_rows:,} rows, but its groups have the shape {given.shape}. "
            "Give one group for each row."
        )
    return given


def _weights(given: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    weights = np.asarray(given)
    is_sound = weights.shape == (n_rows,) and weights.dtype.kind in "biuf"
    if not (is_sound and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(
            f"sample_weight must have a finite number from 0 for each of the {n_rows:,} rows, and "
            "they cannot all be zero."
        )
    return weights.astype(np.float64)
