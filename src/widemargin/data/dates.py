# mypy: disable-error-code="import-untyped"
"""Dates and times as people write them: 2024-03-01T18:30Z, 1.3.24, Mar 1, 2024 or 6:30 pm."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from widemargin.data.arrow import (
    Array,
    Floats,
    Mask,
    among,
    floats,
    groups,
    matching,
    strings,
    to_arrow,
    to_numpy,
)

ORDERS = ("dmy", "mdy", "ymd")
"""The first is taken where nothing tells them apart."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY = (
    rf"{_WEEKDAY}(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[-/. ]) ?(?P<b>\d\d?|{_MONTH})"
    r"(?:(?:st|nd|rd|th)?[-/., ] ?(?P<c>\d{4}|\d\d?))?"
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?P<colon>[:.])(?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?"
    r"(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>[01]\d|2[0-3]):?(?P<minutes>[0-5]\d)?)?)"
)
_WHOLE_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DATE_WORD = r" ?[年月日년월일\x{1100}-\x{11ff}]+ ?"
"""Year, month or day. Older Arrow's NFKC leaves a Korean syllable as its letters."""
_RESPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)$": r"\1-\2-\3",
    rf"^(\d{{4}}){_DATE_WORD}(\d\d?){_DATE_WORD}(\d\d?){_DATE_WORD}": r"\1-\2-\3 ",
    rf"^({_WHOLE_MONTH})[-,. ] ?(\d{{4}})$": r"1 \1 \2",
    # As C's ctime and web servers' logs write them.
    r"^([a-z]{3} [a-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d.*) (\d{4})$": r"\1 \2 \4 \3",
    r"^(\d\d/[a-z]{3}/\d{4}):": r"\1 ",
    # A name such as CST or IST stands for several zones, so the time stays as it is written.
    r"(:\d\d(?: ?[ap]m)?) (?:[a-z]{1,2}[sd]t|[cew]et)$": r"\1",
}
"""From rarer spellings to those of `_DAY` and `_CLOCK`."""
_PIVOT = 69
"""Years of two digits run from 1969 to 2068, as in POSIX."""
_ZONE_SAMPLE = 500

_NUMBER = r"^\d+([.,]\d+)?(e\+?\d+)?$"
_COMPACT_TIME = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d)?$"
"""Several such as 2024030118 are hours in 2024, and not seconds in 2034."""


class Count(NamedTuple):
    """A way to write a time as one number. It is known by its size."""

    least: float
    most: float
    seconds: float
    at_1970: float = 0


SPREADSHEET_DAYS = Count(10_000, 80_000, 86_400, 25_569)
_COUNTS = (SPREADSHEET_DAYS, Count(1e8, 1e10, 1), Count(1e11, 1e13, 1e-3))


class Dates:
    """Distinct texts, taken apart as dates. `counts` says how often each occurs."""

    def __init__(self, texts: Array, counts: NDArray[np.intp]) -> None:
        self._texts, self._counts = texts, counts
        self._seconds: dict[str, Floats] = {}

    @cached_property
    def orders(self) -> tuple[str, ...]:
        """Those under which most cells are dates. It is empty if the order makes no difference."""
        found = {order: self.seconds(order) for order in (*ORDERS, "hms")}
        if all(np.array_equal(each, found["dmy"], equal_nan=True) for each in found.values()):
            return ()
        valid = {order: self._counts[~np.isnan(each)].sum() for order, each in found.items()}
        best = [order for order, count in valid.items() if count == max(valid.values())]
        # Nobody writes the month first between dots, and few put a short year first.
        if matching(self._texts, r"^\d\d?\.").any():
            return (best[0],)
        if np.array_equal(found["dmy"], found["mdy"], equal_nan=True) and "dmy" in best:
            return ()
        return tuple(order for order in best if order in ORDERS[:2]) or (best[0],)

    def seconds(self, order: str) -> Floats:
        """Since 1970 in UTC, or since midnight for a bare time. NaN for a text that is no date."""
        if count := self.count:
            return np.round((self._plain_numbers - count.at_1970) * count.seconds)
        if self._iso is not None:
            return self._iso
        if order not in self._seconds:
            seconds = 86_400 * self._days(order) + self._clock
            if order == "hms":
                dotted = groups(
                    self._texts, r"^(?P<h>[01]?\d|2[0-4])\.(?P<m>[0-5]\d)\.(?P<s>\d\d)$"
                )
                times = 3600 * _whole(dotted["h"]) + 60 * _whole(dotted["m"]) + _whole(dotted["s"])
                seconds = np.where(np.isnan(times), seconds, times)
            self._seconds[order] = seconds
        return self._seconds[order]

    @cached_property
    def count(self) -> Count | None:
        """If all cells are a spreadsheet's days, or Unix seconds or milliseconds."""
        if not self._first_matches(_NUMBER):
            return None
        filled = self._counts > 0
        numbers = self._plain_numbers[filled]
        fitting = (c for c in _COUNTS if c.least <= numbers.min() and numbers.max() < c.most)
        are_compact = len(numbers) > 2 and matching(self._texts, _COMPACT_TIME)[filled].all()
        return None if are_compact else next(fitting, None)

    @cached_property
    def _plain_numbers(self) -> Floats:
        is_number = matching(self._texts, _NUMBER)
        return floats(pc.replace_substring(self._texts, ",", "."), is_number)

    @cached_property
    def lack_zones(self) -> Mask:
        """Which texts name no zone, and so were read as UTC."""
        if self.count:
            return np.full(len(self._texts), self.count is SPREADSHEET_DAYS)
        if self._iso is None:
            return np.isnan(self._offsets)
        # Arrow has read them only if they all name one, or none does.
        return np.full(len(self._texts), not self._first_matches(r"[T ]\d.*[-+Z]"))

    @cached_property
    def utc_offset(self) -> int | None:
        """The commonest, in minutes. None if it is commonest to name no zone."""
        if self._iso is not None and self.lack_zones.all():
            return None
        filled = np.flatnonzero(self._counts)
        places = filled[:: 1 + len(filled) // _ZONE_SAMPLE]
        sample = Dates(self._texts.take(to_arrow(places)), self._counts[places])
        offsets, counts = np.unique(sample._offsets, return_counts=True)
        commonest = offsets[counts.argmax()] if len(offsets) else np.nan
        return None if np.isnan(commonest) else int(commonest)

    def _first_matches(self, pattern: str) -> bool:
        first = np.flatnonzero(self._counts)[:1]
        return bool(matching(self._texts.take(to_arrow(first)), pattern).any())

    @cached_property
    def _iso(self) -> Floats | None:
        """Arrow reads ISO 8601 many times faster than a regular expression takes it apart."""
        filled, seconds = self._counts > 0, np.full(len(self._texts), np.nan)
        texts = self._texts.filter(to_arrow(filled))
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                texts[:1].cast(kind := pa.timestamp("us", zone))  # A cast is slow to fail.
                seconds[filled] = to_numpy(texts.cast(kind).cast(pa.int64())) // 10**6
                return seconds
        return None

    @cached_property
    def _parts(self) -> dict[str, Array]:
        texts = pc.utf8_lower(pc.utf8_normalize(self._texts, "NFKC"))
        for pattern, replacement in _RESPELLINGS.items():
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        return groups(texts, f"^(?:{_DAY}(?:t|,? |$))?(?:{_CLOCK})?$")

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        """The three parts of each day, and the first two as months' names."""
        parts = self._parts
        named = {f"named_{name}": _month(parts[name]) for name in "ab"}
        return {name: _whole(parts[name]) for name in "abc"} | named

    def _days(self, order: str) -> Floats:
        parts, (a, b, c, named_a, named_b) = self._parts, self._numbers.values()
        # A long year in front, or a month's name, settles the order of its own cell.
        year_first = (a >= 1000) | ((order == "ymd") & (c < 100))
        month_first = ~year_first & ((named_a > 0) | ((order == "mdy") & np.isnan(named_b)))
        is_month = (a >= 1000) & np.isnan(c) & among(parts["mark"], "-/")
        year = np.where(year_first, a, np.where(matching(parts["c"], ".."), c, np.nan))
        year += np.where(year < _PIVOT, 2000, np.where(year < 100, 1900, 0))
        month = np.where(month_first, np.fmax(a, named_a), np.fmax(b, named_b))
        day = np.where(is_month, 1, np.where(year_first, c, np.where(month_first, b, a)))

        months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64).astype("M8[M]")
        following = months + np.timedelta64(1, "M")
        start, end = (each.astype("M8[D]").astype(np.int64) for each in (months, following))
        valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        is_time = among(parts["a"], [""]) & among(parts["colon"], ":")
        return np.where(valid, start + day - 1, np.where(is_time, 0, np.nan))

    @cached_property
    def _clock(self) -> Floats:
        parts = self._parts
        hour, minute, second = (
            np.nan_to_num(_whole(parts[name])) for name in ("hour", "minute", "second")
        )
        afternoon = among(parts["half"], ["pm"])
        hour = np.where(afternoon | among(parts["half"], ["am"]), hour % 12 + 12 * afternoon, hour)
        seconds = 60 * (60 * hour + minute - np.nan_to_num(self._offsets)) + second
        return np.where((hour <= 24) | among(parts["a"], [""]), seconds, np.nan)

    @cached_property
    def _offsets(self) -> Floats:
        """Each zone in minutes east of Greenwich, or NaN."""
        parts = self._parts
        hours, minutes = (np.nan_to_num(_whole(parts[name])) for name in ("hours", "minutes"))
        offsets = np.where(among(parts["sign"], "-"), -1, 1) * (60 * hours + minutes)
        return np.where(matching(parts["zone"], "."), offsets, np.nan)


def _whole(texts: Array) -> Floats:
    return floats(texts, matching(texts, r"^\d"))


def _month(texts: Array) -> Floats:
    places = pc.index_in(pc.utf8_slice_codeunits(texts, 0, 3), strings(_MONTHS))
    return to_numpy(places).astype(np.float64) + 1
