"""The kind of each column of a training table."""

import re
from dataclasses import replace

import numpy as np

from widemargin.data.arrow import Floats, matching
from widemargin.data.cells import Cells
from widemargin.data.dates import ORDERS, SPREADSHEET_DAYS
from widemargin.data.fields import Field, Kind, Overrides
from widemargin.data.grid import Grid
from widemargin.data.words import FALSE, TRUE
from widemargin.errors import InputError

ID_NAME = re.compile(r"(?i:.*[\s_.-]id|id[\s_.-].*|(row|uu|gu)id)|.*[a-z](Id|ID)")
_SERIAL_WORDS = (
    "case|code|idx|index|key|line|no|nr|num|number|obs|patient|record|row|rowname|rownames|rownum|"
    "rownumber|sample|seq|serial|sn|sno|subject"
)
_SERIAL_NAME = re.compile(rf"(?i)#|s/n|(?!(no|nr|num|number)\W+\w).*\b({_SERIAL_WORDS})\b.*")
_DATE_NAME = re.compile(r"(?i)\b(date|datetime|(?P<stamp>timestamp))\b")
_FARTHEST_DATE = 5e9
"""In seconds from 1970: about 160 years."""
_TEXT_NAME = re.compile(
    r"(?i)\b(comment|description|headline|message|note|query|review|summary|text|title)s?\b"
)
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

# All empirical. An id may repeat a little, as when a patient is seen twice.
_FEW = 20
_COMMON_SHARE = 0.05
_DISTINCT_SHARE = 0.9
_SMALLEST_CODE = 10_000
_NAME_WORDS = 3
_SENTENCE_WORDS = 5


def infer_fields(
    grid: Grid, overrides: Overrides, label: int | None = None, *, keep_all: bool = False
) -> list[Field]:
    """Each column's name and kind. Unless `keep_all`, ids and empty columns are no features."""
    chosen = _chosen_fields(grid, overrides)
    fields = [
        chosen.get(at) or Field(grid.name(at), kind_of(cells), missing=overrides.missing)
        for at, cells in enumerate(c.with_missing(overrides.missing) for c in grid.columns)
    ]
    free = [at for at in range(len(fields)) if at not in chosen and at != label]
    if keep_all:
        instead = {Kind.ID: Kind.CATEGORY, Kind.IGNORED: Kind.NUMBER}
        kinds = {at: instead.get(fields[at].kind, fields[at].kind) for at in free}
    else:
        kinds = _id_kinds(grid, {at: fields[at].kind for at in free})
    kinds |= {at: Kind.DATE for at in free if _is_dated_number(grid, at, fields[at])}
    return [replace(f, kind=kinds[at]) if at in kinds else f for at, f in enumerate(fields)]


def kind_of(cells: Cells) -> Kind:
    """What a column's values suggest. A stray word among numbers leaves them numbers."""
    if cells.declared:
        return cells.declared
    if cells.is_empty:
        return Kind.IGNORED
    if cells.numbers is not None:
        return Kind.NUMBER
    sample = cells.sample
    if all(not c.counts[~c.among([TRUE[0], FALSE[0]])].any() for c in (sample, cells)):
        return Kind.FLAG
    if sample.counts[matching(sample.distinct, r"\d")].sum() >= sample.counts.sum() / 2:
        numerals, dates = sample.numerals, sample.dates
        if _is_mostly(sample, numerals.values(numerals.decimal or ".", numerals.unit)):
            return Kind.NUMBER
        if _is_mostly(sample, dates.seconds((*dates.orders, *ORDERS)[0])):
            return Kind.DATE
    n_filled, n_distinct = sample.counts.sum(), np.count_nonzero(sample.counts)
    if n_distinct < _FEW:
        return Kind.CATEGORY
    words = _mean_words(sample)
    if words >= _SENTENCE_WORDS and n_distinct >= min(10 * _FEW, n_filled / 2):
        return Kind.TEXT
    if n_distinct < _DISTINCT_SHARE * n_filled or not _hardly_repeats(cells):
        return Kind.CATEGORY
    return Kind.ID if words < 1.5 else Kind.TEXT


def is_named_id(grid: Grid, at: int) -> bool:
    """Whether a column is named `id`, or has a name like `PassengerId` and values to match."""
    name, cells = grid.name(at), grid.columns[at]
    if name.casefold() == "id" or cells.declared is Kind.ID:
        return True
    is_index = grid.names is not None and at == 0 and not name
    return (is_index or bool(ID_NAME.fullmatch(name))) and could_be_id(cells)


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


def is_serial(grid: Grid, at: int) -> bool:
    """Whether a first column holds names, row numbers or long codes."""
    cells = grid.columns[at]
    if len(cells) < _FEW:
        return False
    if cells.numbers is None:
        is_text = _TEXT_NAME.search(_in_words(grid.name(at)))
        return not is_text and could_be_id(cells) and _mean_words(cells.sample) <= _NAME_WORDS
    if grid.names and not _has_serial_name(grid, at):
        return False
    are_codes = cells.numbers.min() >= _SMALLEST_CODE
    are_numbered = bool(grid.names) and np.ptp(cells.numbers) < 2 * len(cells)
    return counts_rows(cells) or (bool(are_codes or are_numbered) and could_be_id(cells))


def _has_serial_name(grid: Grid, at: int) -> bool:
    return bool(_SERIAL_NAME.fullmatch(_in_words(grid.name(at))))


def _in_words(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)


def _is_dated_number(grid: Grid, at: int, field: Field) -> bool:
    """Whether numbers are named as dates, and all are dates: 20240301, 45352 or 1709251200."""
    name = _DATE_NAME.search(_in_words(field.name))
    if not name or field.kind is not Kind.NUMBER:
        return False
    cells = grid.columns[at].with_missing(field.missing)
    # A timestamp as small as a spreadsheet's days counts from some other start.
    if name["stamp"] and cells.dates.count is SPREADSHEET_DAYS:
        return False
    return bool((np.abs(cells.dates.seconds(ORDERS[0])[cells.counts > 0]) < _FARTHEST_DATE).all())


def _chosen_fields(grid: Grid, overrides: Overrides) -> dict[int, Field]:
    chosen: dict[int, Field] = {}
    for option, kind, columns in (
        ("--categorical", Kind.CATEGORY, overrides.categorical),
        ("--numeric", Kind.NUMBER, overrides.numeric),
        ("--text", Kind.TEXT, overrides.text),
        ("--date", Kind.DATE, overrides.date),
    ):
        for column in columns:
            name, _, order = str(column).rpartition(":")
            has_order = kind is Kind.DATE and order in ORDERS
            at = grid.require(name if has_order else column, option)
            if at in chosen and chosen[at].kind is not kind:
                raise InputError(
                    f"{grid.source}: {grid.title(at)} is given two kinds. Take it out of {option}."
                )
            missing = overrides.missing
            if kind is Kind.NUMBER:
                missing += _stray_words(grid.columns[at].with_missing(missing))
            chosen[at] = Field(grid.name(at), kind, date_order=order * has_order, missing=missing)
    left_out = [grid.require(column, "--ignore") for column in overrides.ignore]
    if overrides.groups is not None:
        left_out.append(grid.require(overrides.groups, "--groups"))
    return chosen | {at: Field(grid.name(at), Kind.IGNORED) for at in left_out}


def _stray_words(cells: Cells) -> tuple[str, ...]:
    """In a column that the user calls numeric, these are gaps. None if it has no number."""
    values = cells.numerals.values(cells.numerals.decimal or ".", cells.numerals.unit)
    words = np.flatnonzero(np.isnan(values) & (cells.counts > 0) & ~cells.among(TRUE + FALSE))
    return () if np.isnan(values).all() else tuple(cells.distinct.take(words).to_pylist())


def _id_kinds(grid: Grid, kinds: dict[int, Kind]) -> dict[int, Kind]:
    """The kinds that change once names and positions count."""
    filled = [at for at, kind in kinds.items() if kind is not Kind.IGNORED]
    ids = [
        at
        for at in filled
        if is_named_id(grid, at) or (counts_rows(grid.columns[at]) and _has_serial_name(grid, at))
    ]
    if not ids and len(filled) > 1 and is_serial(grid, filled[0]):
        ids = filled[:1]
    return dict.fromkeys(ids, Kind.ID)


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
