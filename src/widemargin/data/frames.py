"""Tables in memory: pandas, Polars and Arrow, arrays, nested lists and records."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, repeat
from typing import Any, cast

import numpy as np
import pyarrow as pa

from widemargin.data.arrow import to_numpy
from widemargin.data.cells import Cells, RawTable
from widemargin.data.fields import Field, Kind, Overrides, Schema
from widemargin.data.inference import infer_fields
from widemargin.data.numbers import are_codes
from widemargin.data.parsing import read_table
from widemargin.data.roles import match_columns, training_table
from widemargin.data.table import Table
from widemargin.data.words import TEXT_GAPS, tidied
from widemargin.errors import InputError

TableLike = Any
"""A Table, a data frame, a two-dimensional array, a list of rows or of texts, or records."""

_FIRST_CELLS = 1000
_NUMBERS = (float, int, np.floating, np.integer)
_TYPES = {Kind.CATEGORY: np.int32, Kind.TEXT: object}
_PERIODS = {"Y": (1, "Y"), "A": (1, "Y"), "Q": (3, "M"), "W": (7, "D"), "min": (1, "m")}
"""pandas' periods whose names are not NumPy's, each in NumPy's units."""


def infer_table(
    X: TableLike,
    overrides: Overrides,
    source: str = "X",
    *,
    keep_all: bool = False,
    find_gaps: bool = False,
) -> tuple[Table, list[str]]:
    """Read training rows. Without names, every column is a feature, as with `keep_all`."""
    if isinstance(X, Table):
        return X, []
    raw = _raw_table(X, source).checked()
    fields = infer_fields(raw, overrides, keep_all=keep_all or not raw.names)
    table, notes = training_table(raw, fields, overrides, (), find_gaps)
    return table, [*raw.notes, *notes]


def apply_schema(X: TableLike, schema: Schema, source: str = "X") -> Table:
    """Read later rows. Columns are matched by name where both tables have names."""
    if isinstance(X, Table):
        return X
    if hasattr(X, "iloc") and X.ndim == 1 and any(f.name in X.index for f in schema.features):
        X = dict(zip(X.index, X.tolist(), strict=True))
    record = X[0] if isinstance(X, list) and len(X) == 1 else X
    if isinstance(record, dict):  # Arrow would take a hundred times as long over one record.
        cells = [*map(_plain_cell, schema.features, schema.level_codes, repeat(record))]
        if None not in cells:
            types = (_TYPES.get(field.kind, float) for field in schema.features)
            return Table(schema, tuple(map(np.array, zip(cells), types)))
    raw = _raw_table(X, source, schema).checked()
    return read_table(raw, schema, match_columns(raw, schema, Overrides()).features)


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
    columns = [Cells.from_values([record.get(name) for record in records]) for name in names]
    return RawTable(source, columns, list(map(str, names)))


def arrow_table(table: pa.Table, source: str) -> RawTable:
    """What pandas says of the columns counts too: its index is not data."""
    columns, declared = list(map(_arrow_cells, table.schema, table.columns)), {}
    with suppress(LookupError, TypeError):
        stated = table.schema.pandas_metadata
        typed = (each for each in stated["columns"] if each["pandas_type"] == "categorical")
        declared = {each["field_name"]: Kind.CATEGORY for each in typed}
        declared |= {name: Kind.ID for name in stated["index_columns"] if type(name) is str}
    for at, name in enumerate(table.column_names):
        if name in declared and columns[at].declared in (None, Kind.CATEGORY):
            columns[at] = replace(columns[at], declared=declared[name])
    return RawTable(source, columns, table.column_names)


def _arrow_cells(field: pa.Field, array: Any) -> Cells:
    """pandas stores a period as its number from 1970. Arrow knows that only once it has pandas."""
    stated, frequency = field.metadata or {}, ""
    if getattr(field.type, "extension_name", "") == "pandas.period":
        frequency, array = field.type.freq, array.combine_chunks().storage
    elif stated.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(stated[b"ARROW:extension:metadata"])["freq"]
    name = frequency.lstrip("0123456789").partition("-")[0]
    length, unit = _PERIODS.get(name, (1, name))
    if unit not in {*"YMDhms"}:
        return Cells.from_arrow(array)
    starts = length * to_numpy(array) - 10 * (name == "W")  # Week 1 began on 29 December 1969.
    dates = starts.astype(f"M8[{unit}]").astype("M8[s]").astype(str).tolist()
    return replace(Cells.from_values(dates), ordinals=Cells(array))


def _plain_cell(field: Field, codes: Mapping[str, int], record: Mapping[str, Any]) -> Any:
    """The value of one feature. None unless the record has it in a form that needs no decision."""
    kind, cell = field.kind, record.get(field.name, ...)
    if field.unit == "%" or (field.missing and _could_be_marked(cell, field.missing)):
        return None
    if kind is Kind.NUMBER or kind is Kind.FLAG:
        is_exact = isinstance(cell, _NUMBERS) and not abs(cast(float, cell)) > 2**53  # NaN passes.
        return float(cell) if is_exact else np.nan if cell is None else None
    if kind is Kind.CATEGORY:
        return -1 if cell is None else codes.get(str(cell)) if type(cell) in (str, int) else None
    if kind is Kind.TEXT and type(cell) is str:
        return "" if (text := tidied(cell)) in TEXT_GAPS else text
    if kind is Kind.DATE and field.utc_offset is None and isinstance(cell, str | datetime):
        with suppress(ValueError):
            if str(cell)[4:8:3] == "--" and not (time := datetime.fromisoformat(str(cell))).tzinfo:
                return time.replace(tzinfo=UTC).timestamp() // 1
    return None


def _could_be_marked(cell: Any, marks: Sequence[str]) -> bool:
    return type(cell) not in (int, float) or bool(are_codes(np.array([cell]), marks)[0])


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
            return RawTable(source, [Cells.from_values(X[at]) for at in range(X.shape[1])], None)
        columns = [Cells.from_values(series) for _, series in X.items()]
        return RawTable(source, columns, [str(name) for name in X.columns])
    if not hasattr(X, "__arrow_c_stream__"):
        remedy = "Give a pandas, Polars or Arrow table that is in memory."
        raise InputError(f"{source} is a {type(X).__name__}, which cannot be read. {remedy}")
    if hasattr(X, "with_columns"):  # Arrow has no type for Polars' widest integers.
        X = X.cast({name: str for name, kind in X.schema.items() if "Int128" in str(kind)})
    return arrow_table(pa.table(X), source)


def _array_columns(X: TableLike, source: str, schema: Schema | None) -> list[Cells]:
    """An array holds a vector as a run of columns."""
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if (array := array[:, None] if is_list_of_texts(array) else array).ndim != 2:
        remedy = "Give one row for each sample, and one column for each feature."
        raise InputError(f"{source} is not a table: it has the shape {array.shape}. {remedy}")
    if schema is None or array.shape[1] != schema.n_features:
        return list(map(Cells.from_values, array.T))
    blocks = np.hsplit(array, np.cumsum([field.size for field in schema.features])[:-1])
    return [
        Cells.from_values(list(block.astype(float)) if field.kind is Kind.VECTOR else block[:, 0])
        for field, block in zip(schema.features, blocks, strict=True)
    ]
