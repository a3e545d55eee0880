"""Cells that mean the same however they are spelled: gaps, truth values, categories and names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal, DecimalException

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
TEXT_GAPS = frozenset(
    {"", "?", "<NA>", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
    | {*_SPREADSHEET_ERRORS}
)
"""What marks a gap among words. They include pandas' marks, so that a file and its frame agree."""
NUMBER_GAPS = frozenset(
    {*map(str.lower, TEXT_GAPS), "-", "--", "\u2013", "\u2014", ".", "nat", "\\n"}
    | {"-nan", "nan(ind)", "-nan(ind)", "1.#qnan", "-1.#ind"}  # As C prints them.
)
"""What marks one among numbers or dates, in any letter case."""

_TYPED_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")

TRUE, FALSE = ("true", "t", "yes", "y"), ("false", "f", "no", "n")
"""Only the first of each makes a column a flag. A later table may use the others."""


def tidied(cell: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.strip().replace("\xa0", " "))


def name_key(name: str) -> str:
    """A column name without its case, spaces, dashes and underscores."""
    return re.sub(r"[\s_]+|(?<=\w)-", "", unicodedata.normalize("NFKC", name).casefold())


def near_misses(texts: Iterable[str]) -> list[list[str]]:
    """The first few groups of texts that differ only in case or spaces."""
    return alike(texts, lambda text: "".join(text.casefold().split()))


def alike(texts: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The first few groups of texts that share a key."""
    return [group for group in _grouped(texts, key).values() if len(group) > 1][:3]


def _grouped(texts: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return groups


def value_key(value: str) -> Hashable:
    """Equal for "Cat." and "cat", for "007" and "7.0", and for "TRUE", "yes" and "1"."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")
    key = key.translate(_TYPED_MARKS)
    if key in TRUE[::2] or key in FALSE[::2]:
        return int(key in TRUE)
    try:
        return Decimal(key) if NUMBER.fullmatch(key) else key
    except DecimalException:
        return key
