"""Numbers as people write them: 1234.5, 1.234,5, ($1,234.50), 12 %, 3.5 kg, 1.5M or 2h 50m."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from widemargin.data import arrow
from widemargin.data.arrow import Array, Floats, Mask, among, floats, groups, joined, matching
from widemargin.data.words import NUMBER

OTHER_MARK = {".": ",", ",": "."}

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|AUD|BRL|CAD|CHF|CNY|DKK|EUR|GBP|INR|JPY|NOK|SEK|USD|(?:Rs|kr)\.?"
_LETTER = r"[A-Za-z$\x{80}-\x{10FFFF}]"
"""Or a sign such as ° or €. The exact class of letters takes 20 ms to compile."""
_AMOUNT = (
    rf"^(?P<outer>[-+\x{{2212}}(]?) ?(?P<prefix>{_CURRENCY}|) ?(?P<inner>[-+\x{{2212}}(]?)"
    r"(?P<digits>[.,]?\d(?:[\d., '\x{2019}]*\d)?\.?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    rf" ?(?P<suffix>%|sq\.? ?(?:ft|m)\.?|{_LETTER}(?:{_LETTER}|/){{0,7}}[23]?|)(?P<last>[-)]?)$"
)
_RESPELLINGS = {
    rf"^({_CURRENCY}) *[-\x{{2013}}]$": r"\1 0",  # The accounting dash
    rf"^[-\x{{2013}}] *({_CURRENCY})$": r"0 \1",
    r"(\d)[.,][-\x{2013}]+($| )": r"\1\2",  # 12,- has no cents
    r"^\x{2013}": "-",
}
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "m": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}

_PART = r"\d+(?:\.\d+)?"
_DURATIONS = (
    rf"^(?P<sign>-?)P?(?:(?P<d>{_PART}) ?(?:D|d|days?),? ?)?T?"
    rf"(?:(?P<h>{_PART}) ?(?:H|h|hrs?|hours?),? ?)?(?:(?P<m>{_PART}) ?(?:M|m|mins?|minutes?),? ?)?"
    rf"(?:(?P<s>{_PART}) ?(?:S|s|secs?|seconds?))?$",
    r"^(?:(?P<d>-?\d+) days?,? \+?)?"
    r"(?P<sign>-?)(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>[0-5]\d(?:\.\d+)?)$",
)
"""2h 50m or PT2H50M, and 1:02:03 or 46:04. Python writes minus an hour as -1 day, 23:00:00."""
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_SHAPES = {
    ".": r"^(\d*|[1-9]\d{0,2}([, '\x{2019}]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$",
    ",": r"^(\d*|[1-9]\d{0,2}([. '\x{2019}]\d{3})+)(,\d*)?$",
}
"""For each decimal mark: groups of three, or of two as in India, and then the decimals."""
_FEWEST_OTHERS = 10
_BARE_SHARE = 0.05
"""Empirical. With more bare numbers than this, the letters in 1, 1a, 2, 2a are no unit."""


def gap_code(values: NDArray[Any]) -> float | None:
    """An extreme that stands for "not known": -200 or 9999, well away from every other value."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        code = float(str(extreme))  # As it is written, even if it is a float32.
        is_negative = code <= -9 and (code.is_integer() or is_nines(code))
        if not (is_negative or is_nines(code)):
            continue
        others = values[(values != extreme) & ~np.isnan(values)].astype(np.float64)
        if len(others) >= _FEWEST_OTHERS and (spread := np.ptp(others)):
            distance, repeats = np.abs(others - code).min(), np.sum(values == extreme) > 1
            is_far = distance > spread / 2 if repeats else is_nines(code) and distance / 5 > spread
            if is_far or (is_negative and repeats and others.min() >= 0):
                return code
    return None


def is_nines(code: float) -> bool:
    return re.fullmatch(r"-?99+(\.9+)?", f"{code:.15g}") is not None


def is_sure_gap(code: float) -> bool:
    """9999 may be a cap and -200 a loss, but -999 apart from all other values is no measurement."""
    return code < 0 and is_nines(code)


def may_have_gaps(matrix: NDArray[Any]) -> bool:
    """Whether a matrix has NaN, infinity or a code such as -999, and so must be read as a table."""
    low, high = float(str(matrix.min() * 1)), float(matrix.max())
    return not np.isfinite([low, high]).all() or is_sure_gap(low)


def are_codes(values: NDArray[Any], marks: Iterable[object]) -> Mask:
    """Which numbers are among the user's marks for a gap. -999.9 may once have been a float32."""
    codes = [float(mark) for mark in map(str, marks) if NUMBER.fullmatch(mark)]
    with np.errstate(over="ignore"):
        rounded = [np.float32(code) for code in codes if code % 1 or values.dtype == np.float32]
    return np.isin(values, np.array([*codes, *rounded], np.float64))


def _durations(texts: Array) -> Floats:
    """In seconds, or NaN."""
    seconds = np.full(len(texts), np.nan)
    for parts in (groups(texts, pattern) for pattern in _DURATIONS):
        each = np.array([floats(parts[name]) * length for name, length in _SECONDS.items()])
        total = np.where(among(parts["sign"], "-"), -1, 1) * np.nansum(each, axis=0)
        seconds = np.where(np.isnan(each).all(axis=0), seconds, total)
    return seconds


class Numerals:
    """Distinct texts, taken apart as numbers. `counts` says how often each occurs."""

    def __init__(self, texts: Array, counts: NDArray[np.intp]) -> None:
        self._texts, self._counts = texts, counts
        # Most columns that get here are plain numbers and gaps, which need no taking apart.
        self._plain = matching(texts, f"^{NUMBER.pattern}$")
        self._is_plain = not counts[~self._plain].any()
        self._digits = pc.utf8_ltrim(texts, "+-") if self._is_plain else self._parts["digits"]
        # Which texts are numbers under either decimal mark.
        point = self._plain if self._is_plain else matching(self._digits, _SHAPES["."])
        comma = matching(self._digits, _SHAPES[","])
        self._are_numbers, marked = point | comma, counts * matching(self._digits, "[.,]")
        n_points, n_commas = marked[point & ~comma].sum(), marked[comma & ~point].sum()
        self.decimal = "," if n_commas > n_points else "." if n_points else ""
        """The decimal mark that most cells prove, as 1,5 and 1.234,5 do, and 1,234 does not."""

    @cached_property
    def _parts(self) -> dict[str, Array]:
        texts = pc.utf8_normalize(self._texts, "NFKC")
        has_dash = matching(texts, r"-($|\D)|\x{2013}").any()
        parts = groups(arrow.respelt(texts, _RESPELLINGS) if has_dash else texts, _AMOUNT)
        return parts | {"unit": joined(parts["prefix"], parts["suffix"])}

    def first_with(self, mark: str) -> int | None:
        """The first number that has this mark among its digits."""
        found = matching(self._digits, f"[{mark}]") & self._are_numbers
        return int(found.argmax()) if self._counts[found].any() else None

    @cached_property
    def _has_multipliers(self) -> bool:
        """Whether K, M and B multiply. They do not in 300 K, in 2.5 m, or in flat 2B."""
        sure = rf"^\W*({_CURRENCY}).*\d ?([kKmMBT]|[mb]n)\)?$|\d[kK]$|\.\d+([MB]|bn)$"
        suffixes = set() if self._is_plain else {*pc.unique(self._parts["suffix"]).to_pylist()}
        is_series = {"K", "M"} <= suffixes <= {*MULTIPLIERS, "", None}
        return is_series or bool(suffixes & {*MULTIPLIERS} and matching(self._texts, sure).any())

    @cached_property
    def _are_elapsed(self) -> bool:
        """Whether the cells are lengths of time, in several units or past a clock's range."""
        if not matching(self._texts, r"^-?(PT?)?\d[\d.]*( ?[dDhHms]|[MS]$|:[\d:.]+$)").any():
            return False
        found = ~np.isnan(_durations(self._texts)) & (self._counts > 0)
        if not matching(self._texts, r"^\d+:")[found].all():
            in_one_unit = among(self._parts["unit"], ["", self._commonest("unit")])
            return bool((found & ~in_one_unit).any()) and not self._has_multipliers
        leads = floats(groups(self._texts, r"^(?P<lead>\d+):")["lead"])
        has_hours = matching(self._texts, ":.*:")
        long, short = leads[found & has_hours], leads[found & ~has_hours]
        are_minutes = len(long) and len(short) and np.median(short) > long.max()
        has_tenths = matching(self._texts, r"^\d+:\d\d\.\d+$").any()
        return bool((leads[found] > 24).any() or are_minutes or has_tenths)

    def _commonest(self, part: str) -> str:
        dressed = self._counts * (matching(self._parts[part], ".") & self._are_numbers)
        levels = self._parts[part].dictionary_encode(null_encoding="encode")
        counts = np.bincount(arrow.to_numpy(levels.indices), dressed)
        return str(levels.dictionary[counts.argmax()]) if dressed.any() else ""

    @cached_property
    def unit(self) -> str:
        """The commonest sign or word beside the numbers, if it stands for the whole column."""
        if self._is_plain:
            return ""
        if self._has_multipliers:
            return self._commonest("prefix")
        if self._are_elapsed:
            return "s"
        unit, units = self._commonest("unit"), self._parts["unit"]
        n_bare = self._counts[among(units, [""]) & matching(self._digits, "[1-9]")].sum()
        n_dressed = self._counts[matching(units, ".")].sum()
        return unit if not re.search(r"\w", unit) or n_bare <= _BARE_SHARE * n_dressed else ""

    @cached_property
    def values(self) -> Floats:
        """In their own spelling."""
        return self.parsed(self.decimal or ".", self.unit)

    def parsed(self, decimal: str, unit: str, *, multiply: bool = False) -> Floats:
        """NaN for a text that is no number in this spelling. The unit may be left off.

        With `multiply`, even a lone 2M is two million.
        """
        if self._is_plain and decimal == ".":
            return floats(self._texts, self._plain)
        parts = self._parts
        signs = joined(parts["outer"], parts["inner"], parts["last"])
        negative = among(signs, ["-", "\u2212", "()"])
        valid = (negative | among(signs, ["", "+"])) & matching(parts["digits"], _SHAPES[decimal])
        digits = pc.replace_substring_regex(parts["digits"], rf"[^\d{decimal}]", "")
        values = floats(joined(pc.replace_substring(digits, ",", "."), parts["exponent"]), valid)

        stem = unit.removesuffix("s")  # 1 year and 2 years, but not 1 m and 2 ms
        units = ["", unit, *(stem, f"{stem}s") * (len(stem) > 1)]
        factors = np.where(among(parts["unit"], units), 1.0, np.nan)
        if (others := np.isnan(factors) & (self._counts > 0)).any():
            length = _durations(one := arrow.strings([f"1{unit}"]))[0]
            if not np.isnan(length) and unit != "M":
                values[others], factors[others] = _durations(self._texts)[others] / length, 1
                negative &= ~others
            elif (multiply or self._has_multipliers) and matching(one, f"^1({_CURRENCY}|)$")[0]:
                for suffix, factor in MULTIPLIERS.items():
                    factors[others & among(parts["unit"], [suffix, unit + suffix])] = factor
        return np.where(negative, -values, values) * factors
