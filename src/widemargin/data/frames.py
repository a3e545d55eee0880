"""Tables in memory: pandas, Polars and Arrow, arrays, nested lists and records."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice, repeat
from types import NoneType
from typing import Any

import numpy as np

from widemargin.data.cells import Cells, RawTable
from widemargin.data.dates import iso_times, since_1970
from widemargin.data.fields import Field, Kind, Overrides, Schema
from widemargin.data.inference import infer_fields
from widemargin.data.numbers import gap_numbers
from widemargin.data.parsing import read_table
from widemargin.data.roles import match_columns, training_table
from widemargin.data.table import Table
from widemargin.data.words import NUMBER, TEXT_GAPS, tidied
from widemargin.errors import InputError

TableLike = Any
"""A Table, a data frame, a two-dimensional array, a list of rows or of texts, or records."""

_FIRST_CELLS = 1000
_NUMBERS: Any = (float, int, np.floating, np.integer)
_TYPES = {Kind.CATEGORY: np.int32, Kind.TEXT: object}


def infer_table(
    X: TableLike, overrides: Overrides, source: str = "X", *, keep_all: bool = False
) -> tuple[Table, list[str]]:
    """Read training rows. Without names, every column is a feature, as with `keep_all`."""
    if isinstance(X, Table):
        return X, []
    raw = _raw_table(X, source).checked()
    fields = infer_fields(raw, overrides, keep_all=keep_all or not raw.names)
    return training_table(raw, fields, overrides), raw.notes


def apply_schema(X: TableLike, schema: Schema, source: str = "X") -> Table:
    """Read later rows. Columns are matched by name where both tables have names."""
    if isinstance(X, Table):
        return X
    if hasattr(X, "iloc") and X.ndim == 1 and any(f.name in X.index for f in schema.features):
        X = dict(zip(X.index, X.tolist(), strict=True))
    record = X[0] if isinstance(X, list) and len(X) == 1 else X
    if isinstance(record, dict):  # Whole columns take twenty times as long.
        cells = [*map(_plain_cell, schema.features, schema.level_codes, repeat(record))]
        if None not in cells:
            types = (_TYPES.get(field.kind, float) for field in schema.features)
            return Table(schema, tuple(map(np.array, zip(cells), types)))
    raw = _raw_table(X, source, schema).checked()
    return read_table(raw, schema, match_columns(raw, schema, Overrides())[0])


def is_frame(X: object) -> bool:
    return hasattr(type(X), "columns") and not isinstance(X, Table)


def is_record(X: TableLike) -> bool:
    """Whether it is a dictionary, a list of them, or a Series that is indexed by names."""
    if hasattr(X, "iloc"):
        return X.ndim == 1 and len(X) > 0 and isinstance(X.index[0], str)
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, Mapping)


def is_list_of_texts(X: TableLike) -> bool:
    """Whether it is one column of strings, as scikit-learn's vectorisers take. It may have gaps."""
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and any(isinstance(cell, str) for cell in islice(X, _FIRST_CELLS))


def records_table(records: Sequence[Mapping[Any, object]], source: str) -> RawTable:
    """A key that a record lacks is a gap."""
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = [cells_of([record.get(name) for record in records]) for name in names]
    return RawTable(source, columns, list(map(str, names)))


def cells_of(values: Any) -> Cells:
    """From a list, an array or a Series, whose objects may be of mixed types."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        is_usual = values.dtype.kind != "f" or values.itemsize == 4
        return Cells(np.ascontiguousarray(values, values.dtype.name if is_usual else float))
    if isinstance(values, np.ndarray) and values.dtype.kind in "OU":
        values = values.tolist()
    types = {*map(type, values)} - {NoneType} if isinstance(values, list | tuple) else {object}
    if types and types <= {float, int}:
        with suppress(OverflowError, TypeError):  # Beside gaps, a long id is exact only as text.
            return Cells(np.array(values, float if float in types else np.int64))
    if str not in types and not types <= {int}:
        import pyarrow as pa

        from widemargin.data.arrow import arrow_cells

        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(values, from_pandas=True)
            # pandas' intervals and periods mean something only as it prints them.
            if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
                return arrow_cells(array)
            if hasattr(values, "cat"):
                return cells_of(values.cat.rename_categories(str))
    return Cells(np.array([*map(spelt, values)], object))


def spelt(cell: object) -> str:
    """A cell of any type as a text file would have it."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0") * (cell == cell)
    text = f"{cell.total_seconds()} s" if isinstance(cell, timedelta) else str(cell)
    return "" if cell is None else text.encode(errors="replace").decode()  # No lone surrogates


def _plain_cell(field: Field, codes: Mapping[str, int], record: Mapping[str, Any]) -> Any:
    """The value of one feature. None unless the record has it in a form that needs no decision."""
    kind, cell = field.kind, record.get(field.name, ...)
    if kind is Kind.CATEGORY:
        return -1 if cell is None else codes.get(str(cell)) if type(cell) in (str, int) else None
    if kind is Kind.NUMBER or kind is Kind.FLAG:
        if isinstance(cell, str) and NUMBER.fullmatch(cell):
            cell = float(cell)
        if field.unit == "%" or not isinstance(cell, _NUMBERS) or abs(cell) > 2**53:
            return np.nan if cell is None else None
        return None if field.missing and cell in gap_numbers(field.missing) else float(cell)
    if kind is Kind.TEXT and type(cell) is str:
        return "" if (text := tidied(spelt(cell))) in TEXT_GAPS or text in field.missing else text
    if kind is Kind.DATE and field.utc_offset is None and isinstance(cell, str | datetime):
        times = iso_times([str(cell)]) if str(cell) not in field.missing else []
        return since_1970(times[0]) // 1 if times and not times[0].tzinfo else None
    return None


def _raw_table(X: TableLike, source: str, schema: Schema | None = None) -> RawTable:
    if is_record(X) and not hasattr(X, "iloc"):
        records = [X] if isinstance(X, Mapping) else X
        if not all(isinstance(record, Mapping) for record in records):
            raise InputError(f"{source} has a row that is no dictionary. Give every row as one.")
        return records_table(records, source)
    if not is_frame(X):
        return RawTable(source, _array_columns(X, source, schema), None)
    if hasattr(X, "iloc"):
        if set(X.columns) == set(range(X.shape[1])):  # pandas numbers columns that have no names.
            return RawTable(source, [cells_of(X[at]) for at in range(X.shape[1])], None)
        columns = [cells_of(series) for _, series in X.items()]
        return RawTable(source, columns, [str(name) for name in X.columns])
    if not hasattr(X, "__arrow_c_stream__"):
        remedy = "Give a pandas, Polars or Arrow table that is in memory."
        raise InputError(f"{source} is a {type(X).__name__}, which cannot be read. {remedy}")
    if hasattr(X, "with_columns"):  # Arrow has no type for Polars' widest integers.
        X = X.cast({name: str for name, kind in X.schema.items() if "Int128" in str(kind)})
    from widemargin.data.arrow import arrow_table

    return arrow_table(X, source)


def _array_columns(X: TableLike, source: str, schema: Schema | None) -> list[Cells]:
    """An array holds a vector as a run of columns."""
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if (array := array[:, None] if is_list_of_texts(array) else array).ndim != 2:
        remedy = "Give one row for each sample, and one column for each feature."
        raise InputError(f"{source} is not a table: it has the shape {array.shape}. {remedy}")
    if schema is None or array.shape[1] != schema.n_features:
        return list(map(cells_of, array.T))
    blocks = np.hsplit(array, np.cumsum([field.size for field in schema.features])[:-1])
    return [
        cells_of(list(block.astype(float)) if field.kind is Kind.VECTOR else block[:, 0])
        for field, block in zip(schema.features, blocks, strict=True)
    ]
