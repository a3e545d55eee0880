"""What stands above and below a table's rows: titles, the header, totals, balances and footnotes.

The table is the longest run of rows that agree in their width and in their columns' kinds. Only
rows outside it are margin: one that disagrees within it is a fault, which the parser reports.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.data.cells import Cells, RawTable
from widemargin.data.words import LABEL_NAMES, NUMBER, NUMBER_GAPS, name_key

_NUMERAL = re.compile(
    r"[-+\u2212(]?[$€£¥]?[.,]?\d(?:[\d.,]|[ \xa0\u202f'](?=\d{3}\b))*(?:[eE][-+]?\d+)? ?[%$€£¥)-]?"
)
_FIGURE = re.compile(r"[^\w#]{0,4}\d(?!.*[^\W\d]{4})|PT\d|(\d\d?\W+\w+|\w+\W+\d\d?)\W+\d{4}\b")
"""A number, a date or an amount."""
_UNIT = re.compile(r"[(\[].*[)\]]|\S{0,3}|\S+/\S+")
_TOTAL = re.compile(r"(?i)((grand |sub-? ?)?total[es]?|sum|summe|gesamt|overall|合计|合計)\b.*")
_BALANCE = r"((closing|ending|final) balance|(end|schluss)saldo|saldo final|solde final)\b.*"
_SUMMARY = re.compile(rf"(?i)(average|avg\.?|mean|median)( \(.*\))?:?|{_BALANCE}")
_RULE = re.compile(r"[-=+:|_ ]{4,}")
"""A line that is drawn under a header or above a total."""
_STATISTIC = re.compile(r"(?i)((min|max)(imum)?|count|n|sd|std|st\.? ?dev\.?|variance):?")

# All empirical.
_PROFILED_ROWS = 48
_STRAY_SHARE = 0.25
_COPY_SHARE = 0.1
_HEADER_ROWS = 3
_MOST_TOTALS = 8
_MOST_COLUMNS = 32
_FEWEST_ADDED = 5
_NARROW = 3
"""Up to this width, a title may have as many cells as the header."""


class Row(NamedTuple):
    """A row that is not blank, without the spaces around its cells."""

    offset: int
    """Where it starts in its document."""
    line: int
    cells: list[str]
    is_apart: bool = False
    """Whether a blank row lies above it."""

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def width(self) -> int:
        """The number of cells up to the last that is not empty."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1])


def is_numeral(cell: str) -> bool:
    """Whether a cell is written like a number, under either decimal mark."""
    return _NUMERAL.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a figure nor a mark for a missing one."""
    return not _FIGURE.match(cell) and cell.lower() not in NUMBER_GAPS


def usual_width(rows: Sequence[Row]) -> int:
    """That of most rows. Their width counts a little too, for details tend to be narrow."""
    counts = Counter(row.width for row in rows)
    return max(counts, key=lambda width: counts[width] ** 2 * width)


class Profile:
    """What the rows of a table have in common, judging by the first rows of its document.

    `levels` are the categories of the training table, if this is a later one.
    """

    def __init__(self, rows: Sequence[Row], levels: Collection[str] = ()) -> None:
        self.width, self._trained = usual_width(rows), levels
        usual = [at for at, row in enumerate(rows) if row.width == self.width]
        middle = rows[usual[len(usual) // 2] : usual[-1 - len(usual) // 8] + 1]
        sample = (row.cells for row in middle[:: 1 + len(middle) // _PROFILED_ROWS])
        self._columns = list(zip_longest(*sample, fillvalue=""))[: self.width]
        self._length = min(len(row.cells) for row in middle)
        self._fewest = min(sum(map(bool, row.cells)) for row in middle[:_PROFILED_ROWS])
        columns = list(enumerate(self._columns))
        self._required = [at for at, cells in columns if all(cells)]
        self._numeric = [at for at, cells in columns if _are_mostly(cells, _FIGURE.match)]
        self._plain = {at for at in self._numeric if _are_mostly(self._columns[at], is_numeral)}
        self._levels = {at for at, cells in columns if 4 * len({*cells}) <= len(cells)}

    def heading(self, rows: Sequence[Row], names: Collection[str]) -> tuple[list[Row], int]:
        """The header's rows, the main one first, and the position of the first row of data.

        `names` are those that the header is expected to have.
        """
        known = {name_key(name) for name in (*names, *LABEL_NAMES, "id") if is_word(name)}
        first = self._first_sample(rows)
        start = next((at + 1 for at in range(first - 1, -1, -1) if self._is_margin(rows[at])), 0)
        # A header need not stand out from the rows: it may count years, or name columns of words.
        for at in range(start, first + 1):
            header = self._header(rows[:start], known)
            if header and not self._may_follow(header[0], rows[at], is_last=at + 1 >= first):
                break
            if self._header([rows[at]], known) and self._has_names(rows[at:], known, names):
                start = at + 1
        return self._header(rows[:start], known), start

    def names(self, header: Sequence[Row], body: Sequence[Row]) -> list[str]:
        main = header[0]
        count = max(min(len(main.cells), max(row.width for row in body)), main.width)
        names = [main.at(at) or header[-1].at(at) for at in range(count)]
        # numpy.savetxt writes its header as a comment.
        names = names[1:] if names[0] == "#" and len(names) > self.width else names
        names[0] = names[0].removeprefix("# ")
        if len(names) != self.width - 1 or len(body) <= 2:
            return names
        # R leaves out the name of the row names, which come first. Others leave out the label's.
        firsts = {row.cells[0] for row in body}
        if len(firsts) == len(body) and all(c.isdecimal() or is_word(c) for c in firsts):
            return ["", *names]
        return names if names[-1].lower() in LABEL_NAMES and "x" not in names else [*names, ""]

    def footer(self, tail: Sequence[Row]) -> Sequence[Row]:
        """From the first margin on, below the last of these rows that fits the table fully."""
        last = next((at for at in reversed(range(len(tail))) if self._fits(tail[at])), -1)
        margins = (at for at in range(last + 1, len(tail)) if self._is_margin(tail[at]))
        return tail[next(margins, len(tail)) :]

    def _may_follow(self, names: Row, row: Row, *, is_last: bool) -> bool:
        """Whether a row under one of names may be names too, where figures cannot tell."""
        if len(self._numeric) > 1 or self._is_detail(names):
            return len(self._numeric) <= 1
        are_new = [self._is_foreign(row, at) for at in self._levels - {*self._numeric}]
        if not self._numeric:
            return len(are_new) > 1 and all(are_new)
        return bool(self._words(row)) and (not is_last or names.line > 1 or any(are_new))

    def _is_detail(self, row: Row) -> bool:
        """Whether a row is a pair such as "Exported:,today", or runs on with further numbers."""
        is_pair = self.width == 2 and (row.cells[0].endswith(":") or _FIGURE.match(row.at(1)))
        return bool(is_pair) or any(map(is_numeral, row.cells[self.width :]))

    def _first_sample(self, rows: Sequence[Row]) -> int:
        """A detail such as "Rows,9" may fit by chance, but then names follow it."""
        for at in (at for at, row in enumerate(rows) if self._fits(row)):
            following = rows[at + 1 : at + 2]
            if not (self.width <= _NARROW and is_word(rows[at].cells[0]) and following):
                return at
            if not self._words(following[0]) or (at and self._header(rows[at - 1 : at], set())):
                return at
        return len(rows) - 1

    def _words(self, row: Row) -> list[int]:
        """The columns of figures in which it has a word, or among plain numbers anything else."""
        cells = ((at, row.at(at)) for at in self._numeric if not is_numeral(row.at(at)))
        filled = ((at, cell) for at, cell in cells if cell.lower() not in NUMBER_GAPS)
        return [at for at, cell in filled if at in self._plain or is_word(cell)]

    def _fits(self, row: Row) -> bool:
        levels = () if self._numeric else self._levels
        is_foreign = levels and all(self._is_foreign(row, at) for at in levels)
        is_unlike = is_foreign or self._words(row) or _RULE.fullmatch("".join(row.cells))
        return not is_unlike and all(map(row.at, self._required))

    def _is_margin(self, row: Row) -> bool:
        """Whether a row is no sample. One that has just a stray word or some gaps is one."""
        if self._is_familiar(row):
            return False
        words, lacks = self._words(row), [at for at in self._required if not row.at(at)]
        n_figures = sum(bool(_FIGURE.match(row.at(at))) for at in {*self._numeric} - {*words})
        if not n_figures and _RULE.fullmatch("".join(row.cells)):
            return True
        is_numbered = 0 in self._numeric and is_numeral(row.at(0))
        if len(words) > n_figures and (lacks or (len(self._numeric) > 1 and not is_numbered)):
            return True
        # A caption takes the place of the figures that start a row, or follows where they lack.
        lead = next(at for at, cell in enumerate(row.cells) if cell)
        texts = [at for at, cell in enumerate(row.cells) if cell and not is_numeral(cell)]
        faults = sorted({*words, *lacks})
        is_caption = faults and faults[0] <= lead and faults[0] in self._numeric
        if is_caption and is_word(row.cells[lead]):
            is_sparse = 2 * sum(map(bool, row.cells)) <= self._fewest
            are_new = all(self._is_foreign(row, at) for at in texts if at in self._required)
            if is_sparse or (words and len(faults) > 1) or (are_new and not n_figures):
                return True
        if not (texts and lacks) or 2 * len(lacks) < len(self._required):
            return False
        if n_figures:  # A country's early years may have little but its name and the year.
            return row.is_apart and self._is_foreign(row, texts[0])
        return row.is_apart or len(row.cells) == 1 < self._length or self._is_foreign(row, texts[0])

    def _is_familiar(self, row: Row) -> bool:
        """Whether a row has only words that the training rows had."""
        are_known = all(cell in self._trained and is_word(cell) for cell in row.cells if cell)
        return are_known and not self._words(row)

    def _is_foreign(self, row: Row, at: int) -> bool:
        """Whether a cell is none of its column's few values, or has new marks or more words."""
        cell, others = row.at(at), {*self._columns[at]} if at < self.width else {""}
        if at in self._levels:
            return cell not in others
        has_new_marks = {*re.findall(r"[^\w\s]", cell)} - {*"".join(others)}
        return bool(has_new_marks) or len(cell.split()) > max(len(c.split()) for c in others)

    def _header(self, above: Sequence[Row], known: set[str]) -> list[Row]:
        """The row that names most of the columns, and a neighbour that fills its blanks."""

        def merit(at: int) -> tuple[int, ...]:
            row = above[at]
            names = {name_key(cell) for cell in row.cells if cell and not is_numeral(cell)}
            required = {row.at(column) for column in self._required} - {""}
            # Units, and in a wide table questions, follow the names.
            may_follow = self.width > _NARROW or all(map(_UNIT.fullmatch, row.cells))
            place = -at if may_follow and not row.is_apart else at
            return len(names & known), not self._is_detail(row), len(required), len(names), place

        last = range(max(0, len(above) - _HEADER_ROWS - 1), len(above))
        if (best := max(last, key=merit, default=None)) is None:
            return []
        rows = [above[best], *(row for row in above[best + 1 : best + 2] if not row.is_apart)]
        named = [at for at in range(self.width) if any(row.at(at) for row in rows)]
        is_index = self.width == 2 and named == [1]
        is_enough = 2 * len(named) > self.width or (len(named) > 1 and named[-1] == self.width - 1)
        return rows if is_enough or is_index else []

    def _has_names(self, rows: Sequence[Row], known: set[str], names: Collection[str]) -> bool:
        """Whether the first of these rows is a header, though it could be a sample."""
        row, below = rows[0].cells, [other.cells for other in rows[1:]]
        n_words, numbers = len(self._words(rows[0])), _numbers(list(map(rows[0].at, self._numeric)))
        is_ordered = len(numbers) > 4 and sorted({*numbers}) in (numbers, numbers[::-1])
        if n_words and (n_words >= len(numbers) or is_ordered):
            return True

        # Where files were joined end to end, the header comes again, but seldom.
        are_joined = len(row) > 1 and below.count(row) < _COPY_SHARE * len(below)

        def is_unique(at: int) -> bool:
            return all(r.at(at) != row[at] or (are_joined and r.cells == row) for r in rows[1:])

        if any(name_key(cell) in known and is_unique(at) for at, cell in enumerate(row)):
            return bool(below) or not numbers
        if len(names) > 1 and set(names) <= set(row):
            return True
        if not self._numeric:
            are_unique = all(is_unique(at) for at, cell in enumerate(row) if cell)
            return len(row) > 1 and are_unique and not self._is_familiar(rows[0])
        if not below or any(_is_a_scale(other, 3) for other in below[:3]):
            return False
        # A short count could be data, unless it has whole numbers where the other rows have none.
        stands_out = not row[0] or any(
            cell.isdecimal() and not any(map(str.isdecimal, column))
            for cell, *column in zip(row, *below[:8], strict=False)
        )
        return _is_a_scale(row, 2 if stands_out and len(below) > 2 else 4)


def _are_mostly(cells: Sequence[str], is_such: Callable[[str], object]) -> bool:
    counts = {cell: n for cell, n in Counter(cells).items() if cell.lower() not in NUMBER_GAPS}
    n_others = sum(count for cell, count in counts.items() if not is_such(cell))
    return bool(counts) and n_others <= _STRAY_SHARE * sum(counts.values())


def _is_a_scale(cells: Sequence[str], fewest: int) -> bool:
    """Whether a row counts in even steps, as pandas' default names, years and wavelengths do."""
    numbers = _numbers(cells)
    steps = {round(b - a, 6) for a, b in pairwise(numbers)}
    if steps == {1} and (numbers[0] == 0 or 1800 < numbers[0] < 2100):
        return len(numbers) >= fewest
    return len(numbers) >= 5 and len(steps) == 1 and steps != {0}


def _numbers(cells: Sequence[str]) -> list[float]:
    points = (cell.replace(",", ".") for cell in cells)
    return [float(cell) for cell in points if NUMBER.fullmatch(cell)]


def without_totals(raw: RawTable) -> RawTable:
    """Less the last rows that have the form of samples, but sum up the rows above them.

    Their numbers tell, in any language. A firm may be named Total, and a person Max.
    """
    end = len(raw)
    for row in range(end - 1, max(0, end - _MOST_TOTALS), -1):
        caption = _caption(raw, row)
        with warnings.catch_warnings(action="ignore"):  # Of empty or overflowing columns
            is_summary = _SUMMARY.fullmatch(caption) and any(_columns_above(raw, row))
            if is_summary or _sums_up(raw, row, caption):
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
    texts = ((cells, _text(cells, row)) for cells in raw.columns[:_MOST_COLUMNS])
    cells, text = next((each for each in texts if is_word(each[1])), (raw.columns[0], ""))
    is_named = any(name.fullmatch(text) for name in (_TOTAL, _SUMMARY, _STATISTIC))
    return text if is_named and cells.counts[cells.codes[row]] == 1 else ""


def _sums_up(raw: RawTable, row: int, caption: str) -> bool:
    """Whether one of its numbers can only be a sum, or all of them are statistics of a kind."""
    # A typical sample may lie at the means too, but it has its words.
    has_blank = any(c.array.null_count == 1 and not c.array[row].is_valid for c in raw.columns)
    is_total, n_sums, n_statistics, n_columns = _TOTAL.fullmatch(caption), 0, 0, 0
    for numbers, value in islice(_columns_above(raw, row), _MOST_COLUMNS):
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


def _columns_above(raw: RawTable, row: int) -> Iterator[tuple[NDArray[Any], float]]:
    """For each column in which the row has a number, those above it, and its own."""
    for cells in raw.columns:
        numbers = cells.numbers
        if numbers is None and is_numeral(_text(cells, row)):
            numbers = cells.numerals.values[cells.codes]
        if numbers is not None and not np.isnan(numbers[row]) and not np.isnan(numbers[:row]).all():
            yield numbers[:row], float(numbers[row])
