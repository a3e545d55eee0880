"""Dates and times as people write them: 2024-03-01T18:30Z, 1.3.24, Mar 1, 2024 or 6:30 pm."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from widemargin.data import arrow
from widemargin.data.arrow import Array, Floats, Mask, among, floats, groups, matching, to_numpy

ORDERS = ("dmy", "mdy", "ymd")
FIRST_YEAR = 1969
"""Of the century in which POSIX puts years of two digits."""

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
    # Without separators: 20240301, 20240301T183000, 20240301:1830 and 01MAR2024
    r"^(\d{8})[t:_ -]?(\d\d)(\d\d)(\d\d)(z|[-+]\d{4})?$": r"\1 \2:\3:\4\5",
    r"^(\d{8})[t:_ -]?(\d\d)(\d\d)(z|[-+]\d{4})?$": r"\1 \2:\3\4",
    r"^(\d{4})(\d\d)(\d\d)($|[t ]\d\d?:)": r"\1-\2-\3\4",
    rf"^(\d\d?)({_WHOLE_MONTH})(\d\d|\d{{4}})($|[: ])": r"\1-\2-\3\4",
    # Months and quarters: March 2024, Mar-24, 2024 Mar, 03/2024, 2024M03, 2024Q1 and Q1 2024
    rf"^({_WHOLE_MONTH})(?:[-,./ ] ?(\d{{4}})|(?:-| ?')(\d\d))$": r"1 \1 \2\3",
    rf"^(\d{{4}}) ({_WHOLE_MONTH})$": r"\1-\2",
    r"^(\d\d?)[-/]((?:19|20)\d\d)$": r"\2-\1",
    r"^((?:19|20)\d\d)-?m(\d\d)$": r"\1-\2",
    **{
        rf"^(?:(\d{{4}})[- ]?q{quarter}|q{quarter}[-/ ]?(\d{{4}}))$": rf"\1\2-{3 * quarter - 2}"
        for quarter in (1, 2, 3, 4)
    },
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": r"\1",  # A week, as pandas writes it
    rf"^(\d{{4}}){_DATE_WORD}(\d\d?){_DATE_WORD}(\d\d?){_DATE_WORD}": r"\1-\2-\3 ",
    rf"^(\d{{4}}){_DATE_WORD}(\d\d?){_DATE_WORD}$": r"\1-\2",
    # As C's ctime, SAS and web servers' logs write them
    r"^([a-z]{3} [a-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d.*) (\d{4})$": r"\1 \2 \4 \3",
    r"^(\d\d?[-/ ][a-z]{3}[-/ ]\d+):": r"\1 ",
    r"(\d)(?:st|nd|rd|th)\b(?: of)?": r"\1",
    r"(\d) at (\d)": r"\1 \2",
    r"([ap])\. ?m\.": r"\1m",
    r"(^| )(\d\d?) ?([ap]m)\b": r"\1\2:00 \3",
    r"(\d) \([a-z ]+\)$": r"\1",  # JavaScript adds the zone's name to its offset.
    r"(gmt|utc)([-+])(\d(?::\d\d)?)$": r"\1\20\3",
    # A name such as CST or IST stands for several zones, so the time stays as it is written.
    r"(:\d\d(?: ?[ap]m)?) (?:[a-z]{1,2}[sd]t|[cew]et)$": r"\1",
}
"""From rarer spellings to those of `_DAY` and `_CLOCK`."""
_WORD = r"[a-z\x{e0}-\x{52f}]{3,}"
_NAMED_DAY = rf"^(?:{_WORD}\S* )?(\d\d?)(?:\.|er)?[-/ ]*(?:de )?({{}})\.?[-/ ]+(?:de )?(\d\d+)"
_NAMED_MONTH = r"^({})\.?(?:(?: de)? (\d{4})|-(\d\d|\d{4}))$"
_LANGUAGES = "de fr es pt it nl ru pl tr sv da nb fi cs ro uk el id"
_MOST_WORDS = 40
_ZONE_SAMPLE = 500

_NUMBER = r"^\d+([.,]\d+)?(e\+?\d+)?$"
_COMPACT_TIME = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d)?$"
"""Several such as 2024030118 are hours in 2024, and not seconds in 2034."""
_COUNTS = {
    "spreadsheet": (10_000, 80_000, 86_400, 25_569),
    "Unix": (1e8, 1e10, 1, 0),
    "JavaScript": (1e11, 1e13, 1e-3, 0),
}
"""Times as one number, known by its size: the least, the most, its unit in seconds, and 1970."""


class Dates:
    """Distinct texts, taken apart as dates. `counts` says how often each occurs."""

    def __init__(self, texts: Array, counts: NDArray[np.intp]) -> None:
        self._texts, self._counts = texts, counts
        self._filled = texts.filter(arrow.to_arrow(counts > 0))
        self._parsed: dict[tuple[str, int], Floats] = {}

    @cached_property
    def orders(self) -> tuple[str, ...]:
        """Those under which most cells are dates. It is empty if the order makes no difference."""
        found = {order: self.seconds(order) for order in (*ORDERS, "hms")}
        if all(np.array_equal(each, found["dmy"], equal_nan=True) for each in found.values()):
            return ()
        valid = {order: self._counts[~np.isnan(each)].sum() for order, each in found.items()}
        best = [order for order, count in valid.items() if count == max(valid.values())]
        is_dotted = matching(self._texts, r"^\d\d?\.").any()
        if np.array_equal(found["dmy"], found["mdy"], equal_nan=True) and "dmy" in best:
            return ("dmy",) if is_dotted else ()
        # Nobody writes the month first between dots, and few put a short year first.
        return tuple(each for each in best if each in ORDERS[:2] and not is_dotted) or (best[0],)

    def allows(self, order: str) -> bool:
        return not np.isnan(self.seconds(order)[self._counts > 0]).any()

    def likely_order(self) -> str:
        """The one of `orders` that a column shows, if only by which of its parts vary. Or ""."""
        a, b, c = (len(np.unique(part[~np.isnan(part)])) for part in self._numbers[:3])
        if c > 2 * a + 12 and self.allows("ymd"):  # Days take more values than years do.
            return "ymd"
        if len(self.orders) == 1 or a == b == 1:  # With one day of the year, it hardly matters.
            return self.orders[0]
        # Monthly figures keep their day. Nobody takes the first days of one month, year after year.
        return "" if c == 1 or min(a, b) > 1 else "dmy" if a == 1 else "mdy"

    def first_year(self, order: str, *, are_past: bool) -> int:
        """Of the century that keeps years of two digits together, and near the present."""
        years = np.empty(0) if self._iso is not None or self.count else self._years(order)[1]
        if not len(years := np.unique(years[years < 100])):
            return FIRST_YEAR
        if are_past:
            return date.today().year - 99
        gaps = np.diff(years, append=years[0] + 100)
        # They start after their widest gap. With no clear gap, POSIX's century is as good as any.
        middle = years[gaps.argmax()] - (100 - gaps.max()) / 2
        return int((middle - 1945) % 100) + 1945 - 49 if gaps.max() > 10 else FIRST_YEAR

    def seconds(self, order: str = "dmy", first_year: int = FIRST_YEAR) -> Floats:
        """Since 1970 in UTC, or since midnight for a bare time. NaN for a text that is no date."""
        if self.count:
            _, _, unit, at_1970 = _COUNTS[self.count]
            return np.round((self._plain_numbers - at_1970) * unit)
        if self._iso is None and (order, first_year) not in self._parsed:
            self._parsed[order, first_year] = self._parse(order, first_year)
        return self._parsed[order, first_year] if self._iso is None else self._iso

    @cached_property
    def count(self) -> str | None:
        """The one of `_COUNTS` in which all cells are written."""
        if not matching(self._filled[:1], _NUMBER).any():
            return None
        low, high = np.sort(self._plain_numbers[self._counts > 0])[[0, -1]]
        fitting = (key for key, (least, most, *_) in _COUNTS.items() if least <= low <= high < most)
        are_compact = len(self._filled) > 2 and matching(self._filled, _COMPACT_TIME).all()
        return None if are_compact else next(fitting, None)

    @cached_property
    def _plain_numbers(self) -> Floats:
        return floats(pc.replace_substring(self._texts, ",", "."), matching(self._texts, _NUMBER))

    @cached_property
    def lack_zones(self) -> Mask:
        """Which texts name no zone, and so were read as UTC."""
        if self.count:
            return np.full(len(self._texts), self.count == "spreadsheet")
        if self._iso is None:
            return np.isnan(self.offsets)
        # Arrow has read them only if they all name one, or none does.
        return np.full(len(self._texts), not matching(self._filled[:1], r"[T ]\d.*[-+Z]").any())

    @cached_property
    def utc_offset(self) -> int | None:
        """The commonest, in minutes. None if it is commonest to name no zone."""
        if self._iso is not None and self.lack_zones.all():
            return None
        places = np.arange(0, len(self._filled), 1 + len(self._filled) // _ZONE_SAMPLE)
        sample = Dates(self._filled.take(arrow.to_arrow(places)), np.ones_like(places))
        offsets, counts = np.unique(sample.offsets, return_counts=True)
        commonest = offsets[counts.argmax()] if len(offsets) else np.nan
        return None if np.isnan(commonest) else int(commonest)

    @cached_property
    def _iso(self) -> Floats | None:
        """Arrow reads ISO 8601 many times faster than a regular expression takes it apart."""
        texts, seconds = self._filled, np.full(len(self._texts), np.nan)
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                texts[:1].cast(kind := pa.timestamp("us", zone))  # A cast is slow to fail.
                seconds[self._counts > 0] = to_numpy(texts.cast(kind).cast(pa.int64())) // 10**6
                return seconds
        return None

    @cached_property
    def _parts(self) -> dict[str, Array]:
        texts = pc.utf8_lower(pc.utf8_normalize(self._texts, "NFKC"))
        parts = groups(texts, pattern := f"^(?:{_DAY}(?:t|,? |$))?(?:{_CLOCK})?$")
        if (matching(parts["c"], ".") & ~matching(texts, _WORD))[self._counts > 0].all():
            return parts
        return groups(arrow.respelt(_in_english(texts), _RESPELLINGS), pattern)

    @cached_property
    def _numbers(self) -> list[Floats]:
        """The three parts of each day, and the first two as months' names."""
        names = (pc.utf8_slice_codeunits(self._parts[name], 0, 3) for name in "ab")
        months = (to_numpy(pc.index_in(each, arrow.strings(_MONTHS))) + 1.0 for each in names)
        return [*(floats(self._parts[name]) for name in "abc"), *months]

    def _years(self, order: str) -> tuple[Mask, Floats]:
        """Which come first, and their numbers."""
        a, _, c, _, _ = self._numbers
        are_first = (a >= 1000) | ((order == "ymd") & (c < 100))
        last = np.where(matching(self._parts["c"], ".."), c, np.nan)
        return are_first, np.where(are_first, a, last)

    def _parse(self, order: str, first_year: int) -> Floats:
        parts, (a, b, c, named_a, named_b) = self._parts, self._numbers
        # A long year in front, or a month's name, settles the order of its own cell.
        year_first, year = self._years(order)
        month_first = ~year_first & ((named_a > 0) | ((order == "mdy") & np.isnan(named_b)))
        is_month = (a >= 1000) & np.isnan(c) & among(parts["mark"], "-/")
        year = np.where(year < 100, first_year + (year - first_year) % 100, year)
        month = np.where(month_first, np.fmax(a, named_a), np.fmax(b, named_b))
        day = np.where(is_month, 1, np.where(year_first, c, np.where(month_first, b, a)))

        months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64).astype("M8[M]")
        start, end = ((months + np.timedelta64(n, "M")).astype("M8[D]").view("i8") for n in (0, 1))
        valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        is_time = among(parts["a"], [""]) & among(parts["colon"], ":")
        days = np.where(valid, start + day - 1, np.where(is_time, 0, np.nan))
        seconds: Floats = 86_400 * days + self._clock
        if order != "hms":
            return seconds
        dotted = groups(self._texts, r"^(?P<h>[01]?\d|2[0-4])\.(?P<m>[0-5]\d)\.(?P<s>\d\d)$")
        times = 3600 * floats(dotted["h"]) + 60 * floats(dotted["m"]) + floats(dotted["s"])
        return np.where(np.isnan(times), seconds, times)

    @cached_property
    def _clock(self) -> Floats:
        parts, names = self._parts, ("hour", "minute", "second")
        hour, minute, second = (np.nan_to_num(floats(parts[name])) for name in names)
        afternoon = among(parts["half"], ["pm"])
        hour = np.where(afternoon | among(parts["half"], ["am"]), hour % 12 + 12 * afternoon, hour)
        seconds = 60 * (60 * hour + minute - np.nan_to_num(self.offsets)) + second
        return np.where((hour <= 24) | among(parts["a"], [""]), seconds, np.nan)

    @cached_property
    def offsets(self) -> Floats:
        """Each zone in minutes east of Greenwich, or NaN."""
        hours, minutes = (np.nan_to_num(floats(self._parts[name])) for name in ("hours", "minutes"))
        offsets = np.where(among(self._parts["sign"], "-"), -1, 1) * (60 * hours + minutes)
        return np.where(matching(self._parts["zone"], "."), offsets, np.nan)


def zone_offsets(seconds: Floats, zone: str, *, are_local: bool) -> Floats:
    """How many seconds a named zone is ahead of UTC at some instants, or at some clock times."""
    rules = pa.lib.string_to_tzinfo(zone)
    # Clocks change on the half hour. Python's calendar has the years 1 to 9999.
    halves, places = np.unique(np.nan_to_num(seconds).clip(0, 2e11) // 1800, return_inverse=True)
    times = (datetime.fromtimestamp(1800 * half, UTC) for half in halves)
    local = (time.replace(tzinfo=rules) if are_local else time.astimezone(rules) for time in times)
    return np.array([time.utcoffset() for time in local], "m8[s]").astype(np.float64)[places]


def _in_english(texts: Array) -> Array:
    """The texts with the months' names of other languages translated."""
    for shape, english in ((_NAMED_DAY, r"\1 {} \3"), (_NAMED_MONTH, r"{}-\2\3")):
        # Arrow extracts only named groups, and replaces only numbered ones.
        unnumbered = re.sub(r"\((?!\?)", "(?:", shape)
        words = groups(texts, unnumbered.replace("{}", f"(?P<word>{_WORD})"))["word"]
        for word in pc.unique(words).drop_null()[:_MOST_WORDS].to_pylist():
            languages = map(_months_in, _LANGUAGES.split())
            is_english = re.fullmatch(_WHOLE_MONTH, word)
            if month := word if is_english else next((m[word] for m in languages if word in m), ""):
                texts = arrow.respelt(texts, {shape.replace("{}", word): english.format(month)})
    return texts


@cache
def _months_in(language: str) -> dict[str, str]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): _MONTHS[month - 1]
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    } | {"mrz": "mar", "mär": "mar"}  # As spreadsheets shorten März.
