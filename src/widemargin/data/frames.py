# mypy: disable-error-code="import-untyped"
"""Tables in memory: pandas, Polars and Arrow, arrays and nested lists."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from widemargin.data.arrow import to_arrow
from widemargin.data.cells import Cells
from widemargin.data.fields import Kind, Overrides, Schema
from widemargin.data.inference import infer_fields
from widemargin.data.matching import match_columns
from widemargin.data.parsing import read_table
from widemargin.data.raw import RawTable
from widemargin.data.table import Table
from widemargin.data.training import training_table
from widemargin.errors import InputError

TableLike = Any
"""A Table, a data frame, a two-dimensional array, a list of rows, or a list of texts."""

_FIRST_CELLS = 1000


def infer_table(
    X: TableLike, overrides: Overrides, source: str = "X", *, keep_all: bool = False
) -> tuple[Table, list[str]]:
    """Read training rows. Without names, every column is a feature, as with `keep_all`."""
    if isinstance(X, Table):
        return X, []
    raw = _raw_table(X, source)
    fields = infer_fields(raw, overrides, keep_all=keep_all or not raw.names)
    table, notes = training_table(raw, fields, overrides)
    return table, [*raw.notes, *notes]


def apply_schema(X: TableLike, schema: Schema, source: str = "X") -> Table:
    """Read later rows. Columns are matched by name where both tables have names."""
    if isinstance(X, Table):
        return X
    raw = _raw_table(X, source, schema)
    return read_table(raw, schema, match_columns(raw, schema, Overrides()).features)


def is_frame(X: object) -> bool:
    return hasattr(type(X), "columns") and not isinstance(X, Table)


def is_list_of_texts(X: TableLike) -> bool:
    """Whether it is one column of strings, as scikit-learn's vectorisers take. It may have gaps."""
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and any(isinstance(cell, str) for cell in islice(X, _FIRST_CELLS))


def arrow_table(table: pa.Table, source: str) -> RawTable:
    """What pandas says of the columns counts too: its index is not data."""
    columns = [Cells.from_arrow(array) for array in table.columns]
    declared = {}
    match table.schema.pandas_metadata:
        case {"columns": list(described), "index_columns": list(index)}:
            for each in described:
                match each:
                    case {"field_name": str(name), "pandas_type": "categorical"}:
                        declared[name] = Kind.CATEGORY
            declared |= {name: Kind.ID for name in index if type(name) is str}
    for at, name in enumerate(table.column_names):
        if name in declared and columns[at].declared in (None, Kind.CATEGORY):
            columns[at] = replace(columns[at], declared=declared[name])
    return RawTable(source, columns, table.column_names)


def _raw_table(X: TableLike, source: str, schema: Schema | None = None) -> RawTable:
    if not is_frame(X):
        return RawTable(source, list(_array_columns(_as_array(X, source), schema)), None).checked()
    if not hasattr(X, "iloc"):
        if not hasattr(X, "__arrow_c_stream__"):
            raise InputError(
                f"{source} is a {type(X).__name__}, which cannot be read as it is. Give a pandas, "
                "Polars or Arrow table that is in memory."
            )
        return arrow_table(pa.table(X), source).checked()
    # pandas numbers the columns that have no names.
    if set(X.columns) == set(range(X.shape[1])):
        columns = [Cells.from_values(X[at]) for at in range(X.shape[1])]
        return RawTable(source, columns, None).checked()
    columns = [Cells.from_values(series) for _, series in X.items()]
    return RawTable(source, columns, [str(name) for name in X.columns]).checked()


def _as_array(X: TableLike, source: str) -> NDArray[Any]:
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if is_list_of_texts(array):
        return array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"{source} is not a table: it has the shape {array.shape}. Give one row for each "
            "sample, and one column for each feature."
        )
    return array


def _array_columns(array: NDArray[Any], schema: Schema | None) -> Iterator[Cells]:
    """An array holds a vector as a run of columns."""
    if schema is None or array.shape[1] != schema.n_features:
        yield from map(Cells.from_values, array.T)
        return
    start = 0
    for field in schema.features:
        block = array[:, start : (start := start + field.size)]
        if field.kind is Kind.VECTOR:
            values = to_arrow(block.astype(np.float64).ravel())
            yield Cells(pa.FixedSizeListArray.from_arrays(values, field.size), Kind.VECTOR)
        else:
            yield Cells.from_values(block[:, 0])
