"""Labels as they are written to labels as values."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data import words
from widemargin.data.arrow import Mask, among, matching, to_arrow
from widemargin.data.cells import Cells, RawTable
from widemargin.data.fields import Field, Kind
from widemargin.data.inference import kind_of
from widemargin.data.numbers import are_codes, gap_code, is_sure_gap
from widemargin.data.parsing import ColumnReader
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.records import ReadOptions
from widemargin.data.words import LABEL_NAMES, NUMBER, NUMBER_GAPS, alike, name_key, tidied
from widemargin.errors import InputError

_CODE = r"^0\d+$|^[-+]?\d{16,}$"
"""A label that would change as a number."""
_SPELT_NUMBER = r",|\x{2212}|\.\d+[-)]$"
"""A decimal comma or a negative, as no class is named. "(1)" and "2-" could be."""
MOST_AMOUNT_CLASSES = 10
"""So few different texts are classes, even if they look like amounts."""
_FEW = 20
_LARGEST_EXACT = 2**53
_LONGEST = 1000


def named_label(raw: RawTable, columns: Sequence[int]) -> list[int]:
    """The column that is named as a label, if there is one."""
    keys = {at: name_key(raw.name(at)) for at in columns}
    named = [at for at in columns if keys[at] in LABEL_NAMES[:-1]]
    # Beside a label, or beside an x with more columns to follow, y is a coordinate.
    if not named and ("x" not in keys.values() or len(keys) == 2 or keys[columns[-1]] == "y"):
        named = [at for at in columns if keys[at] == "y"]
    if len(named) > 1:
        remedy = "Choose one with --label-column, and drop the others with --ignore if need be."
        raise InputError(f"{raw.source}: the label could be any of {raw.titles(named)}. {remedy}")
    return named


def read_labels(
    raw: RawTable, at: int, field: Field, options: ReadOptions, notes: list[str]
) -> tuple[Field, NDArray[Any] | None]:
    """The label's field as the cells spell it, and the labels with gaps masked. Adds to `notes`."""
    cells = raw.columns[at].with_missing(field.missing)
    if cells.is_empty and not cells.among(["none"]).any():
        if options.like:
            notes.append(f"There are no labels in {raw.title(at)}.")
            return field, None
        remedy = " ".join(["Fill it in, or name another with --label-column.", *raw.notes])
        raise InputError(f"{raw.source}: the label, {raw.title(at)}, is empty. {remedy}")
    are_numbers = cells.numbers is not None or kind_of(replace(cells, declared=None)) is Kind.NUMBER
    if are_numbers and not options.text_labels and _is_quantity(raw.columns[at].sample, options):
        reader = ColumnReader(raw, at, replace(field, kind=Kind.NUMBER), not options.like)
        field, values = reader.read()
        gaps = np.isnan(values)
        labels = numeric_labels(np.where(gaps, 0, values) if gaps.any() else values)
    else:
        marks = {*words.TEXT_GAPS, *field.missing} - {"None"}
        if matching(cells.distinct, "^[A-Z]{2}$").sum() > 2 or cells.among(["EU", "EMEA"]).any():
            marks -= {"NA"} - {*field.missing}  # A country or a continent.
        is_gap = cells.counts == 0 if are_numbers else among(cells.distinct, marks)
        filled = np.flatnonzero(~is_gap)
        texts = cells.encoded.dictionary.take(to_arrow(filled)).to_pylist()
        values, more = parse_labels(
            texts, lambda each: raw.place(cells.first_row(filled[each]), at), options.text_labels
        )
        notes += more
        gaps, labels = is_gap[cells.codes], values[np.cumsum(~is_gap) - 1][cells.codes]
    known = ~gaps if gaps.any() else slice(None)
    gaps[known], more = coded_gaps(labels[known])
    notes += more
    kind = {"U": Kind.CATEGORY, "b": Kind.FLAG}.get(labels.dtype.kind, Kind.NUMBER)
    return replace(field, kind=kind), np.ma.array(labels, mask=gaps) if gaps.any() else labels


def side_by_side(labels: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    """One label as it is, and several as columns. Unlike kinds stay as they are, as objects."""
    columns = [each for each in labels if each is not None]
    if len(columns) < max(1, len(labels)):
        return None
    if len({each.dtype.kind.replace("f", "i") for each in columns}) > 1:
        columns = [each.astype(object) for each in columns]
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
    while len(known := labels[~gaps] if gaps.any() else labels) and (code := gap_code(known)):
        found, is_quantity = are_codes(labels, [code]), len(np.unique(known)) > _FEW
        # 999 may be the highest price, and -100 a total loss.
        stands_out = is_quantity and abs(code) > 3 * np.abs(labels[~(gaps | found)]).max()
        if not (stands_out or is_sure_gap(code)) or code == -100:
            break
        gaps |= found
        meaning = f"it is taken to mean 'not known' in {counted(int(found.sum()), 'row')}"
        notes.append(f"The label {code:.15g} lies far from all others, so {meaning}.")
    return gaps, notes


def parse_labels(
    cells: Sequence[str], place: Callable[[int], str], as_text: bool = False
) -> tuple[NDArray[Any], list[str]]:
    """The labels in `cells`, and notes on them. `place` names a row for an error.

    They are truth values or numbers if every cell is one. Codes such as 007 and whole numbers too
    long for a float stay text, since as numbers they would change.
    """
    spellings = {cell: tidied(cell) for cell in dict.fromkeys(cells)}
    distinct = list(dict.fromkeys(spellings.values()))
    texts = [label for label in distinct if not NUMBER.fullmatch(label)]
    has_numbers = not as_text and len(texts) < len(distinct)
    gaps = texts if has_numbers and all(text.lower() in NUMBER_GAPS for text in texts) else []
    for cell, label in spellings.items():
        if label in ("", "?", *gaps):
            fault = f"is missing ({quoted(label)}). Fill it in, or remove the row."
        elif "\n" in label or len(label) > _LONGEST:
            fault = f"{quoted(label)} runs over several lines or past {_LONGEST:,} characters."
            fault += " Look for a quote that is never closed."
        else:
            continue
        raise InputError(f"{place(cells.index(cell))}: the label {fault}")

    def noted(labels: Iterable[str], key: Callable[[str], Any], how: str) -> list[str]:
        return [f"The labels {listed(group)} {how}." for group in alike(labels, key)]

    if not as_text and {label.lower() for label in distinct} <= {"true", "false"}:
        return np.array([spellings[cell].lower() == "true" for cell in cells]), []
    notes = noted(spellings, tidied, "differ only in spaces or Unicode form, and are read as one")
    if has_numbers and not texts and all(map(_survives_as_number, distinct)):
        notes += noted(distinct, float, "are the same number, and are read as one")
        values = {cell: float(label) for cell, label in spellings.items()}
        return numeric_labels(np.array([values[cell] for cell in cells])), notes
    notes += noted(distinct, words.folded, "differ only in case or spaces, and are kept apart")
    if has_numbers and texts:
        notes.append(f"Some labels are numbers, but not {listed(texts)}, so all are text.")
    return np.array([spellings[cell] for cell in cells]), notes


def numeric_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Finite labels as int64 if all are whole, and otherwise as float64. Truth values stay."""
    if values.dtype.kind != "f":
        return values if values.dtype == bool else values.astype(np.int64)
    whole = np.array_equal(values, np.trunc(values)) and np.all(np.abs(values) < _LARGEST_EXACT)
    return values.astype(np.int64 if whole else np.float64)


def _is_quantity(cells: Cells, options: ReadOptions) -> bool:
    """Whether numbers are read as a feature's are. A few plain ones are read as written."""
    if matching(cells.distinct, _CODE).any():
        return False
    if options.like or options.columns.missing or len(cells.filled) > MOST_AMOUNT_CLASSES:
        return True
    return bool(matching(cells.distinct, _SPELT_NUMBER).any()) and not cells.numerals.unit


def _survives_as_number(label: str) -> bool:
    largest = _LARGEST_EXACT if label.lstrip("+-").isdigit() else np.inf
    return abs(float(label)) < largest and not re.fullmatch("0[0-9]+", label)
