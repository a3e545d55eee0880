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
            return np.asarray(np.column_stack([_objects(*each) for each in self.items()]), dtype)
        if len(self) == 1:
            return np.concatenate(self.columns, axis=None, dtype=dtype)[None]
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
    parts = (values[:1], values) if values.dtype.kind == "f" else ()
    if not values.size or not all(np.array_equal(part, np.trunc(part)) for part in parts):
        return values
    low, high = (0, 255) if values.dtype == np.uint8 else (int(values.min()), int(values.max()))
    dtype = np.min_scalar_type(high if low >= 0 and high < 2**32 else min(low, -high - 1))
    return values if dtype.hasobject else values.astype(dtype, copy=False)


def _gaps(field: Field, column: Column) -> Any:
    if field.kind is Kind.CATEGORY:
        return column < 0
    gaps = column == "" if field.kind is Kind.TEXT else np.isnan(column)
    return gaps.any(axis=1) if gaps.ndim == 2 else gaps


def _objects(field: Field, column: Column) -> Column:
    if field.kind is Kind.CATEGORY:
        return np.array([*field.levels, np.nan], object)[column]
    if field.kind is Kind.DATE:
        local = (column + field.zone_seconds).astype("M8[s]").astype(str).astype(object)
        return np.where(np.isnan(column), np.nan, local + field.zone)
    return np.where(column == "", np.nan, column) if field.kind is Kind.TEXT else column
