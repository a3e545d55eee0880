"""Which columns of a table are its labels, and labels as they are written to labels as values."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.arrow import Mask, among, matching, to_arrow
from widemargin.data.fields import Field, Kind
from widemargin.data.inference import kind_of, left_out
from widemargin.data.matching import named_label
from widemargin.data.numbers import are_codes, gap_code, is_nines
from widemargin.data.parsing import ColumnReader
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.raw import RawTable
from widemargin.data.records import ReadOptions
from widemargin.data.words import (
    FALSE,
    NUMBER,
    NUMBER_GAPS,
    TEXT_GAPS,
    TRUE,
    alike,
    name_key,
    near_misses,
    tidied,
)
from widemargin.errors import InputError

_OUTCOME = re.compile(
    "amount|charges|cost|count|fare|income|outcome|output|price|profit|quality|rating|rent|"
    "response|result|revenue|salary|sales|score|value|yield"
)
_CODE = r"^0\d+$|^[-+]?\d{16,}$"
"""A label that would change as a number."""
_SPELT_NUMBER = r",|\x{2212}|\.\d+[-)]$"
"""A decimal comma or a negative, as no class is named. "(1)" and "2-" could be."""
_FEW = 20
_LARGEST_EXACT = 2**53
_LONGEST = 1000


def given_labels(raw: RawTable, options: ReadOptions) -> tuple[list[int], str]:
    """The labels that the user, a name or the test file points to, and the reason."""
    taken = left_out(raw, options.columns)
    labels = raw.require(options.columns.label, "--label-column")
    for at in taken.keys() & labels:
        raise InputError(
            f"{raw.source}: {raw.title(at)} is both the label and given to {taken[at]}. "
            f"Take it out of {taken[at]}."
        )
    if labels:
        return labels, ""
    free = [at for at in range(len(raw.columns)) if at not in taken]
    if named := named_label(raw, free):
        return named, ", because of its name"
    if raw.names and not options.labels and (names := options.test_names()):
        tested = set(map(name_key, names))
        lacking = [at for at in free if raw.name(at) and name_key(raw.name(at)) not in tested]
        if len(lacking) == 1:
            return lacking, ", because the test file lacks it"
    return [], ""


def last_as_label(raw: RawTable, fields: Sequence[Field], options: ReadOptions) -> list[int]:
    """The last column that could be a label, unless another is as likely."""
    taken = left_out(raw, options.columns)
    free = [at for at, field in enumerate(fields) if field.kind is not Kind.ID and at not in taken]
    if free and raw.columns[free[-1]].is_empty:
        raise InputError(
            f"{raw.source}: the label would be the last, {raw.title(free[-1])}, but that is "
            f"empty. Fill it in, or name the label with --label-column. {' '.join(raw.notes)}"
        )
    starts_with_date = bool(free) and fields[free[0]].kind is Kind.DATE
    free = [at for at in free if fields[at].kind in (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY)]
    free = [at for at in free if not fields[at].is_id or at == free[-1]]
    if not free:
        return []
    last, words = free[-1], [at for at in free if fields[at].kind is Kind.CATEGORY]
    name, others = name_key(raw.name(last)), [at for at in free if name_key(raw.name(at)) == "y"]
    if words == free[:1] != [last] and not (starts_with_date or _OUTCOME.search(name)):
        others = words
    elif name not in ("x", "z") or not others:
        return [last]
    raise InputError(
        f"{raw.source}: the label is ambiguous: it could be the last, {raw.title(last)}, or "
        f"{raw.title(others[0])}. Choose with --label-column {others[0] + 1} or "
        f"--label-column {last + 1}."
    )


def read_labels(
    raw: RawTable, at: int, field: Field, options: ReadOptions
) -> tuple[Field, NDArray[Any] | None, list[str]]:
    """The label's field as the cells spell it, the labels with gaps masked, and notes."""
    cells = raw.columns[at].with_missing(field.missing)
    if cells.is_empty and not cells.among(["none"]).any():
        if options.like:
            return field, None, [f"There are no labels in {raw.title(at)}."]
        raise InputError(
            f"{raw.source}: the label, {raw.title(at)}, is empty. Fill it in, or name another "
            f"with --label-column. {' '.join(raw.notes)}"
        )
    are_numbers = cells.numbers is not None or kind_of(replace(cells, declared=None)) is Kind.NUMBER
    if are_numbers and not options.text_labels and _is_quantity(raw, at, options):
        reader = ColumnReader(raw, at, replace(field, kind=Kind.NUMBER), not options.like)
        field, values = reader.read()
        gaps, notes = np.isnan(values), list[str]()
        labels = numeric_labels(np.where(gaps, 0, values) if gaps.any() else values)
    else:
        marks = {*TEXT_GAPS, *field.missing} - {"None"}
        if matching(cells.distinct, "^[A-Z]{2}$").sum() > 2:
            marks -= {"NA"} - {*field.missing}  # A country or a continent.
        is_gap = cells.counts == 0 if are_numbers else among(cells.distinct, marks)
        filled = np.flatnonzero(~is_gap)
        values, notes = parse_labels(
            cells.written.take(to_arrow(filled)).to_pylist(),
            lambda place: raw.place(cells.first_row(filled[place]), at),
            as_text=options.text_labels,
        )
        gaps, labels = is_gap[cells.codes], values[np.cumsum(~is_gap) - 1][cells.codes]
    known = ~gaps if gaps.any() else slice(None)
    gaps[known], more = coded_gaps(labels[known])
    kind = {"U": Kind.CATEGORY, "b": Kind.FLAG}.get(labels.dtype.kind, Kind.NUMBER)
    y = np.ma.array(labels, mask=gaps) if gaps.any() else labels
    return replace(field, kind=kind), y, notes + more


def side_by_side(labels: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    """One label as it is, and several as columns. They are all text if one of them is."""
    columns = [each for each in labels if each is not None]
    if len(columns) < max(1, len(labels)):
        return None
    stacked = np.ma.column_stack(columns) if len(columns) > 1 else columns[0]
    return stacked if np.ma.is_masked(stacked) else np.asarray(stacked)


def coded_gaps(labels: NDArray[Any], missing: Iterable[object] = ()) -> tuple[Mask, list[str]]:
    """Which of some labels are codes for "not known", and a note on each that nobody named.

    The codes are those of `missing`, and extremes such as -999 that lie far from all other labels.
    A class may be numbered 99 or -10, so among a few values only -99, -999 and so on are codes.
    """
    if labels.dtype.kind not in "iuf":
        marks = [str(mark) for mark in missing]
        return np.isin(labels.astype(str), marks) if marks else np.zeros(len(labels), bool), []
    gaps, notes = are_codes(labels, missing), []
    while (code := gap_code(known := labels[~gaps])) is not None:
        found, is_quantity = are_codes(labels, [code]), len(np.unique(known)) > _FEW
        # 999 may be the highest price, and -100 a total loss.
        stands_out = is_quantity and abs(code) > 3 * np.abs(labels[~(gaps | found)]).max()
        if not (stands_out or (is_nines(code) and code < 0)) or code == -100:
            break
        gaps |= found
        notes.append(
            f"The label {code:.15g} lies far from all others, so it is taken to mean 'not known' "
            f"in {counted(int(found.sum()), 'row')}."
        )
    return gaps, notes


def parse_labels(
    cells: Sequence[str], place: Callable[[int], str], *, as_text: bool = False
) -> tuple[NDArray[Any], list[str]]:
    """The labels in `cells`, and notes on them. `place` names a row for an error.

    They are truth values or numbers if every cell is one. Codes such as 007 and whole numbers too
    long for a float stay text, since as numbers they would change.
    """
    spellings = {cell: tidied(cell) for cell in dict.fromkeys(cells)}
    distinct = list(dict.fromkeys(spellings.values()))
    words = [label for label in distinct if not NUMBER.fullmatch(label)]
    numeric = len(words) < len(distinct) and all(word.lower() in NUMBER_GAPS for word in words)
    for cell, label in spellings.items():
        if label in ("", "?") or (numeric and not as_text and label in words):
            raise InputError(
                f"{place(cells.index(cell))}: the label is missing ({quoted(label)}). "
                "Fill it in, or remove the row."
            )
        if "\n" in label or len(label) > _LONGEST:
            raise InputError(
                f"{place(cells.index(cell))}: the label {quoted(label)} runs over several lines "
                f"or past {_LONGEST:,} characters. Look for a quote that is never closed."
            )

    notes = [
        f"The labels {listed(group)} differ only in spaces or Unicode form, and are read as one."
        for group in alike(spellings, tidied)
    ]
    if not as_text and {label.lower() for label in distinct} <= {TRUE[0], FALSE[0]}:
        return np.array([spellings[cell].lower() == TRUE[0] for cell in cells]), []
    if as_text or words or not all(map(_survives_as_number, distinct)):
        notes += [
            f"The labels {listed(group)} differ only in case or spaces, and are kept apart."
            for group in near_misses(distinct)
        ]
        if not as_text and 0 < len(words) < len(distinct):
            notes.append(f"Some labels are numbers, but not {listed(words)}, so all are text.")
        return np.array([spellings[cell] for cell in cells]), notes

    notes += [
        f"The labels {listed(group)} are the same number, and are read as one."
        for group in alike(distinct, float)
    ]
    values = {cell: float(label) for cell, label in spellings.items()}
    return numeric_labels(np.array([values[cell] for cell in cells])), notes


def numeric_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Finite labels as int64 if all are whole, and otherwise as float64. Truth values stay."""
    if values.dtype == bool:
        return values
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    whole = np.array_equal(values, np.trunc(values)) and np.all(np.abs(values) < _LARGEST_EXACT)
    return values.astype(np.int64 if whole else np.float64)


def _is_quantity(raw: RawTable, at: int, options: ReadOptions) -> bool:
    """Whether numbers are read as a feature's are. A few plain ones are read as written."""
    cells = raw.columns[at].sample
    if matching(cells.distinct, _CODE).any():
        return False
    if options.like or options.columns.missing or np.count_nonzero(cells.counts) > _FEW:
        return True
    return bool(matching(cells.distinct, _SPELT_NUMBER).any()) and not cells.numerals.unit


def _survives_as_number(label: str) -> bool:
    if re.fullmatch("0[0-9]+", label) or not math.isfinite(float(label)):
        return False
    return not label.lstrip("+-").isdigit() or abs(float(label)) < _LARGEST_EXACT
