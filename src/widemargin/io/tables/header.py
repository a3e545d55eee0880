"""Where a table starts among a file's first rows, and which of them names its columns.

The evidence is the columns that hold numbers further down: a row with words there is not data.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

from widemargin.io.labels import NUMBER
from widemargin.io.tables.grid import is_numeral, is_word

LABEL_NAMES = ("label", "class", "target", "y")
Row = Sequence[str]


@dataclass(frozen=True)
class Heading:
    """The rows above the data, by their positions among the rows that are not blank."""

    header: int | None
    first_data_row: int
    width: int
    """The usual number of cells in a row, less the empty ones at its end."""


def name_key(name: str) -> str:
    """A column name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name).casefold())


def filled_width(row: Row) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest filled width in the lower half of the rows, where the titles are not."""
    return mode(sorted(map(filled_width, rows[len(rows) // 2 :]), reverse=True))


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
    if not below or not _is_a_scale(row):
        return False
    return not any(_is_a_scale(other) for other in below[:3])


def _is_a_scale(row: Row) -> bool:
    """Whether a row counts in even steps, as pandas' default names and wavelengths do."""
    numbers = _numbers(row)
    if not row[0] and len(numbers) > 1 and numbers == list(range(len(numbers))):
        return True
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    return len(numbers) >= 5 and len(steps) == 1 and steps != {0}


def _is_ordered(numbers: Sequence[float]) -> bool:
    steps = [b - a for a, b in pairwise(numbers)]
    return len(steps) >= 4 and (min(steps) > 0 or max(steps) < 0)


def _numbers(cells: Row) -> list[float]:
    points = (cell.replace(",", ".") for cell in cells)
    return [float(cell) for cell in points if NUMBER.fullmatch(cell)]
