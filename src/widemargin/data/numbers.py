"""Numbers as people write them: 1234.5, 1.234,5, ($1,234.50), 12 %, 3.5 kg, 1.5M or 2h 50m."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.data.words import NUMBER, Floats, Mask, as_lines, factorised, matching, respelt

OTHER_MARK = {".": ",", ",": "."}
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "m": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}

_SIGNS = r"[$\xa2-\xa5\u058f\u060b\u09f2\u09f3\u0af1\u0bf9\u0e3f\u17db\u20a0-\u20cf]"
_CURRENCY = rf"[A-Z]{{0,2}}{_SIGNS}|USD|EUR|GBP|CHF|JPY|INR|Rs\.?"
_LETTER = r"(?:[A-Za-z$]|[^\0-\x7f])"
"""Or a sign such as ° or €."""
_AMOUNT = (
    rf"(?a)(?P<outer>[-+\u2212(]?) ?(?P<prefix>{_CURRENCY}|) ?(?P<inner>[-+\u2212(]?)"
    r"(?P<number>(?P<digits>[.,]?\d(?:[\d., '\u2019]*\d)?\.?)(?:[eE][-+]?\d+)?)"
    rf" ?(?P<suffix>%|{_LETTER}(?:{_LETTER}|/){{0,7}}[23]?|)(?P<last>[-)]?)"
)
_DASHES = {
    rf"^({_CURRENCY}) *[-\u2013]$": r"\1 0",  # The accounting dash
    rf"^[-\u2013] *({_CURRENCY})$": r"0 \1",
    r"(\d)[.,][-\u2013]+($| )": r"\1\2",  # 12,- has no cents
    r"^\u2013": "-",
}
_DIGITS = {
    ".": r"(\d*|[1-9]\d{0,2}([, '\u2019]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?",
    ",": r"(\d*|[1-9]\d{0,2}([. '\u2019]\d{3})+)(,\d*)?",
}
"""For each decimal mark: groups of three, or of two as in India, and then the decimals."""
_POWERS = {r"2(?<=[^\0-@]2)(?=[-)]?$)": "²", r"3(?<=[^\0-@]3)(?=[-)]?$)": "³"}
_AS_SHAPE = bytes.maketrans(b"23456789", b"11111111")
"""A shape has 1 for every digit but 0. The power in a unit such as m2 is raised, and so stays."""

_PART = r"\d+(?:\.\d+)?"
_DURATIONS = (
    rf"(-?)P?(?:({_PART}) ?(?:D|d|days?),? ?)?T?(?:({_PART}) ?(?:H|h|hrs?|hours?),? ?)?"
    rf"(?:({_PART}) ?(?:M|m|mins?|minutes?),? ?)?(?:({_PART}) ?(?:S|s|secs?|seconds?))?",
    r"(-?)(?:(\d+) days?,? )?(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)",
)
"""The sign, days, hours, minutes and seconds of 2h 50m or PT2H50M, and of 1:02:03 or 46:04."""
_FEWEST_OTHERS = 10
_BARE_SHARE = 0.05
"""Empirical. With more bare numbers than this, the letters in 1, 1a, 2, 2a are no unit."""


class Amount(NamedTuple):
    """The parts of a text that has the form of a number."""

    sign: float = np.nan
    prefix: str = ""
    suffix: str = ""
    digits: str = ""
    decimals: str = ""
    """The decimal marks under which the digits are a number."""
    place: slice = slice(0)
    """That of the digits and their exponent."""

    @classmethod
    def of(cls, text: str) -> "Amount":
        if not (found := re.fullmatch(_AMOUNT, text.replace("²", "2").replace("³", "3"))):
            return cls()
        signs, digits = "".join(found.group("outer", "inner", "last")), found["digits"]
        sign = -1 if signs in ("-", "\u2212", "()") else 1 if signs in ("", "+") else np.nan
        marks = "".join(mark for mark, form in _DIGITS.items() if re.fullmatch(form, digits))
        place = slice(*found.span("number"))
        return cls(sign, found["prefix"], found["suffix"], digits, marks, place)

    @property
    def unit(self) -> str:
        return self.prefix + self.suffix


class Numerals:
    """Distinct texts, taken apart as numbers. `counts` says how often each occurs.

    Only their shapes are taken apart, such as $1,101.10 for $4,205.30, since those are few.
    """

    def __init__(self, texts: list[str], counts: NDArray[np.intp]) -> None:
        if "\u2013" in (lines := as_lines(texts)) or re.search(r"-(?!\d)", lines):
            lines = respelt(lines, _DASHES)
        shapes = respelt(lines, _POWERS).encode().translate(_AS_SHAPE).decode()
        self._texts = lines.split("\n")[: len(texts)]
        self._shapes, self._codes = factorised(shapes.split("\n")[: len(texts)])
        self._amounts = list(map(Amount.of, self._shapes))
        self._tally = list(zip(self._amounts, np.bincount(self._codes, counts), strict=True))
        proofs = [(it.decimals, n) for it, n in self._tally if {*it.digits} & {*".,"}]
        n_points, n_commas = (sum(n for marks, n in proofs if marks == mark) for mark in ".,")
        self.decimal = "," if n_commas > n_points else "." if n_points else ""
        """The decimal mark that most cells prove, as 1,5 and 1.234,5 do, and 1,234 does not."""

    def with_mark(self, mark: str) -> Mask:
        """Which texts are numbers that have this mark among their digits."""
        have_it = [mark in amount.digits and bool(amount.decimals) for amount in self._amounts]
        return np.array(have_it, bool)[self._codes]

    @cached_property
    def unit(self) -> str:
        """The commonest sign or word beside the numbers, if it stands for the whole column."""
        if self._has_multipliers:
            return self._commonest("prefix")
        if self._are_elapsed:
            return "s"
        unit = self._commonest("unit")
        n_bare = sum(n for it, n in self._tally if it.digits.strip("0.,") and not it.unit)
        n_dressed = sum(n for it, n in self._tally if it.unit)
        return unit if not re.search(r"\w", unit) or n_bare <= _BARE_SHARE * n_dressed else ""

    @cached_property
    def values(self) -> Floats:
        """In their own spelling."""
        return self.parsed(self.decimal or ".", self.unit)

    def parsed(self, decimal: str, unit: str, *, multiply: bool = False) -> Floats:
        """NaN for a text that is no number in this spelling. The unit may be left off.

        With `multiply`, even a lone 2M is two million.
        """
        factors, amounts = {"": 1.0, unit: 1.0}, self._amounts
        if (multiply or self._has_multipliers) and Amount.of(f"{unit}1").prefix == unit:
            factors = MULTIPLIERS | {unit + m: n for m, n in MULTIPLIERS.items()} | factors
        places = np.array([it.place if decimal in it.decimals else slice(0) for it in amounts])
        digits = "\n".join(map(getitem, self._texts, places[self._codes]))
        plain = digits.translate(str.maketrans(decimal, ".", OTHER_MARK[decimal] + " '\u2019"))
        scales = np.array([it.sign * factors.get(it.unit, np.nan) for it in amounts])
        values: Floats = scales[self._codes] * [float(n or "nan") for n in plain.split("\n")]
        if unit != "M" and (length := _duration(f"1{unit}")) > 0:
            for at in np.flatnonzero(np.isnan(values)):
                values[at] = _duration(self._texts[at]) / length
        return values

    def _commonest(self, part: str) -> str:
        found = Counter[str]()
        for amount, count in self._tally:
            if amount.decimals and (text := getattr(amount, part)):
                found[text] += count
        return max(found, key=found.__getitem__, default="")

    @cached_property
    def _has_multipliers(self) -> bool:
        """Whether K, M and B multiply. They do not in 300 K, in 2.5 m, or in flat 2B."""
        sure = rf"^\W*({_CURRENCY}).*\d ?([kKmMBT]|[mb]n)\)?$|\d[kK]$|\.\d+([MB]|bn)$"
        suffixes = {amount.suffix for amount in self._amounts}
        is_series = {"K", "M"} <= suffixes <= {*MULTIPLIERS, ""}
        return is_series or bool(suffixes & {*MULTIPLIERS} and matching(self._shapes, sure).any())

    @cached_property
    def _are_elapsed(self) -> bool:
        """Whether the cells are lengths of time, in several units or past a clock's range."""
        if not matching(self._shapes, r"^-?(PT?)?\d[\d.]*( ?[dDhHms]|[MS]$|:[\d:.]+$)").any():
            return False
        found = [text for text in self._texts if not np.isnan(_duration(text))]
        if not matching(found, r"^\d+:").all():
            units = ("", self._commonest("unit"))
            return any(not it.digits or it.unit not in units for it in map(Amount.of, found))
        leads = np.array([float(text.partition(":")[0]) for text in found])
        has_hours = matching(found, ":.*:")
        long, short = leads[has_hours], leads[~has_hours]
        are_minutes = len(long) and len(short) and np.median(short) > long.max()
        has_tenths = matching(self._shapes, r"^\d+:\d\d\.\d+$").any()
        return bool((leads > 24).any() or are_minutes or has_tenths)


def _duration(text: str) -> float:
    """In seconds, or NaN."""
    found = re.fullmatch(_DURATIONS[":" in text], text, re.ASCII)
    if not (found and any(parts := found.groups()[1:])):
        return np.nan
    days, hours, minutes, seconds = (float(part or 0) for part in parts)
    seconds += 86_400 * days + 3600 * hours + 60 * minutes
    return -seconds if found[1] else seconds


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


def are_codes(values: NDArray[Any], marks: Iterable[object]) -> Mask:
    """Which numbers are among the user's marks for a gap."""
    codes = np.array([*gap_numbers(tuple(map(str, marks)))])
    with np.errstate(over="ignore"):
        return np.isin(values, codes.astype(np.float32) if values.dtype == np.float32 else codes)


@lru_cache
def gap_numbers(marks: tuple[str, ...]) -> set[float]:
    """Those of some marks that are numbers. -999.9 may once have been a float32."""
    codes = {float(mark) for mark in marks if NUMBER.fullmatch(mark)}
    return codes | {float(np.float32(code)) for code in codes if code % 1 > 0}
