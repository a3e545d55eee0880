"""The kind of each column of a training table."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from widemargin.data.arrow import Array, Floats, matching, to_arrow
from widemargin.data.cells import Cells, RawTable
from widemargin.data.dates import ORDERS
from widemargin.data.fields import Field, Kind, Overrides
from widemargin.data.words import FALSE, TRUE
from widemargin.errors import InputError

# Names are matched in lower case, with a space between their words.
_ID_NAME = re.compile(r"(.* )?(row|uu|gu)?id|id .*")
_SUBJECT = (
    "account|animal|author|batch|branch|case|client|clinic|company|customer|device|donor|driver|"
    "employee|farm|firm|hospital|household|individual|machine|member|molecule|mouse|"
    "outlet|participant|patient|person|player|product|respondent|school|sensor|session|shop|site|"
    "speaker|specimen|station|store|student|subject|user|vehicle|volunteer"
)
_NUMBERED = "#|code|key|no|nr|nbr|num|number"
_SUBJECT_NAME = re.compile(rf"(.* )?({_SUBJECT}) ?(id|name|{_NUMBERED})|{_SUBJECT}")
_SERIAL_NAME = re.compile(
    rf"(.* )?({_NUMBERED}|idx|index|line|obs|record|row(names?|num|number)?|sample|seq|serial|"
    rf"s ?no?)|{_SUBJECT_NAME.pattern}"
)
"""Its last word says what a column holds: `patient_no` is an id, `patient_income` is none."""
_SERIAL_CODE = r"^[A-Za-z]{1,8}[-_ ]?\d{2,}$"
_LIST = r"(?s)^\[.*[,\s].*\]$"
_DATE_NAME = re.compile(r"\bdate(time)?\b")
_TIME_NAME = re.compile(
    rf"{_DATE_NAME.pattern}|\btimestamp\b|\b(time|day|week|month|period|when|created|ts|dt|at|on)$"
)
_FARTHEST_DATE = 5e9
"""In seconds from 1970: about 160 years."""
_RECENT = (6.3e8, 2.2e9)
"""From 1990 to 2039."""
_CALENDAR_STEPS = (1, 7, 28, 29, 30, 31)
_TEXT_NAME = re.compile(
    r"(?i)\b(comment|description|headline|message|note|query|review|summary|text|title)s?\b"
)
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

# All empirical. An id may repeat a little, as when a patient is seen twice.
_FEW = 20
_FEWEST_GROUPS = 3
_COMMON_SHARE = 0.05
_DISTINCT_SHARE = 0.9
_SMALLEST_CODE = 10_000
_NAME_WORDS = 3
_SENTENCE_WORDS = 5


def infer_fields(
    raw: RawTable, overrides: Overrides, labels: Collection[int] = (), *, keep_all: bool = False
) -> list[Field]:
    """Each column's name and kind. Unless `keep_all`, ids and empty columns are no features."""
    raw = replace(raw, columns=[cells.with_missing(overrides.missing) for cells in raw.columns])
    chosen, fields = _chosen_fields(raw, overrides), []
    kinds = {at: kind_of(cells) for at, cells in enumerate(raw.columns) if at not in chosen}
    free = [at for at in kinds if at not in labels]
    dated = [at for at in free if kinds[at] is Kind.NUMBER and _is_dated_number(raw, at)]
    if keep_all:
        instead = {Kind.ID: Kind.CATEGORY, Kind.IGNORED: Kind.NUMBER}
        kinds |= {at: instead.get(kinds[at], kinds[at]) for at in free}
    else:
        used = [at for at in free if kinds[at].is_used]
        first = [at for at in used[:1] if len(used) > 1 and is_serial(raw, at)]
        kinds |= dict.fromkeys([at for at in used if _is_id(raw, at)] or first, Kind.ID)
    kinds |= dict.fromkeys(dated, Kind.DATE)
    for at in range(len(raw.columns)):
        field = chosen.get(at) or Field(raw.name(at), kinds[at], missing=overrides.missing)
        may_be = field.kind is Kind.CATEGORY or (field.kind is Kind.NUMBER and at not in chosen)
        is_id = may_be and at not in labels and _is_repeated_id(raw, at, field.kind)
        fields.append(replace(field, kind=Kind.CATEGORY, is_id=True) if is_id else field)
    return fields


def kind_of(cells: Cells) -> Kind:
    """What a column's values suggest. A stray word among numbers leaves them numbers."""
    if cells.declared:
        return cells.declared
    if cells.is_empty:
        return Kind.IGNORED
    if cells.numbers is not None:
        return Kind.CATEGORY if _zeros_matter(cells) else Kind.NUMBER
    sample = cells.sample
    if all(not c.counts[~c.among([TRUE[0], FALSE[0]])].any() for c in (sample, cells)):
        return Kind.FLAG
    if matching(sample.filled, _LIST).all() and cells.as_vectors.declared is Kind.VECTOR:
        return Kind.VECTOR
    if sample.counts[matching(sample.distinct, r"\d")].sum() >= sample.counts.sum() / 2:
        are_numbers = _is_mostly(sample, sample.numerals.values)
        if are_numbers and sample.numerals.unit not in ("Q2", "Q3") and not _are_references(cells):
            return Kind.CATEGORY if _zeros_matter(cells) else Kind.NUMBER
        seconds = sample.dates.seconds((*sample.dates.orders, *ORDERS)[0])
        if _is_mostly(sample, seconds) and not _is_series(sample, r"^\D+\d\d$"):
            return Kind.DATE
    n_filled, n_distinct = sample.counts.sum(), len(sample.filled)
    if n_distinct < _FEW:
        return Kind.CATEGORY
    words = _mean_words(sample)
    are_fresh = np.sum(sample.counts == 1) >= max(_FEW, n_distinct / 2)  # Beside stock answers
    if words >= _SENTENCE_WORDS and (are_fresh or n_distinct >= min(10 * _FEW, n_filled / 2)):
        return Kind.TEXT
    if n_distinct < _DISTINCT_SHARE * n_filled or not _hardly_repeats(cells):
        return Kind.CATEGORY
    return Kind.ID if words < 1.5 else Kind.TEXT


def is_named_id(raw: RawTable, at: int) -> bool:
    """Whether a column is named `id`, or has a name like `PassengerId` and values to match."""
    name, cells = raw.name(at), raw.columns[at]
    if name.casefold() == "id" or cells.declared is Kind.ID:
        return True
    is_index = raw.names is not None and at == 0 and not name
    return (is_index or bool(_ID_NAME.fullmatch(_in_words(name)))) and could_be_id(cells)


def could_be_id(cells: Cells) -> bool:
    """Whether a column holds words or whole numbers that hardly repeat."""
    if (numbers := cells.numbers) is not None:
        are_whole = np.array_equal(numbers, np.trunc(numbers), equal_nan=True)
        return are_whole and bool(np.isnan(numbers).mean() < 0.5) and _hardly_repeats(cells)
    return kind_of(cells) in (Kind.CATEGORY, Kind.TEXT, Kind.ID) and _hardly_repeats(cells)


def counts_rows(cells: Cells) -> bool:
    numbers = cells.numbers
    if numbers is None or len(numbers) < _FEW:
        return False
    return all((np.diff(part.astype(np.float64)) == 1).all() for part in (numbers[:2], numbers))


def is_serial(raw: RawTable, at: int) -> bool:
    """Whether a first column holds names, row numbers or long codes."""
    name, cells = _in_words(raw.name(at)), raw.columns[at]
    if len(cells) < _FEW or cells.numbers is None:
        return not _TEXT_NAME.search(name) and _holds_names(cells)
    if raw.names and not _SERIAL_NAME.fullmatch(name):
        return False
    are_numbered = raw.names and np.ptp(cells.numbers) < 2 * len(cells)
    could_be = are_numbered or cells.numbers.min() >= _SMALLEST_CODE
    return counts_rows(cells) or bool(could_be and could_be_id(cells))


def _holds_names(cells: Cells) -> bool:
    return len(cells) >= _FEW and could_be_id(cells) and _mean_words(cells.sample) <= _NAME_WORDS


def _in_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_id(raw: RawTable, at: int) -> bool:
    """Whether a column's name shows that it has a value for each row, and its values agree."""
    name, cells = _in_words(raw.name(at)), raw.columns[at]
    if is_named_id(raw, at):
        return cells.declared is Kind.ID or not _is_repeated_id(raw, at, Kind.NUMBER)
    if _SUBJECT_NAME.fullmatch(name):
        return _holds_names(cells)
    return counts_rows(cells) and bool(_SERIAL_NAME.fullmatch(name))


def _is_repeated_id(raw: RawTable, at: int, kind: Kind) -> bool:
    """Whether a column says who or what a row is about, and names the same again and again."""
    name, cells, are_words = _in_words(raw.name(at)), raw.columns[at], kind is Kind.CATEGORY
    is_named = _ID_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name)
    if not (is_named or are_words) or _hardly_repeats(cells) or len(cells.filled) < _FEWEST_GROUPS:
        return False
    if is_named:
        return are_words or not matching(cells.filled, r"^-|\.\d*[1-9]").any()
    # Without noughts in front, a few codes could as well be levels.
    fewest = _FEW / 2 if matching(cells.filled, r"\D0").any() else _FEW
    return len(cells.filled) >= fewest and _is_series(cells, _SERIAL_CODE)


def _is_series(cells: Cells, shape: str) -> bool:
    """Whether cells of this shape differ only in the number at their end, as P01 and P02 do."""
    have_shape = len(cells.filled) >= _FEWEST_GROUPS and matching(cells.filled, shape).all()
    return bool(have_shape) and len({c.rstrip("0123456789") for c in cells.filled.to_pylist()}) == 1


def _are_references(cells: Cells) -> bool:
    """Whether whole numbers stand among codes of letters and digits, as 5363 and C5364 do."""
    if cells.sample.numerals.unit or cells.sample.numerals.decimal:
        return False
    are_codes = matching(_strays(cells), r"[A-Za-z].*\d|\d{3}.*[A-Z]")
    return len(are_codes) >= _FEWEST_GROUPS and bool(are_codes.mean() > 0.5)


def _strays(cells: Cells) -> Array:
    """The distinct cells that are neither numbers, truth values nor gaps."""
    are_words = np.isnan(cells.numerals.values) & (cells.counts > 0)
    return cells.distinct.filter(to_arrow(are_words & ~cells.among(TRUE + FALSE)))


def _zeros_matter(cells: Cells) -> bool:
    """Whether there are codes such as 01 and 001, which as numbers would be one."""
    if not cells.is_text or "." in str(cells.array[0]) or not cells.sample.contains(r"^0\d+$"):
        return False
    codes = cells.filled.to_pylist()
    return all(map(str.isdecimal, codes)) and len({code.lstrip("0") for code in codes}) < len(codes)


def _is_dated_number(raw: RawTable, at: int) -> bool:
    """Whether numbers are named as dates, and all are dates: 20240301, 45352 or 1709251200."""
    name, cells = _in_words(raw.name(at)), raw.columns[at]
    if not _TIME_NAME.search(name) or not _is_mostly(cells.sample, cells.sample.dates.seconds()):
        return False
    are_filled, are_days = cells.counts > 0, cells.dates.count == "spreadsheet"
    seconds = np.sort(cells.dates.seconds()[are_filled])
    if _DATE_NAME.search(name) or ("timestamp" in name.split() and not are_days):
        return bool((np.abs(seconds) < _FARTHEST_DATE).all())
    # Under a name such as `time` they could be amounts, which follow no calendar and no clock.
    if len(seconds) < _FEW / 2 or not _RECENT[0] < seconds[0] <= seconds[-1] < _RECENT[1]:
        return False
    if not are_days or np.isin(np.diff(seconds) / 86_400, _CALENDAR_STEPS).mean() > 0.5:
        return True
    # A clock's fractions are whole minutes or seconds. With two decimals, any fraction is.
    days = cells.numerals.values[are_filled]
    are_whole = (seconds % 60 == 0).all() or np.abs((86_400 * days + 0.5) % 1 - 0.5).max() < 0.05
    return bool(are_whole and np.sum(np.abs(days - days.round(2)) > 1e-6) >= _FEW / 4)


def _chosen_fields(raw: RawTable, overrides: Overrides) -> dict[int, Field]:
    chosen: dict[int, Field] = {}
    for kind in (Kind.CATEGORY, Kind.NUMBER, Kind.TEXT, Kind.DATE):
        option = {Kind.CATEGORY: "categorical", Kind.NUMBER: "numeric"}.get(kind, kind)
        for column in raw.split(getattr(overrides, option)):
            name, _, order = str(column).rpartition(":")
            has_order = kind is Kind.DATE and order in ORDERS
            (at,) = raw.require([name if has_order else column], f"--{option}")
            if at in chosen and chosen[at].kind is not kind:
                fault = f"{raw.title(at)} is given two kinds. Take it out of --{option}."
                raise InputError(f"{raw.source}: {fault}")
            missing, cells = overrides.missing, raw.columns[at]
            # In a column that the user calls numeric, words are gaps, unless it has no number.
            if kind is Kind.NUMBER and not np.isnan(cells.numerals.values).all():
                missing += tuple(_strays(cells).to_pylist())
            chosen[at] = Field(raw.name(at), kind, date_order=order * has_order, missing=missing)
    return chosen | {at: Field(raw.name(at), Kind.IGNORED) for at in left_out(raw, overrides)}


def left_out(raw: RawTable, overrides: Overrides) -> dict[int, str]:
    """The columns that the user makes no features, each with the option that does so."""
    options = {f"--{name}": getattr(overrides, name) for name in ("ignore", "groups", "weights")}
    return {at: option for option, given in options.items() for at in raw.require(given, option)}


def _is_mostly(cells: Cells, values: Floats) -> bool:
    """Whether the cells that have no value are strays, and not grades such as 3+ or codes."""
    words = cells.counts * np.isnan(values)
    n_words, n_values = words.sum(), cells.counts.sum() - words.sum()
    are_common = n_words >= max(3, _COMMON_SHARE * n_values)
    are_levels = len(cells.filled) <= _FEW or np.count_nonzero(words) > _FEW
    return bool(n_words <= n_values and not (are_common and are_levels))


def _hardly_repeats(cells: Cells) -> bool:
    numbers = cells.numbers
    if numbers is not None and not (np.abs(numbers) > 2**53).any():  # Longer ones were rounded.
        return len(np.unique(known := numbers[~np.isnan(numbers)])) >= _DISTINCT_SHARE * len(known)
    return bool(len(cells.filled) >= _DISTINCT_SHARE * max(1, cells.counts.sum()))


def _mean_words(cells: Cells) -> float:
    """In a script without spaces, two letters count as a word."""
    texts = cells.distinct[: 10 * _FEW].to_pylist()
    lengths = [max(len(t.split()), len(_UNSPACED_LETTER.findall(t)) / 2) for t in texts if t]
    return float(np.mean(lengths or [0]))
