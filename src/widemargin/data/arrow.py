"""Arrow's arrays to NumPy's and back.

Arrow's own converters import pandas, which takes longer than reading most tables does.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = Any
"""A pyarrow Array or ChunkedArray. The package has no type information."""
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


def to_numpy(array: Array) -> NDArray[Any]:
    """Numbers with NaN for a null, or truth values with False for one."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) and len(array) else array
    if pa.types.is_boolean(array.type):
        return np.asarray(to_numpy(array.cast(pa.uint8())) == 1)
    if len(array) and not array.null_count:
        return np.from_dlpack(array)
    values = np.full(len(array), np.nan)
    if array.null_count < len(array):
        values[to_numpy(array.is_valid())] = np.from_dlpack(array.drop_null())
    return values


def to_arrow(values: NDArray[Any], nulls: Mask | None = None) -> Array:
    """A flat array of numbers or truth values."""
    if values.dtype == bool:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    buffers = [_validity(nulls), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def strings(texts: Collection[str], *, empty_is_null: bool = False) -> Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    valid = _validity(np.diff(offsets) == 0 if empty_is_null else None)
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def _validity(nulls: Mask | None) -> Any:
    return None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))


def among(texts: Array, words: Collection[str]) -> Mask:
    return to_numpy(pc.is_in(texts, strings(words)))


def matching(texts: Array, pattern: str) -> Mask:
    """Which texts hold a match of a regular expression, in RE2's syntax."""
    return to_numpy(pc.match_substring_regex(texts, pattern))


def floats(texts: Array, valid: Mask | None = None) -> Floats:
    """The texts that are marked as plain numbers or else start with a digit, and NaN for others."""
    valid = matching(texts, r"^-?\d") if valid is None else valid
    values = np.full(len(texts), np.nan)
    values[valid] = to_numpy(texts.filter(to_arrow(valid)).cast(pa.float64()))
    return values


def groups(texts: Array, pattern: str) -> dict[str, Array]:
    """The named groups of a regular expression. They are null where it does not match."""
    found = pc.extract_regex(texts, pattern)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def respelt(texts: Array, spellings: Mapping[str, str]) -> Array:
    """The texts with each pattern replaced in turn."""
    for pattern, replacement in spellings.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def joined(*parts: Array) -> Array:
    return pc.binary_join_element_wise(*parts, strings([""]).cast(parts[0].type)[0])
