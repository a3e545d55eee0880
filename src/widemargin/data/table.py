"""A table's features as typed columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from widemargin.data.fields import Field, Kind, Schema

Column = NDArray[Any]
"""By kind:

number, flag  numbers, with NaN for a gap
vector        the same, with a row for each sample
category      positions in the field's levels, with -1 for a gap
date          seconds since 1970 in UTC, with NaN for a gap
text          objects of str, with "" for a gap
"""

_BLOCK_ROWS = 16_384
_INTEGER_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.int64)


@dataclass(frozen=True, eq=False)
class Table:
    """It is indexed by rows, as a matrix is, so that folds can be taken from it."""

    dtype: ClassVar = np.dtype(object)
    ndim: ClassVar = 2

    schema: Schema
    """As this table spells it. Categories that training lacked follow those that it had."""
    columns: tuple[Column, ...]
    """One for each of the schema's features."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.schema.n_features

    @property
    def size(self) -> int:
        return len(self) * self.schema.n_features

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: Any) -> "Table":
        return Table(self.schema, tuple(column[rows] for column in self.columns))

    def items(self) -> Iterator[tuple[Field, Column]]:
        return zip(self.schema.features, self.columns, strict=True)

    def gap_counts(self) -> list[int]:
        """For each feature, the rows in which it is missing."""
        return [int(np.count_nonzero(_gaps(field, column))) for field, column in self.items()]

    def simplified(self) -> "Table | NDArray[Any]":
        """A plain matrix if all cells are numbers, and otherwise the table itself."""
        return np.asarray(self) if self.schema.is_numeric and not any(self.gap_counts()) else self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Numbers if all features are, and otherwise objects. Every gap is NaN."""
        if not self.schema.is_numeric:
            matrix, start = np.empty(self.shape, object), 0
            for field, column in self.items():
                values = _objects(field, column).reshape(len(self), field.size)
                matrix[:, start : (start := start + field.size)] = values
            return np.asarray(matrix, dtype)
        # Stacking as rows and transposing is several times faster than filling columns, and
        # faster again in blocks that stay in the cache.
        types = {column.dtype for column in self.columns}
        matrix = np.empty(self.shape, np.result_type(*types) if dtype is None else dtype)
        for start in range(0, len(self), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self.columns if len(self) <= _BLOCK_ROWS else (c[rows] for c in self.columns)
            matrix[rows] = np.vstack([column.T for column in block]).T
        return matrix


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers in the narrowest integer type that holds them all, or else as they are."""
    if values.size == 0 or values.dtype == np.uint8:
        return values
    parts = (values[:1], values) if values.dtype.kind == "f" else ()
    if not all(np.array_equal(part, np.trunc(part)) for part in parts):
        return values
    low, high = int(values.min()), int(values.max())
    for dtype in _INTEGER_TYPES:
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return values.astype(dtype, copy=False)
    return values


def _gaps(field: Field, column: Column) -> Column:
    if field.kind is Kind.CATEGORY:
        return np.less(column, 0)
    if field.kind is Kind.TEXT:
        return np.equal(column, "")
    return np.asarray(np.isnan(column).reshape(len(column), field.size).any(axis=1))


def _objects(field: Field, column: Column) -> Column:
    if field.kind.is_numeric:
        return column
    if field.kind is Kind.CATEGORY:
        return np.array([*field.levels, np.nan], object)[column]
    texts = column
    if field.kind is Kind.DATE:
        local = (column + field.zone_seconds).astype("M8[s]")
        texts = local.astype(str).astype(object) + field.zone
    return np.where(_gaps(field, column), np.nan, texts)
