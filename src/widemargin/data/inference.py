"""The kind of each column of a training table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from widemargin.data.arrow import Floats, matching, to_arrow
from widemargin.data.cells import Cells
from widemargin.data.dates import ORDERS, SPREADSHEET_DAYS
from widemargin.data.fields import Field, Kind, Overrides
from widemargin.data.raw import RawTable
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
    r"s ?no?)"
)
_SERIAL_CODE = r"^[A-Za-z]{1,8}[-_ ]?\d{2,}$"
_DATE_NAME = re.compile(r"(?i)\b(date|datetime|(?P<stamp>timestamp))\b")
_FARTHEST_DATE = 5e9
"""In seconds from 1970: about 160 years."""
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
    chosen = _chosen_fields(raw, overrides)
    fields = [
        chosen.get(at) or Field(raw.name(at), kind_of(cells), missing=overrides.missing)
        for at, cells in enumerate(c.with_missing(overrides.missing) for c in raw.columns)
    ]
    free = [at for at in range(len(fields)) if at not in chosen and at not in labels]
    if keep_all:
        instead = {Kind.ID: Kind.CATEGORY, Kind.IGNORED: Kind.NUMBER}
        kinds = {at: instead.get(fields[at].kind, fields[at].kind) for at in free}
    else:
        kinds = dict.fromkeys(_ids(raw, [at for at in free if fields[at].kind.is_used]), Kind.ID)
    kinds |= {at: Kind.DATE for at in free if _is_dated_number(raw, at, fields[at])}
    for at, kind in kinds.items():
        fields[at] = replace(fields[at], kind=kind)
    for at, field in enumerate(fields):
        may_be = field.kind is Kind.CATEGORY or (field.kind is Kind.NUMBER and at not in chosen)
        if may_be and at not in labels and _is_repeated_id(raw, at, field):
            fields[at] = replace(field, kind=Kind.CATEGORY, is_id=True)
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
    if sample.counts[matching(sample.distinct, r"\d")].sum() >= sample.counts.sum() / 2:
        are_numbers = _is_mostly(sample, sample.numerals.values())
        if are_numbers and sample.numerals.unit not in ("Q2", "Q3") and not _are_references(cells):
            return Kind.CATEGORY if _zeros_matter(cells) else Kind.NUMBER
        seconds = sample.dates.seconds((*sample.dates.orders, *ORDERS)[0])
        if _is_mostly(sample, seconds) and not _is_series(sample, r"^\D+\d\d$"):
            return Kind.DATE
    n_filled, n_distinct = sample.counts.sum(), np.count_nonzero(sample.counts)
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
    if cells.numbers is not None:
        whole = np.array_equal(cells.numbers, np.trunc(cells.numbers))
        return whole and len(np.unique(cells.numbers)) >= _DISTINCT_SHARE * len(cells)
    return kind_of(cells) in (Kind.CATEGORY, Kind.TEXT, Kind.ID) and _hardly_repeats(cells)


def counts_rows(cells: Cells) -> bool:
    numbers = cells.numbers
    if numbers is None or len(numbers) < _FEW or float(numbers[1]) - float(numbers[0]) != 1:
        return False
    return bool(np.all(np.diff(numbers.astype(np.float64)) == 1))


def is_serial(raw: RawTable, at: int) -> bool:
    """Whether a first column holds names, row numbers or long codes."""
    cells = raw.columns[at]
    if len(cells) < _FEW:
        return False
    if cells.numbers is None:
        is_text = _TEXT_NAME.search(_in_words(raw.name(at)))
        return not is_text and could_be_id(cells) and _mean_words(cells.sample) <= _NAME_WORDS
    if raw.names and not _has_serial_name(raw, at):
        return False
    are_codes = cells.numbers.min() >= _SMALLEST_CODE
    are_numbered = bool(raw.names) and np.ptp(cells.numbers) < 2 * len(cells)
    return counts_rows(cells) or (bool(are_codes or are_numbered) and could_be_id(cells))


def _has_serial_name(raw: RawTable, at: int) -> bool:
    """Its last word says what a column holds: `patient_no` is an id, `patient_income` is none."""
    name = _in_words(raw.name(at))
    return bool(_SERIAL_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name))


def _in_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _ids(raw: RawTable, columns: Sequence[int]) -> list[int]:
    """Those whose names or positions show that they have a value for each row."""

    def is_id(at: int) -> bool:
        name, cells = raw.name(at), raw.columns[at]
        if is_named_id(raw, at):
            return cells.declared is Kind.ID or not _is_repeated_id(raw, at, Field(name))
        if len(cells) >= _FEW and _SUBJECT_NAME.fullmatch(_in_words(name)):
            return could_be_id(cells) and _mean_words(cells.sample) <= _NAME_WORDS
        return counts_rows(cells) and _has_serial_name(raw, at)

    first = [at for at in columns[:1] if len(columns) > 1 and is_serial(raw, at)]
    return [at for at in columns if is_id(at)] or first


def _is_repeated_id(raw: RawTable, at: int, field: Field) -> bool:
    """Whether a column says who or what a row is about, and names the same again and again."""
    name, cells = _in_words(field.name), raw.columns[at].with_missing(field.missing)
    is_named = _ID_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name)
    if not (is_named or field.kind is Kind.CATEGORY):
        return False
    codes = cells.distinct.filter(to_arrow(cells.counts > 0))
    if len(codes) < _FEWEST_GROUPS or _hardly_repeats(cells):
        return False
    if is_named:
        return field.kind is Kind.CATEGORY or not matching(codes, r"^-|\.\d*[1-9]").any()
    # Without noughts in front, a few codes could as well be levels.
    are_many = len(codes) >= (_FEW / 2 if matching(codes, r"\D0").any() else _FEW)
    return are_many and _is_series(cells, _SERIAL_CODE)


def _is_series(cells: Cells, shape: str) -> bool:
    """Whether cells of this shape differ only in the number at their end, as P01 and P02 do."""
    codes = cells.distinct.filter(to_arrow(cells.counts > 0))
    if len(codes) < _FEWEST_GROUPS or not matching(codes, shape).all():
        return False
    return len({code.rstrip("0123456789") for code in codes.to_pylist()}) == 1


def _are_references(cells: Cells) -> bool:
    """Whether whole numbers stand among codes of letters and digits, as 5363 and C5364 do."""
    if cells.sample.numerals.unit or cells.sample.numerals.decimal:
        return False
    if (strays := np.isnan(cells.numerals.values()) & (cells.counts > 0)).sum() < _FEWEST_GROUPS:
        return False
    return bool(matching(cells.distinct, r"[A-Za-z].*\d|\d{3}.*[A-Z]")[strays].mean() > 0.5)


def _zeros_matter(cells: Cells) -> bool:
    """Whether there are codes such as 01 and 001, which as numbers would be one."""
    if not cells.is_text or "." in str(cells.array[0]):
        return False
    if not matching(cells.sample.array, r"^0\d+$").any():
        return False
    codes = cells.distinct.filter(to_arrow(cells.counts > 0)).to_pylist()
    return all(map(str.isdecimal, codes)) and len({code.lstrip("0") for code in codes}) < len(codes)


def _is_dated_number(raw: RawTable, at: int, field: Field) -> bool:
    """Whether numbers are named as dates, and all are dates: 20240301, 45352 or 1709251200."""
    name = _DATE_NAME.search(_in_words(field.name))
    if not name or field.kind is not Kind.NUMBER:
        return False
    cells = raw.columns[at].with_missing(field.missing)
    # A timestamp as small as a spreadsheet's days counts from some other start.
    if name["stamp"] and cells.dates.count is SPREADSHEET_DAYS:
        return False
    return bool((np.abs(cells.dates.seconds()[cells.counts > 0]) < _FARTHEST_DATE).all())


def _chosen_fields(raw: RawTable, overrides: Overrides) -> dict[int, Field]:
    chosen: dict[int, Field] = {}
    for option, kind, columns in (
        ("--categorical", Kind.CATEGORY, overrides.categorical),
        ("--numeric", Kind.NUMBER, overrides.numeric),
        ("--text", Kind.TEXT, overrides.text),
        ("--date", Kind.DATE, overrides.date),
    ):
        for column in raw.split(columns):
            name, _, order = str(column).rpartition(":")
            has_order = kind is Kind.DATE and order in ORDERS
            (at,) = raw.require([name if has_order else column], option)
            if at in chosen and chosen[at].kind is not kind:
                raise InputError(
                    f"{raw.source}: {raw.title(at)} is given two kinds. Take it out of {option}."
                )
            missing = overrides.missing
            if kind is Kind.NUMBER:
                missing += _stray_words(raw.columns[at].with_missing(missing))
            chosen[at] = Field(raw.name(at), kind, date_order=order * has_order, missing=missing)
    return chosen | {at: Field(raw.name(at), Kind.IGNORED) for at in left_out(raw, overrides)}


def left_out(raw: RawTable, overrides: Overrides) -> dict[int, str]:
    """The columns that the user makes no features, each with the option that does so."""
    options = {f"--{name}": getattr(overrides, name) for name in ("ignore", "groups", "weights")}
    return {at: option for option, given in options.items() for at in raw.require(given, option)}


def _stray_words(cells: Cells) -> tuple[str, ...]:
    """In a column that the user calls numeric, these are gaps. None if it has no number."""
    values = cells.numerals.values()
    words = np.flatnonzero(np.isnan(values) & (cells.counts > 0) & ~cells.among(TRUE + FALSE))
    return () if np.isnan(values).all() else tuple(cells.distinct.take(words).to_pylist())


def _is_mostly(cells: Cells, values: Floats) -> bool:
    """Whether the cells that have no value are strays, and not grades such as 3+ or codes."""
    words = cells.counts * np.isnan(values)
    n_words, n_values = words.sum(), cells.counts.sum() - words.sum()
    are_common = n_words >= max(3, _COMMON_SHARE * n_values)
    are_levels = np.count_nonzero(cells.counts) <= _FEW or np.count_nonzero(words) > _FEW
    return bool(n_words <= n_values and not (are_common and are_levels))


def _hardly_repeats(cells: Cells) -> bool:
    return bool(np.count_nonzero(cells.counts) >= _DISTINCT_SHARE * max(1, cells.counts.sum()))


def _mean_words(cells: Cells) -> float:
    """In a script without spaces, two letters count as a word."""
    texts = cells.distinct[: 10 * _FEW].to_pylist()
    lengths = [max(len(t.split()), len(_UNSPACED_LETTER.findall(t)) / 2) for t in texts if t]
    return float(np.mean(lengths or [0]))
