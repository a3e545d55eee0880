"""Cells that mean the same however they are spelled: gaps, truth values, categories and names."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable

from widemargin.data.grouping import grouped

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

TEXT_GAPS = frozenset(
    {"", "?", "<NA>", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}  # A spreadsheet's errors
)
"""What marks a gap among words. They include pandas' marks, so that a file and its frame agree."""
NUMBER_GAPS = frozenset(
    {*map(str.lower, TEXT_GAPS), "-", "--", "\u2013", "\u2014", ".", "nat", "\\n"}
    | {"n.a.", "n.a", "n.d.", "..", "...", ":", "0000-00-00", "0000-00-00 00:00:00"}
    | {"-nan", "nan(ind)", "-nan(ind)", "1.#qnan", "-1.#ind"}  # As C prints them.
)
"""What marks one among numbers or dates, in any letter case."""

LABEL_NAMES = ("label", "class", "target", "y")
TRUE, FALSE = ("true", "t", "yes", "y"), ("false", "f", "no", "n")
"""Only the first of each makes a column a flag. A later table may use the others."""


def tidied(cell: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.strip().replace("\xa0", " "))


def name_key(name: str) -> str:
    """A column name without its case, spaces, dashes and underscores."""
    return re.sub(r"[\s_]+|(?<=\w)-", "", unicodedata.normalize("NFKC", name).casefold())


def folded(text: str) -> str:
    """Without its case and spaces."""
    return "".join(text.casefold().split())


def alike(texts: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The first few groups of texts that share a key."""
    return [group for group in grouped(texts, key).values() if len(group) > 1][:3]
