"""What a column that is not plainly numbers holds: measures, categories or free text."""

import re
from collections import Counter

from widemargin.io.labels import MISSING
from widemargin.io.tables.grid import GROUP_SPACES, Column, is_numeral, is_word

_SYMBOLS = "%$€£¥"
# All empirical.
_FEW = 20
_COMMON_SHARE = 0.05
_DISTINCT_SHARE = 0.9


def unformatted(column: Column) -> Column:
    """The column less the signs and separators with which a spreadsheet dresses its numbers."""
    return column if column.measures is not None else _ungrouped(_without_symbol(column))


def _without_symbol(column: Column) -> Column:
    """Remove a percent or currency sign that all of the numbers have."""
    cells = (cell for cell in column.texts if cell.lower() not in MISSING)
    symbol = next((mark for mark in next(cells, "") if mark in _SYMBOLS), None)
    if symbol and all(symbol in cell for cell in cells):
        bare = column.replaced(symbol, "")
        return column if any(map(is_word, bare.texts)) else bare
    return column


def _ungrouped(column: Column) -> Column:
    """Remove a thousands separator, if some cell shows that it cannot be the decimal mark."""
    cells = {cell for cell in column.texts if cell.lower() not in MISSING}
    for mark in filter(column.contains, f"{GROUP_SPACES},."):
        grouped = re.compile(
            rf"[+-]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+((?![{mark}])[.,][0-9]*)?"
        )
        marked = [cell for cell in cells if mark in cell]
        is_plain = mark in GROUP_SPACES or any(c.count(",") + c.count(".") > 1 for c in marked)
        if marked and is_plain and all(map(grouped.fullmatch, marked)):
            return column.replaced(mark, "")
    return column


def is_categorical(column: Column) -> bool:
    """Whether the cells are names or codes. Stray words among numbers do not make them so."""
    if column.numbers is not None:
        return False
    counts = Counter(unformatted(column).texts)
    words = [cell for cell in counts if is_word(cell)]
    n_words = sum(counts[word] for word in words)
    n_numerals = sum(count for cell, count in counts.items() if is_numeral(cell))
    if n_words > n_numerals:
        return True
    # Grades such as 1, 2 and 3+, or codes of which some have letters.
    are_common = n_words >= max(3, _COMMON_SHARE * n_numerals)
    return are_common and (len(counts) <= _FEW or len(words) > _FEW)


def is_free_text(column: Column) -> bool:
    """Whether a column of text hardly repeats, as names and remarks do."""
    if not is_categorical(column):
        return False
    filled = [cell for cell in column.texts if cell]
    return len(filled) >= _FEW and len(set(filled)) >= _DISTINCT_SHARE * len(filled)
