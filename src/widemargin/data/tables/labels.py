"""Which column of a training table is the label, and the labels in it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.arrow import among, matching, to_arrow
from widemargin.data.fields import Field, Kind
from widemargin.data.grid import Grid
from widemargin.data.inference import kind_of
from widemargin.data.labels import numeric_labels, parse_labels
from widemargin.data.matching import named_label
from widemargin.data.parsing import ColumnReader
from widemargin.data.records import Request
from widemargin.data.words import TEXT_GAPS, name_key
from widemargin.errors import InputError

_OUTCOME = re.compile(
    "amount|charges|cost|count|fare|income|outcome|output|price|profit|quality|rating|rent|"
    "response|result|revenue|salary|sales|score|value|yield"
)
_FEW = 20
_CODE = r"^0\d+$|^[-+]?\d{16,}$"
"""A label that would change as a number."""
_SPELT_NUMBER = r",|\x{2212}|\.\d+[-)]$"
"""A decimal comma or a negative, as no class is named. "(1)" and "2-" could be."""


def given_label(grid: Grid, request: Request) -> tuple[int | None, str]:
    """The label that the user, a name or the test file points to, and the reason."""
    columns = request.columns
    left_out = {grid.require(column, "--ignore"): "--ignore" for column in columns.ignore}
    if columns.groups is not None:
        left_out[grid.require(columns.groups, "--groups")] = "--groups"
    if columns.label is not None:
        label = grid.require(columns.label, "--label-column")
        if option := left_out.get(label):
            raise InputError(
                f"{grid.source}: {grid.title(label)} is both the label and "
                f"{'ignored' if option == '--ignore' else 'the group'}. Take it out of {option}."
            )
        return label, ""
    free = [at for at in range(len(grid.columns)) if at not in left_out]
    if free and (named := named_label(grid, free)) is not None:
        return named, ", because of its name"
    if grid.names and not request.labels_elsewhere and (names := request.test_names()):
        tested = set(map(name_key, names))
        lacking = [at for at in free if grid.name(at) and name_key(grid.name(at)) not in tested]
        if len(lacking) == 1:
            return lacking[0], ", because the test file lacks it"
    return None, ""


def last_as_label(grid: Grid, fields: Sequence[Field], request: Request) -> int | None:
    """The last column that could be a label, unless another is as likely."""
    left_out = {grid.find(c) for c in (*request.columns.ignore, request.columns.groups or 0)}
    free = [
        at for at, field in enumerate(fields) if field.kind is not Kind.ID and at not in left_out
    ]
    if free and grid.columns[free[-1]].is_empty:
        raise InputError(
            f"{grid.source}: the label would be the last, {grid.title(free[-1])}, but that is "
            f"empty. Fill it in, or name the label with --label-column. {' '.join(grid.notes)}"
        )
    starts_with_date = bool(free) and fields[free[0]].kind is Kind.DATE
    free = [at for at in free if fields[at].kind in (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY)]
    if not free:
        return None
    last, words = free[-1], [at for at in free if fields[at].kind is Kind.CATEGORY]
    name, others = name_key(grid.name(last)), [at for at in free if name_key(grid.name(at)) == "y"]
    if words == free[:1] != [last] and not (starts_with_date or _OUTCOME.search(name)):
        others = words
    elif name not in ("x", "z"):
        return last
    if not others:
        return last
    raise InputError(
        f"{grid.source}: the label is ambiguous: it could be the last, {grid.title(last)}, or "
        f"{grid.title(others[0])}. Choose with --label-column {others[0] + 1} or "
        f"--label-column {last + 1}."
    )


def read_labels(
    grid: Grid, at: int, field: Field, request: Request
) -> tuple[Field, NDArray[Any] | None, list[str]]:
    """The label's field as the cells spell it, the labels with gaps masked, and notes."""
    cells = grid.columns[at].with_missing(field.missing)
    if cells.is_empty and not cells.among(["none"]).any():
        if request.like:
            return field, None, [f"There are no labels in {grid.title(at)}."]
        raise InputError(
            f"{grid.source}: the label, {grid.title(at)}, is empty. Fill it in, or name another "
            f"with --label-column. {' '.join(grid.notes)}"
        )
    are_numbers = kind_of(replace(cells, declared=None) if cells.declared else cells) is Kind.NUMBER
    if are_numbers and not request.text_labels and _is_quantity(grid, at, request):
        field, values = ColumnReader(
            grid, at, replace(field, kind=Kind.NUMBER), not request.like
        ).read()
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
            lambda place: grid.place(cells.first_row(filled[place]), at),
            as_text=request.text_labels,
        )
        gaps, labels = is_gap[cells.codes], values[np.cumsum(~is_gap) - 1][cells.codes]
    kind = {"U": Kind.CATEGORY, "b": Kind.FLAG}.get(labels.dtype.kind, Kind.NUMBER)
    return (
        replace(field, kind=kind),
        np.ma.array(labels, mask=gaps) if gaps.any() else labels,
        notes,
    )


def _is_quantity(grid: Grid, at: int, request: Request) -> bool:
    """Whether numbers are read as a feature's are. A few plain ones are read as written."""
    cells = grid.columns[at].sample
    if matching(cells.distinct, _CODE).any():
        return False
    if request.like or request.columns.missing or np.count_nonzero(cells.counts) > _FEW:
        return True
    return bool(matching(cells.distinct, _SPELT_NUMBER).any()) and not cells.numerals.unit
