"""Tables in memory: pandas, Polars and Arrow, arrays, nested lists and records."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from widemargin.data.arrow import to_arrow, to_numpy
from widemargin.data.cells import Cells
from widemargin.data.fields import Field, Kind, Overrides, Schema
from widemargin.data.inference import infer_fields
from widemargin.data.matching import match_columns
from widemargin.data.parsing import read_table
from widemargin.data.raw import RawTable
from widemargin.data.table import Table
from widemargin.data.training import training_table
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
    if hasattr(X, "iloc") and X.ndim == 1 and any(f.name in X.index for f in schema.features):
        X = dict(zip(X.index, X.tolist(), strict=True))
    record = X[0] if isinstance(X, list) and len(X) == 1 else X
    if isinstance(record, dict) and (table := _plain_record(record, schema)) is not None:
        return table
    raw = _raw_table(X, source, schema)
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
    columns = list(map(_arrow_cells, table.schema, table.columns))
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


def _arrow_cells(field: pa.Field, array: Any) -> Cells:
    """pandas stores a period as its number from 1970. Arrow knows that only once it has pandas."""
    kind, stated = field.type, field.metadata or {}
    if getattr(kind, "extension_name", "") == "pandas.period":
        frequency, array = (
            kind.freq,
            pa.chunked_array([c.storage for c in array.chunks], pa.int64()),
        )
    elif stated.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(stated[b"ARROW:extension:metadata"])["freq"]
    else:
        return Cells.from_arrow(array)
    name = frequency.lstrip("0123456789").partition("-")[0]
    length, unit = _PERIODS.get(name, (1, name))
    if unit not in "YMDhms":
        return Cells.from_arrow(array)
    starts = length * to_numpy(array) - 10 * (name == "W")  # Week 1 began on 29 December 1969.
    dates = starts.astype(f"M8[{unit}]").astype("M8[s]").astype(str).tolist()
    return replace(Cells.from_values(dates), ordinals=Cells(array))


def _plain_record(record: Mapping[str, Any], schema: Schema) -> Table | None:
    """One record without Arrow, which would take a hundred times as long.

    None unless it has every feature in a form that needs no decision.
    """
    cells: list[Any] = []
    for field, codes in zip(schema.features, schema.level_codes, strict=True):
        if (cell := record.get(field.name, ...)) is ... or field.missing or field.unit == "%":
            return None
        if field.kind is Kind.CATEGORY:
            cell = (
                -1 if cell is None else codes.get(str(cell)) if type(cell) in (str, int) else None
            )
        elif field.kind is Kind.TEXT:
            cell = tidied(cell) if type(cell) is str else None
            cell = "" if cell in TEXT_GAPS else cell
        else:
            cell = _plain_number(cell, field)
        if cell is None:
            return None
        cells.append(cell)
    kinds = (_TYPES.get(field.kind, float) for field in schema.features)
    return Table(schema, tuple(map(np.array, zip(cells), kinds)))


def _plain_number(cell: object, field: Field) -> float | None:
    if field.kind is Kind.NUMBER or field.kind is Kind.FLAG:
        if isinstance(cell, _NUMBERS) and not abs(cast(float, cell)) > 2**53:  # NaN passes.
            return float(cell)
        return math.nan if cell is None else None
    if field.kind is Kind.DATE and field.utc_offset is None and isinstance(cell, str | datetime):
        with suppress(ValueError):
            if (text := str(cell))[4:8:3] == "--" and not (
                time := datetime.fromisoformat(text)
            ).tzinfo:
                return time.replace(tzinfo=UTC).timestamp() // 1
    return None


def _raw_table(X: TableLike, source: str, schema: Schema | None = None) -> RawTable:
    if is_record(X) and not hasattr(X, "iloc"):
        records = [X] if isinstance(X, Mapping) else X
        if not all(isinstance(record, Mapping) for record in records):
            raise InputError(f"{source} has a row that is no dictionary. Give every row as one.")
        return records_table(records, source).checked()
    if not is_frame(X):
        return RawTable(source, list(_array_columns(_as_array(X, source), schema)), None).checked()
    if not hasattr(X, "iloc"):
        if not hasattr(X, "__arrow_c_stream__"):
            raise InputError(
                f"{source} is a {type(X).__name__}, which cannot be read as it is. Give a pandas, "
                "Polars or Arrow table that is in memory."
            )
        if hasattr(X, "with_columns"):  # Arrow has no type for Polars' widest integers.
            X = X.cast({name: str for name, kind in X.schema.items() if "Int128" in str(kind)})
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
