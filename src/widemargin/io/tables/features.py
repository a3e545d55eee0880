"""A table's feature columns as one matrix."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError
from widemargin.io.arrays import narrowed
from widemargin.io.labels import MISSING, NUMBER
from widemargin.io.phrases import quoted
from widemargin.io.tables.grid import Column, Grid, is_numeral

_PERHAPS_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")


def uses_decimal_commas(grid: Grid, features: Sequence[int]) -> bool:
    """Whether the features are written as 1,5. Refuses a table that could be read two ways."""
    unread = [at for at in features if grid.columns[at].numbers is None]
    first = next(_numerals_with(",", grid, unread), None)
    if first is None:
        return False
    if all(_PERHAPS_THOUSANDS.fullmatch(cell) for cell, _, _ in _numerals_with(",", grid, unread)):
        cell, row, at = first
        raise InputError(
            f"{grid.place(row, at)}: the comma in {quoted(cell)} could mark decimals or thousands. "
            "Save the table with decimal points and no thousands separators."
        )
    if point := next(_numerals_with(".", grid, features), None):
        raise InputError(
            f"{grid.place(*first[1:])}: {quoted(first[0])} has a comma, but {quoted(point[0])} in "
            f"{grid.row_place(point[1])}, {grid.title(point[2])} has a point. "
            "Use one decimal mark throughout, and no thousands separators."
        )
    return True


def feature_matrix(grid: Grid, features: Sequence[int], decimal_commas: bool) -> NDArray[Any]:
    """The features as a C-contiguous matrix, in an integer type if they are all whole."""
    columns = [_numbers(grid, at, decimal_commas) for at in features]
    if not columns:
        return np.empty((len(grid.columns[0]), 0))
    dtype = np.result_type(*{column.dtype for column in columns})
    return np.ascontiguousarray(narrowed(np.array(columns, dtype)).T)


def _numerals_with(mark: str, grid: Grid, columns: Sequence[int]) -> Iterator[tuple[str, int, int]]:
    for at in columns:
        if grid.columns[at].contains(mark):
            for row, cell in enumerate(grid.columns[at].texts):
                if mark in cell and is_numeral(cell):
                    yield cell, row, at


def _numbers(grid: Grid, at: int, decimal_commas: bool) -> NDArray[Any]:
    column = grid.columns[at]
    if decimal_commas and column.numbers is None:
        column = column.with_decimal_points()
    if column.numbers is None:
        raise _not_numbers(grid, at, column)
    return narrowed(column.numbers)


def _not_numbers(grid: Grid, at: int, column: Column) -> InputError:
    """Tell apart a text column, missing cells and a stray word."""
    faults = [
        row
        for row, cell in enumerate(column.texts)
        if not NUMBER.fullmatch(cell) or not np.isfinite(float(cell))
    ] or [0]
    words = [row for row in faults if column.texts[row].lower() not in MISSING]
    row = (words or faults)[0]
    place, cell = grid.place(row, at), quoted(grid.columns[at].texts[row])
    drop = f"drop the {grid.column_word} with --ignore {at + 1}"
    if column.is_text:
        return InputError(
            f"{place}: holds text such as {cell}, and features must be numbers. Encode it as "
            f"numbers, {drop}, or make it the label with --label-column {at + 1}."
        )
    if words:
        return InputError(f"{place}: {cell} is not a finite number. Correct it, or {drop}.")
    others = f", as in {len(faults) - 1:,} more of its cells" if len(faults) > 1 else ""
    return InputError(
        f"{place}: the value is missing ({cell}){others}. Fill in the gaps, remove their rows, "
        f"or {drop}."
    )
