"""What stands above and below a table's data: titles, the header, summary rows and footnotes.

The evidence is the columns that hold numbers: a row with words there is not data.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import multimode

from widemargin.data.matching import LABEL_NAMES
from widemargin.data.words import NUMBER, NUMBER_GAPS, name_key

Row = Sequence[str]

_NUMERAL = re.compile(
    r"[-+\u2212(]?[$€£¥]?[.,]?\d(?:[\d.,]|[ \xa0\u202f'](?=\d{3}\b))*(?:[eE][-+]?\d+)? ?[%$€£¥)-]?"
)
_SUMMARY = re.compile(
    r"(?i)((grand |sub-? ?)?total[es]?|sum|summe|gesamt|average|avg\.?|mean|median|overall"
    r"|合计|合計)( \(.*\))?:?"
)
_STATISTIC = re.compile(r"(?i)(min|max)(imum)?:?|(count|n|sd|std|st\.? ?dev\.?|variance):?")
"""These could as well be names, so they count only beside a plain summary."""


@dataclass(frozen=True)
class Heading:
    """The rows above the data, by their positions among the rows that are not blank."""

    header: int | None
    first_data_row: int
    width: int
    """The usual number of cells in a row, less the empty ones at its end."""


def is_numeral(cell: str) -> bool:
    """Whether a cell is written like a number, under either decimal mark."""
    return _NUMERAL.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not is_numeral(cell) and cell.lower() not in NUMBER_GAPS


def filled_width(row: Row) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest filled width in the lower half of the rows, where the titles are not."""
    widths = [filled_width(row) for row in rows]
    return max(multimode(widths[len(rows) // 2 :]), key=lambda width: (widths.count(width), width))


def is_title(row: Row, width: int) -> bool:
    """Whether a row is a comment, a title, or a pair such as "Exported,2024-05-01"."""
    if row[0].startswith("#") and filled_width(row) < width:
        return True
    return is_word(row[0]) and filled_width(row) <= (2 if width > 3 else 1) < width


def find_heading(rows: Sequence[Row], expected_names: Collection[str]) -> Heading:
    """Read the top of a table. `expected_names` are those that the caller has mentioned."""
    width = usual_width(rows)
    lower = rows[len(rows) // 2 :]
    numeric = [column for column in range(width) if _holds_numbers(lower, column)]
    known = {name_key(name) for name in (*expected_names, *LABEL_NAMES, "id") if is_word(name)}

    candidates: list[int] = []
    start = 0
    for start, row in enumerate([*rows, ()]):
        complete = any(filled_width(rows[above]) >= width for above in candidates)
        if not row:
            break
        if not complete and is_title(row, width):
            continue
        if complete and not _is_all_words(row, numeric):
            break
        if not complete and not _is_header(row, rows[start + 1 :], numeric, known, expected_names):
            break
        candidates.append(start)

    # Group names above the header, and units below it, have gaps and repeats.
    def merit(candidate: int) -> tuple[bool, int, bool]:
        names = {name_key(cell) for cell in rows[candidate] if cell}
        return filled_width(rows[candidate]) == width, len(names), bool(names & known)

    return Heading(max(candidates, key=merit, default=None), start, width)


def count_footer(
    tail: Sequence[Row], body: Sequence[Row], width: int, is_new: Callable[[str], bool]
) -> int:
    """How many of the last rows are no samples. `is_new` says that a text occurs only once."""
    has_numbers = _holds_numbers(body[: max(1, len(body) // 2)], 0)
    count = n_sure = 0
    for row in reversed(tail):
        first = next(filter(None, row))
        is_remark = is_title(row, width) and (has_numbers or len(row) == 1)
        if is_remark or (_SUMMARY.fullmatch(first) and is_new(first)):
            n_sure += 1
        elif not (_STATISTIC.fullmatch(first) and is_new(first)):
            break
        count += 1
    return count if n_sure or has_numbers else 0


def _holds_numbers(rows: Sequence[Row], column: int) -> bool:
    cells = [row[column] for row in rows[-8:] if column < len(row)]
    return sum(map(is_numeral, cells)) >= max(1, sum(map(is_word, cells)))


def _is_all_words(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a row under a header is a second row of names or units."""
    cells = [row[column] for column in numeric if column < len(row)]
    has_unit = any(is_word(cell) or cell == "-" for cell in cells)
    return len(numeric) > 1 and has_unit and not any(map(is_numeral, row))


def _is_header(
    row: Row, below: Sequence[Row], numeric: Sequence[int], known: set[str], names: Collection[str]
) -> bool:
    cells = [row[column] for column in numeric if column < len(row)]
    words = sum(map(is_word, cells))
    numbers = _numbers(cells)
    if words and (words >= len(numbers) or _is_ordered(numbers)):
        return True

    # What is left are tables of text, and headers of numbers such as years or wavelengths.
    def is_unique(column: int) -> bool:
        return all(column >= len(other) or other[column] != row[column] for other in below)

    if any(name_key(cell) in known and is_unique(at) for at, cell in enumerate(row)):
        return bool(below) or not numbers
    if len(names) > 1 and set(names) <= set(row):
        return True
    if not numeric:
        return len(row) > 1 and all(map(is_unique, range(len(row))))
    if not below or any(_is_a_scale(other, 3) for other in below[:3]):
        return False
    # A short count could be data, unless it has whole numbers where the other rows have none.
    stands_out = not row[0] or any(
        cell.isdecimal() and not any(map(str.isdecimal, column))
        for cell, *column in zip(row, *below[:8], strict=False)
    )
    return _is_a_scale(row, 2 if stands_out and len(below) > 2 else 4)


def _is_a_scale(row: Row, fewest: int) -> bool:
    """Whether a row counts in even steps, as pandas' default names, years and wavelengths do."""
    numbers = _numbers(row)
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    if steps == {1} and (numbers[0] == 0 or 1800 < numbers[0] < 2100):
        return len(numbers) >= fewest
    return len(numbers) >= 5 and len(steps) == 1 and steps != {0}


def _is_ordered(numbers: Sequence[float]) -> bool:
    steps = [b - a for a, b in pairwise(numbers)]
    return len(steps) >= 4 and (min(steps) > 0 or max(steps) < 0)


def _numbers(cells: Row) -> list[float]:
    points = (cell.replace(",", ".") for cell in cells)
    return [float(cell) for cell in points if NUMBER.fullmatch(cell)]
