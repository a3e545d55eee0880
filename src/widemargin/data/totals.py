"""Last rows that have the form of samples, but sum up the rows above them."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.cells import Cells
from widemargin.data.margins import is_numeral, is_word
from widemargin.data.raw import RawTable

_TOTAL = re.compile(r"(?i)((grand |sub-? ?)?total[es]?|sum|summe|gesamt|overall|合计|合計)\b.*")
_BALANCE = r"((closing|ending|final) balance|(end|schluss)saldo|saldo final|solde final)\b.*"
_SUMMARY = re.compile(rf"(?i)(average|avg\.?|mean|median)( \(.*\))?:?|{_BALANCE}")
_STATISTIC = re.compile(r"(?i)((min|max)(imum)?|count|n|sd|std|st\.? ?dev\.?|variance):?")

# All empirical.
_MOST_ROWS = 8
_MOST_COLUMNS = 32
_FEWEST_ADDED = 5


def without_totals(raw: RawTable) -> RawTable:
    """Their numbers tell, in any language. A firm may be named Total, and a person Max."""
    end = len(raw)
    for row in range(end - 1, max(0, end - _MOST_ROWS), -1):
        caption = _caption(raw, row)
        with warnings.catch_warnings(action="ignore"):  # Of empty or overflowing columns
            if _SUMMARY.fullmatch(caption) or _sums_up(raw, row, caption):
                end = row
            elif not (_STATISTIC.fullmatch(caption) or _TOTAL.fullmatch(caption)):
                break
    if end == len(raw):
        return raw
    more = f" and {len(raw) - end - 1} more" * (end < len(raw) - 1)
    note = f"Skipped as a summary of the other rows: {raw.row_place(end)}{more}."
    columns = [replace(cells, array=cells.array[:end]) for cells in raw.columns]
    return replace(raw, columns=columns, notes=(*raw.notes, note))


def _text(cells: Cells, row: int) -> str:
    return (cells.array[row].as_py() or "").strip() if cells.is_text else ""


def _caption(raw: RawTable, row: int) -> str:
    """The row's first word, if it names a summary and no other row has it."""
    for cells in raw.columns[:_MOST_COLUMNS]:
        if is_word(text := _text(cells, row)):
            is_named = any(name.fullmatch(text) for name in (_TOTAL, _SUMMARY, _STATISTIC))
            return text if is_named and cells.counts[cells.codes[row]] == 1 else ""
    return ""


def _sums_up(raw: RawTable, row: int, caption: str) -> bool:
    """Whether one of its numbers can only be a sum, or all of them are statistics of a kind."""
    # A typical sample may lie at the means too, but it has its words.
    has_blank = any(c.array.null_count == 1 and not c.array[row].is_valid for c in raw.columns)
    is_total, n_sums, n_statistics, n_columns = _TOTAL.fullmatch(caption), 0, 0, 0
    for numbers, value in islice(_numbers(raw, row), _MOST_COLUMNS):
        # A sum of many dwarfs each of them. The first few show cheaply that this is none.
        is_hopeless = n_columns > max(n_sums, n_statistics) and not caption
        if is_hopeless and abs(value) <= np.nanmax(np.abs(numbers[:1000], dtype=np.float64)):
            continue
        above = numbers[~np.isnan(numbers)].astype(np.float64, copy=False)
        if np.count_nonzero(above) < _FEWEST_ADDED and not caption:
            continue
        size = np.abs(value) / np.abs(above).max()
        is_sum = bool(np.isclose(value, above.sum(), rtol=1e-3 if size > 2 else 1e-6, atol=0))
        if (is_sum and size > _FEWEST_ADDED) or (is_total and (is_sum or size > 3)):
            return True
        if caption or has_blank:
            others = [above.min(), above.max(), above.std(), above.std(ddof=1), len(above)]
            errors = np.subtract([above.mean(), *(others if caption else ())], value)
            n_statistics += bool(np.abs(errors).min() < above.std() / 100)
        n_sums, n_columns = n_sums + is_sum, n_columns + 1
    return max(n_sums, n_statistics) == n_columns >= (1 if caption else 2)


def _numbers(raw: RawTable, row: int) -> Iterator[tuple[NDArray[Any], float]]:
    """For each column in which the row has a number, those above it, and its own."""
    for cells in raw.columns:
        numbers = cells.numbers
        is_spelt = numbers is None and is_numeral(_text(cells, row))
        numbers = cells.numerals.values[cells.codes] if is_spelt else numbers
        if numbers is not None and not np.isnan(numbers[row]) and not np.isnan(numbers[:row]).all():
            yield numbers[:row], float(numbers[row])
