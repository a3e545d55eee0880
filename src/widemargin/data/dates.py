"""Dates and times as people write them: 2024-03-01T18:30Z, 1.3.24, Mar 1, 2024 or 6:30 pm."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from widemargin.data.words import Floats, Mask, as_lines, matching, respelt

ORDERS = ("dmy", "mdy", "ymd")
FIRST_YEAR = 1969
"""Of the century in which POSIX puts years of two digits."""

_EPOCH = datetime(1970, 1, 1)
_WHOLE_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_NAMES, 1)}
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DATE = (
    r"(?:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[-/. ]) ?(?P<b>\d\d?|{_MONTH})"
    r"(?:(?:st|nd|rd|th)?[-/., ] ?(?P<c>\d{4}|\d\d?))?(?:t|,? |$))?"
    r"(?:(?P<hour>\d\d?)(?P<colon>[:.])(?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>(?:z|utc|gmt)?(?:[-+](?:[01]\d|2[0-3]):?(?:[0-5]\d)?)?))?"
)
"""A day of three parts, whose order is still open, and a time of day. Either may be absent."""
_DATE_WORD = " ?[年月日년월일]+ ?"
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
    r"(gmt|utc)([-+])(\d(?::\d\d)?)$": r"\1\g<2>0\3",
    # A name such as CST or IST stands for several zones, so the time stays as it is written.
    r"(:\d\d(?: ?[ap]m)?) (?:[a-z]{1,2}[sd]t|[cew]et)$": r"\1",
}
"""From rarer spellings to those of `_DATE`."""
_WORD = r"[a-z\xe0-\u052f]{3,}"
_FOREIGN = {
    rf"(?am)^(?:{_WORD}\S* )?(\d\d?)(?:\.|er)?[-/ ]*(?:de )?(?P<month>{_WORD})\.?[-/ ]+"
    r"(?:de )?(\d\d+)": "{0} {month} {2}",
    rf"(?am)^(?P<month>{_WORD})\.?(?:(?: de)? (\d{{4}})|-(\d\d|\d{{4}}))$": "{month}-{1}{2}",
}
"""A day and a month in any language, and their forms around the month's English name."""
_LANGUAGES = "de fr es pt it nl ru pl tr sv da nb fi cs ro uk el id"
_ZONE_SAMPLE = 500

_NUMBER = r"\d+([.,]\d+)?(e\+?\d+)?"
_COMPACT_TIME = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d)?"
"""Several such as 2024030118 are hours in 2024, and not seconds in 2034."""
_COUNTS = {
    "spreadsheet": (10_000, 80_000, 86_400, 25_569),
    "Unix": (1e8, 1e10, 1, 0),
    "JavaScript": (1e11, 1e13, 1e-3, 0),
}
"""Times as one number, known by its size: the least, the most, its unit in seconds, and 1970."""


class Dates:
    """Distinct texts, taken apart as dates. `counts` says how often each occurs."""

    def __init__(self, texts: list[str], counts: NDArray[np.intp]) -> None:
        self._texts, self._counts, self._parts = texts, counts, None
        self.count, self._seconds = _as_counts(texts)
        self.offsets: Floats = np.full(len(texts), np.nan)
        """Each zone in minutes east of Greenwich, or NaN."""
        if times := iso_times(texts):
            self._seconds = np.floor(np.fromiter(map(since_1970, times), float))
            minutes = cache(lambda zone: np.nan if zone is None else zone.total_seconds() / 60)
            self.offsets = np.fromiter(map(minutes, map(datetime.utcoffset, times)), float)
        elif texts and not self.count:
            self._parts = _Parts(texts)
            self.offsets = self._parts.offsets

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
        return not np.isnan(self.seconds(order)).any()

    def likely_order(self) -> str:
        """The one of `orders` that a column shows, if only by which of its parts vary. Or ""."""
        assert self._parts
        a, b, c = (len(np.unique(part[~np.isnan(part)])) for part in self._parts.numbers)
        if c > 2 * a + 12 and self.allows("ymd"):  # Days take more values than years do.
            return "ymd"
        if len(self.orders) == 1 or a == b == 1:  # With one day of the year, it hardly matters.
            return self.orders[0]
        # Monthly figures keep their day. Nobody takes the first days of one month, year after year.
        return "" if c == 1 or min(a, b) > 1 else "dmy" if a == 1 else "mdy"

    def first_year(self, order: str, *, are_past: bool) -> int:
        """Of the century that keeps years of two digits together, and near the present."""
        years = self._parts.years(order)[1] if self._parts else np.empty(0)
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
        return self._parts.seconds(order, first_year) if self._parts else self._seconds

    @property
    def lack_zones(self) -> Mask:
        """Which texts name no zone, and so were read as UTC."""
        return np.isnan(self.offsets) & (self.count in ("", "spreadsheet"))

    @property
    def utc_offset(self) -> int | None:
        """The commonest, in minutes. None if it is commonest to name no zone."""
        sample = self.offsets[:: 1 + len(self.offsets) // _ZONE_SAMPLE]
        offsets, counts = np.unique(sample, return_counts=True)
        commonest = offsets[counts.argmax()] if len(offsets) else np.nan
        return None if np.isnan(commonest) else int(commonest)


class _Parts:
    """The three numbers of each day, whose order is still open, and what its clock adds."""

    def __init__(self, texts: list[str]) -> None:
        a, mark, b, c, hour, colon, minute, second, half, zone = _groups(as_lines(texts).lower())
        self._texts, self.numbers = texts, [_each(part, _number) for part in (a, b, c)]
        self._months = [_each(part, lambda name: _MONTHS.get(name[:3], np.nan)) for part in (a, b)]
        self._may_be_year = _each(c, len) > 1
        self._may_be_month = _each(mark, ("-", "/").__contains__) > 0
        self._are_times = (_each(a, len) == 0) & (_each(colon, ":".__eq__) > 0)
        self.offsets, self.seconds = _each(zone, _offset), cache(self._seconds)

        hours, minutes, seconds = (np.nan_to_num(_each(p, _number)) for p in (hour, minute, second))
        noon = _each(half, lambda text: {"am": 0, "pm": 12}.get(text, np.nan))
        hours = np.where(np.isnan(noon), hours, hours % 12 + noon)
        seconds += 60 * (60 * hours + minutes - np.nan_to_num(self.offsets))
        self._clock = np.where((hours <= 24) | self._are_times, seconds, np.nan)

    def years(self, order: str) -> tuple[Mask, Floats]:
        """Which come first, and their numbers."""
        a, _, c = self.numbers
        are_first = (a >= 1000) | ((order == "ymd") & (c < 100))
        return are_first, np.where(are_first, a, np.where(self._may_be_year, c, np.nan))

    def _seconds(self, order: str, first_year: int) -> Floats:
        (a, b, c), (named_a, named_b) = self.numbers, self._months
        # A long year in front, or a month's name, settles the order of its own cell.
        year_first, year = self.years(order)
        month_first = ~year_first & ((named_a > 0) | ((order == "mdy") & np.isnan(named_b)))
        is_month = (a >= 1000) & np.isnan(c) & self._may_be_month
        year = np.where(year < 100, first_year + (year - first_year) % 100, year)
        month = np.where(month_first, np.fmax(a, named_a), np.fmax(b, named_b))
        day = np.where(is_month, 1, np.where(year_first, c, np.where(month_first, b, a)))

        months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64).astype("M8[M]")
        start, end = ((months + np.timedelta64(n, "M")).astype("M8[D]").view("i8") for n in (0, 1))
        valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        days = np.where(valid, start + day - 1, np.where(self._are_times, 0, np.nan))
        seconds: Floats = 86_400 * days + self._clock
        if order != "hms":
            return seconds
        are_dotted = matching(self._texts, r"^([01]?\d|2[0-4])\.[0-5]\d\.\d\d$")
        return np.where(are_dotted, 3600 * a + 60 * b + c, seconds)


def iso_times(texts: list[str]) -> list[datetime]:
    """Empty unless all are in ISO 8601, which is read many times faster than other spellings."""
    with suppress(ValueError):  # Python takes any character between the day and the time.
        times = list(map(datetime.fromisoformat, texts))
        return times if {text[4:11:3] for text in texts} <= {"--", "--T", "-- "} else []
    return []


def since_1970(time: datetime) -> float:
    """A time without a zone counts as UTC."""
    return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()


def zone_offsets(seconds: Floats, zone: str, *, are_local: bool) -> Floats:
    """How many seconds a named zone is ahead of UTC at some instants, or at some clock times."""
    from pyarrow.lib import string_to_tzinfo  # It has given the name, which may be "+05:30".

    rules = string_to_tzinfo(zone)
    # Clocks change on the half hour. Python's calendar has the years 1 to 9999.
    halves, places = np.unique(np.nan_to_num(seconds).clip(0, 2e11) // 1800, return_inverse=True)
    times = (datetime.fromtimestamp(1800 * half, UTC) for half in halves)
    local = (time.replace(tzinfo=rules) if are_local else time.astimezone(rules) for time in times)
    return np.array([time.utcoffset() for time in local], "m8[s]").astype(np.float64)[places]


def _each(parts: list[str | None], value: Callable[[str], float]) -> Floats:
    """The value of each part, worked out once for each distinct one."""
    return np.fromiter(map({part: value(part or "") for part in {*parts}}.get, parts), float)


def _number(part: str) -> float:
    return float(part) if part.isdecimal() else np.nan


def _offset(zone: str) -> float:
    """In minutes, or NaN for no zone."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    minutes = 60 * int(digits[:2]) + int(digits[2:])
    return np.nan if not zone else -minutes if "-" in zone else minutes


def _as_counts(texts: list[str]) -> tuple[str, Floats]:
    """The one of `_COUNTS` in which all texts are written, or "", and their seconds."""
    are_compact = len(texts) > 2 and all(map(re.compile(_COMPACT_TIME).fullmatch, texts))
    if texts and not are_compact and all(map(re.compile(_NUMBER, re.ASCII).fullmatch, texts)):
        numbers = np.array([float(text.replace(",", ".")) for text in texts])
        for name, (least, most, unit, at_1970) in _COUNTS.items():
            if least <= numbers.min() and numbers.max() < most:
                return name, np.round((numbers - at_1970) * unit)
    return "", np.empty(0)


def _groups(lines: str) -> list[list[str | None]]:
    """For each group of `_DATE`, its text in each line, or None where it has no part."""

    def groups() -> list[list[str | None]]:
        # Splitting gives each match's groups in one flat list, without a tuple for each line.
        found = (pattern := re.compile(rf"(?am)^(?:{_DATE}$|.*)")).split(lines)
        return [found[at + 1 :: pattern.groups + 1] for at in range(pattern.groups)]

    if not re.search(_WORD, lines) and all((parts := groups())[3]):
        return parts
    for pattern, english in _FOREIGN.items():
        lines = re.sub(pattern, partial(_in_english, english), lines)
    lines = respelt(lines, _RESPELLINGS)
    return groups()


def _in_english(form: str, found: re.Match[str]) -> str:
    month, languages = found["month"], map(_months_in, _LANGUAGES.split())
    if not re.fullmatch(_WHOLE_MONTH, month):
        month = next((names[month] for names in languages if month in names), "")
    return form.format(*found.groups(""), month=month) if month else found[0]


@cache
def _months_in(language: str) -> dict[str, str]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): _NAMES[month - 1]
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    } | {"mrz": "mar", "mär": "mar"}  # As spreadsheets shorten März.
