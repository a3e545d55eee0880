"""A table's feature columns as one matrix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError
from widemargin.io.arrays import narrowed
from widemargin.io.labels import MISSING, MISSING_TEXT, NUMBER, tidied
from widemargin.io.phrases import quoted
from widemargin.io.records import Layout
from widemargin.io.tables.grid import Column, Grid, is_numeral
from widemargin.io.tables.kinds import is_categorical, unformatted

_PERHAPS_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")


@dataclass(frozen=True, eq=False)
class Features:
    X: NDArray[Any]
    """C-contiguous, with NaN for a missing cell. It holds objects if there is text, and is of an
    integer type if all values are whole."""
    text: tuple[int, ...]
    """The columns of X that hold text."""
    decimal_commas: bool


def read_features(grid: Grid, features: Sequence[int], like: Layout | None) -> Features:
    """Read the columns at `features`. Those that were text in training are text again."""
    if like:
        text = {features[place] for place in like.text_features}
    else:
        text = {at for at in features if is_categorical(grid.columns[at])}
    numeric = [at for at in features if at not in text]
    bare = {at: unformatted(grid.columns[at]) for at in numeric}
    grid = replace(grid, columns=[bare.get(at, column) for at, column in enumerate(grid.columns)])
    decimal_commas = _uses_decimal_commas(grid, numeric)
    columns = [
        _categories(grid.columns[at]) if at in text else _measures(grid, at, decimal_commas, like)
        for at in features
    ]
    places = tuple(place for place, at in enumerate(features) if at in text)
    if not columns:
        return Features(np.empty((len(grid.columns[0]), 0)), places, decimal_commas)
    X = np.array(columns, np.result_type(*{column.dtype for column in columns}))
    return Features(np.ascontiguousarray((X if text else narrowed(X)).T), places, decimal_commas)


def _uses_decimal_commas(grid: Grid, features: Sequence[int]) -> bool:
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


def _numerals_with(mark: str, grid: Grid, columns: Sequence[int]) -> Iterator[tuple[str, int, int]]:
    for at in columns:
        if grid.columns[at].contains(mark):
            for row, cell in enumerate(grid.columns[at].texts):
                if mark in cell and is_numeral(cell):
                    yield cell, row, at


def _categories(column: Column) -> NDArray[Any]:
    names = {cell: np.nan if cell in MISSING_TEXT else tidied(cell) for cell in set(column.texts)}
    return np.array([names[cell] for cell in column.texts], object)


def _measures(grid: Grid, at: int, decimal_commas: bool, like: Layout | None) -> NDArray[Any]:
    column = grid.columns[at]
    if decimal_commas and column.numbers is None:
        column = column.replaced(",", ".")
    if column.measures is not None:
        return narrowed(column.measures)
    row = next((row for row, cell in enumerate(column.texts) if not _is_measure(cell)), 0)
    drop = "" if like else f" --ignore {at + 1} drops the {grid.column_word}."
    raise InputError(
        f"{grid.place(row, at)}: {quoted(grid.columns[at].texts[row])} is not a finite number. "
        f"Correct it, or empty the cell if the value is not known.{drop}"
    )


def _is_measure(cell: str) -> bool:
    return cell.lower() in MISSING or bool(NUMBER.fullmatch(cell) and np.isfinite(float(cell)))
