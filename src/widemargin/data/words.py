"""Cells that mean the same however they are spelled: gaps, truth values, categories and names."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from widemargin.data.grouping import grouped

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_LONGEST_VALUE = 400
"""No number, date or code has more characters, and a pattern may be slow on many more."""
NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

TEXT_GAPS = frozenset(
    {"", "?", "<NA>", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}  # A spreadsheet's errors
)
"""What marks a gap among words. They include pandas' marks, so that a file and its frame agree."""
NUMBER_GAPS = frozenset(
    {*map(str.lower, TEXT_GAPS), "-", "--", "\u2013", "\u2014", ".", "nat", "\\n"}
    | {"-nan", "nan(ind)", "-nan(ind)", "1.#qnan", "-1.#ind"}  # As C prints them.
)
"""What marks one among numbers or dates, in any letter case."""
AS_NAN = dict.fromkeys(TEXT_GAPS | NUMBER_GAPS, "nan")

LABEL_NAMES = ("label", "class", "target", "y")
TRUE, FALSE = ("true", "t", "yes", "y"), ("false", "f", "no", "n")
"""Only the first of each makes a column a flag. A later table may use the others."""


def factorised(texts: Sequence[str]) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct texts in order of appearance, and the place of each text among them."""
    places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return list(places), np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))


def matching(texts: Iterable[str], pattern: str) -> Mask:
    search = re.compile(pattern, re.ASCII).search
    return np.array([search(text, 0, _LONGEST_VALUE) is not None for text in texts], bool)


def as_lines(texts: list[str]) -> str:
    """One text with a line for each, so that a pattern goes over all of them in one call."""
    lines = "\n".join(texts)
    if lines.count("\n") >= len(texts) or max(map(len, texts), default=0) > _LONGEST_VALUE:
        lines = "\n".join("?" if "\n" in t or len(t) > _LONGEST_VALUE else t for t in texts)
    return unicodedata.normalize("NFKC", lines)


def respelt(lines: str, spellings: Mapping[str, str]) -> str:
    """With each pattern replaced in turn."""
    for pattern, replacement in spellings.items():
        lines = re.sub(pattern, replacement, lines, flags=re.ASCII | re.MULTILINE)
    return lines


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
