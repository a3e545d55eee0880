"""Cells from Arrow: typed tables, and delimited text that is too long for Python to split.

Arrow's converters to and from NumPy import pandas, and `pyarrow.compute` builds hundreds of
wrappers. Each takes longer than reading most tables does, so the functions are called by name.
"""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv
from pyarrow._compute import (
    CastOptions,
    DictionaryEncodeOptions,
    MatchSubstringOptions,
    call_function,
)

from widemargin.data.cells import Cells, RawTable
from widemargin.data.fields import Kind
from widemargin.data.words import AS_NAN, Mask

Array = Any
"""A pyarrow Array or ChunkedArray. The package has no type information."""

_PROBED_CELLS = 64
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_PERIODS = {"Y": (1, "Y"), "A": (1, "Y"), "Q": (3, "M"), "W": (7, "D"), "min": (1, "m")}
"""pandas' periods whose names are not NumPy's, each in NumPy's units."""


class ArrowText(Cells):
    """Text that stays in Arrow's memory, so that only its distinct cells become objects."""

    @property
    def is_text(self) -> bool:
        return True

    def take(self, rows: NDArray[np.intp]) -> Self:
        places = _from_buffers(pa.int64(), len(rows), rows.astype(np.int64))
        return replace(self, array=call_function("take", [self.array, places]))

    def text(self, row: int) -> str:
        return (self.array[row].as_py() or "").strip()

    def rows_matching(self, pattern: str) -> Mask:
        found = call_function("match_substring_regex", [self.array], MatchSubstringOptions(pattern))
        return np.asarray(_to_numpy(_cast(found, pa.uint8())) == 1)

    @cached_property
    def numbers(self) -> NDArray[Any] | None:
        # A cast goes to the end before it fails, so the first cells are tried alone.
        if Cells(np.array(_texts(self.array[:_PROBED_CELLS]), object)).numbers is None:
            return None
        with suppress(pa.ArrowInvalid):
            return _to_numpy(_cast(self.array, pa.float64()))
        with suppress(pa.ArrowInvalid):
            texts = call_function("utf8_trim_whitespace", [self.array])
            are_gaps = call_function(
                "is_in_meta_binary", [texts, _strings([*map(str.encode, AS_NAN)])]
            )
            texts = call_function("if_else", [are_gaps, pa.nulls(1, texts.type)[0], texts])
            return _to_numpy(_cast(texts, pa.float64()))
        return None

    @cached_property
    def encoded(self) -> tuple[list[str], NDArray[np.intp]]:
        with_nulls = DictionaryEncodeOptions("encode")
        encoded = _whole(call_function("dictionary_encode", [self.array], with_nulls))
        return _texts(encoded.dictionary), _to_numpy(encoded.indices)


def arrow_cells(array: Array) -> Cells:
    """Every type that is no number becomes text, so that all sources are read alike."""
    kind = array.type
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        with suppress(pa.ArrowInvalid):  # Beside gaps, a long id is exact only as text.
            has_gaps = array.null_count and pa.types.is_integer(kind)
            return Cells(_to_numpy(_cast(array, pa.float64()) if has_gaps else array))
    if pa.types.is_dictionary(kind):
        return replace(arrow_cells(_cast(array, kind.value_type)), declared=Kind.CATEGORY)
    if pa.types.is_duration(kind):
        ticks = np.timedelta64(1, "s") / np.timedelta64(1, kind.unit)
        return Cells(_to_numpy(_cast(array, pa.int64())) / ticks, Kind.NUMBER)
    if pa.types.is_timestamp(kind):
        times = _cast(_cast(array, pa.timestamp("s"), safe=False), pa.string())
        parts = [times, *_strings([b"Z" if kind.tz else b"", b""])]  # The last one joins them.
        return ArrowText(call_function("binary_join_element_wise", parts), time_zone=kind.tz or "")
    with suppress(pa.ArrowException):
        if not isinstance(kind, _LISTS):
            return ArrowText(_cast(array, pa.large_string()))
        lengths = np.nan_to_num(_to_numpy(call_function("list_value_length", [array])))
        if len({*lengths.tolist()} - {0}) == 1:
            values = call_function("list_flatten", [array])
            values = values if values.type == pa.float32() else _cast(values, pa.float64())
            rows = _to_numpy(values).reshape(-1, int(lengths.max()))
            vectors = np.full((len(array), rows.shape[1]), np.nan, rows.dtype)
            vectors[lengths > 0] = rows
            return Cells(vectors, Kind.VECTOR)
    return Cells(np.full(len(array), "", object), Kind.IGNORED)


def arrow_table(frame: Any, source: str) -> RawTable:
    """What pandas says of the columns counts too: its index is not data."""
    table = pa.RecordBatchReader.from_stream(frame).read_all()
    columns, declared = list(map(_column, table.schema, table.columns)), {}
    with suppress(LookupError, TypeError):
        stated = table.schema.pandas_metadata
        typed = (each for each in stated["columns"] if each["pandas_type"] == "categorical")
        declared = {each["field_name"]: Kind.CATEGORY for each in typed}
        declared |= {name: Kind.ID for name in stated["index_columns"] if type(name) is str}
    for at, name in enumerate(table.column_names):
        if name in declared and columns[at].declared in (None, Kind.CATEGORY):
            columns[at] = replace(columns[at], declared=declared[name])
    return RawTable(source, columns, table.column_names)


def csv_columns(data: bytes, start: int, marks: str, are_bytes: list[bool]) -> list[Cells]:
    """The rows from `start` on, whose `marks` are a delimiter and a quote.

    Raises ValueError for a row of another length, or a cell that is no byte where one is expected.
    """
    text = pa.string() if len(data) < 2**30 else pa.large_string()  # The first ends at 2 GiB.
    types = {str(at): pa.uint8() if is_byte else text for at, is_byte in enumerate(are_bytes)}
    # A block must hold a whole row, and each block costs a little for every column.
    block_size = max(2**20, 2048 * len(types), 8 * (data.find(b"\n", start) - start))
    table = csv.read_csv(
        pa.BufferReader(memoryview(data)[start:]),
        csv.ReadOptions(column_names=list(types), block_size=min(block_size, 2**30)),
        csv.ParseOptions(
            delimiter=marks[0], quote_char=marks[1], newlines_in_values=marks[1].encode() in data
        ),
        csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )
    return [ArrowText(each) if each.type == text else arrow_cells(each) for each in table.columns]


def _column(field: pa.Field, array: Array) -> Cells:
    """pandas stores a period as its number from 1970. Arrow knows that only once it has pandas."""
    stated, frequency = field.metadata or {}, ""
    if getattr(field.type, "extension_name", "") == "pandas.period":
        frequency, array = field.type.freq, array.combine_chunks().storage
    elif stated.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(stated[b"ARROW:extension:metadata"])["freq"]
    name, cells = frequency.lstrip("0123456789").partition("-")[0], arrow_cells(array)
    length, unit = _PERIODS.get(name, (1, name))
    if unit not in {*"YMDhms"}:
        return cells
    starts = length * cells.array - 10 * (name == "W")  # Week 1 began on 29 December 1969.
    dates = starts.astype(f"M8[{unit}]").astype("M8[s]").astype(str)
    return Cells(dates.astype(object), ordinals=cells)


def _cast(array: Array, kind: pa.DataType, *, safe: bool = True) -> Array:
    return call_function("cast", [array], (CastOptions.safe if safe else CastOptions.unsafe)(kind))


def _whole(array: Array) -> Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.combine_chunks() if array.num_chunks else pa.nulls(0, array.type)


def _texts(array: Array) -> list[str]:
    return [text or "" for text in array.to_pylist()]


def _to_numpy(array: Array) -> NDArray[Any]:
    """Numbers, with NaN for a null."""
    if len(array := _whole(array)) and not array.null_count:
        return np.from_dlpack(array)
    values = np.full(len(array), np.nan)
    if array.null_count < len(array):
        are_valid = _to_numpy(_cast(call_function("is_valid", [array]), pa.uint8())) == 1
        values[are_valid] = np.from_dlpack(call_function("drop_null", [array]))
    return values


def _from_buffers(kind: pa.DataType, length: int, *buffers: Any) -> Array:
    return pa.Array.from_buffers(kind, length, [None, *map(pa.py_buffer, buffers)])


def _strings(texts: list[bytes]) -> Array:
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    return _from_buffers(pa.string(), len(texts), ends, b"".join(texts))
