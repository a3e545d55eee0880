# mypy: disable-error-code="import-untyped"
"""Numbers as people write them: 1234.5, 1.234,5, ($1,234.50), 12 % or 3.5 kg."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from widemargin.data.arrow import (
    Array,
    Floats,
    Mask,
    among,
    floats,
    groups,
    joined,
    matching,
    to_numpy,
)
from widemargin.data.words import NUMBER

OTHER_MARK = {".": ",", ",": "."}

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|Rs\.?"
_LETTER = r"[A-Za-z$\x{80}-\x{10FFFF}]"
"""Or a sign such as ° or €. The exact class of letters takes 20 ms to compile."""
_AMOUNT = (
    rf"^(?P<outer>[-+\x{{2212}}(]?) ?(?P<prefix>{_CURRENCY}|) ?(?P<inner>[-+\x{{2212}}(]?)"
    r"(?P<digits>[.,]?\d(?:[\d., '\x{2019}]*\d)?\.?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    rf" ?(?P<suffix>%|{_LETTER}(?:{_LETTER}|/){{0,7}}[23]?|)(?P<last>[-)]?)$"
)
_SPACES = r" '\x{2019}"
_FEWEST_OTHERS = 10
_BARE_SHARE = 0.05
"""Empirical. With more bare numbers than this, the letters in 1, 1a, 2, 2a are no unit."""


def _pattern(decimal: str) -> str:
    """Groups of three, or of two as in India, and then the decimals."""
    mark = f"[{OTHER_MARK[decimal]}{_SPACES}]"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    grouped = rf"[1-9]\d{{0,2}}({mark}\d{{3}})+{indian}"
    return rf"^(\d*|{grouped})([{decimal}]\d*)?$"


def gap_code(values: NDArray[Any]) -> float | None:
    """An extreme that stands for "not known": -200 or 9999, well away from every other value."""
    if not len(values) or (values.dtype == np.uint8 and values.max() != 99):
        return None
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        code = float(str(extreme))  # As it is written, even if it is a float32.
        is_negative = code <= -9 and (code.is_integer() or is_nines(code))
        if not (is_negative or is_nines(code)):
            continue
        others = values[(values != extreme) & ~np.isnan(values)].astype(np.float64)
        if len(others) >= _FEWEST_OTHERS and (spread := np.ptp(others)):
            distance, repeats = np.abs(others - code).min(), np.sum(values == extreme) > 1
            is_far = distance > spread / 2 if repeats else is_nines(code) and distance > 5 * spread
            if is_far or (is_negative and repeats and others.min() >= 0):
                return code
    return None


def is_nines(code: float) -> bool:
    return re.fullmatch(r"-?99+(\.9+)?", f"{code:.15g}") is not None


def are_codes(values: NDArray[Any], marks: Iterable[object]) -> Mask:
    """Which numbers are among the user's marks for a gap, at the numbers' own precision."""
    codes = np.array([float(mark) for mark in map(str, marks) if NUMBER.fullmatch(mark)])
    with np.errstate(over="ignore"):
        return np.isin(values, codes.astype(values.dtype) if values.dtype.kind == "f" else codes)


class Numerals:
    """Distinct texts, taken apart as numbers. `counts` says how often each occurs."""

    def __init__(self, texts: Array, counts: NDArray[np.intp]) -> None:
        self._texts, self._counts = texts, counts
        # Most columns that get here are plain numbers and gaps, which need no taking apart.
        self._plain = matching(texts, _PLAIN)
        self._is_plain = not counts[~self._plain].any()

    @cached_property
    def _parts(self) -> dict[str, Array]:
        return groups(pc.utf8_normalize(self._texts, "NFKC"), _AMOUNT)

    @cached_property
    def _digits(self) -> Array:
        if self._is_plain:
            return pc.utf8_ltrim(self._texts, "+-")
        return self._parts["digits"]

    @cached_property
    def _units(self) -> Array:
        return joined(self._parts["prefix"], self._parts["suffix"])

    @cached_property
    def _fits(self) -> dict[str, Mask]:
        """For each decimal mark, the texts that are numbers under it."""
        fits = {mark: matching(self._digits, _pattern(mark)) for mark in OTHER_MARK}
        return fits | {".": self._plain} if self._is_plain else fits

    @cached_property
    def decimal(self) -> str:
        """The decimal mark that most cells prove, as 1,5 and 1.234,5 do, and 1,234 does not."""
        marked = self._counts * matching(self._digits, "[.,]")
        point, comma = (marked[self._fits[m] & ~self._fits[OTHER_MARK[m]]].sum() for m in ".,")
        return "," if comma > point else "." if point else ""

    def first_with(self, mark: str) -> int | None:
        """The first number that has this mark among its digits."""
        found = matching(self._digits, f"[{mark}]") & (self._fits["."] | self._fits[","])
        return int(found.argmax()) if self._counts[found].any() else None

    @cached_property
    def unit(self) -> str:
        """The commonest sign or word beside the numbers, if it stands for the whole column."""
        if self._is_plain:
            return ""
        bare = among(self._units, [""])
        dressed = self._counts * (matching(self._units, ".") & (self._fits["."] | self._fits[","]))
        if not dressed.any():
            return ""
        units = self._units.dictionary_encode(null_encoding="encode")
        unit: str = units.dictionary[np.bincount(to_numpy(units.indices), dressed).argmax()].as_py()
        n_bare = self._counts[bare & matching(self._digits, "[1-9]")].sum()
        return unit if not re.search(r"\w", unit) or n_bare <= _BARE_SHARE * dressed.sum() else ""

    def values(self, decimal: str, unit: str) -> Floats:
        """NaN for a text that is no number in this spelling. The unit may be left off."""
        if self._is_plain and decimal == ".":
            return floats(self._texts, self._plain)
        parts = self._parts
        signs = joined(parts["outer"], parts["inner"], parts["last"])
        negative = among(signs, ["-", "\u2212", "()"])
        valid = (negative | among(signs, ["", "+"])) & among(self._units, ["", unit])
        valid &= matching(parts["digits"], _pattern(decimal))
        digits = pc.replace_substring_regex(parts["digits"], rf"[^\d{decimal}]", "")
        values = floats(joined(pc.replace_substring(digits, ",", "."), parts["exponent"]), valid)
        return np.where(negative, -values, values)
