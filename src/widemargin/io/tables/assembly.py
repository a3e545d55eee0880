"""A grid to a dataset."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError
from widemargin.io.labels import MISSING, MISSING_TEXT, parse_labels, tidied
from widemargin.io.phrases import listed
from widemargin.io.records import Dataset, Layout, Request, RowIds
from widemargin.io.tables.features import read_features
from widemargin.io.tables.grid import Grid, is_numeral
from widemargin.io.tables.matching import matching_roles
from widemargin.io.tables.roles import Roles, training_roles


def table_dataset(grid: Grid, request: Request) -> Dataset:
    """Give each column its role, and read the features, the labels and the ids."""
    if not grid.columns or not len(grid.columns[0]):
        raise InputError(f"{grid.file}: has no rows of data. Save or copy it again.")
    _refuse_totals(grid)
    grid = _with_distinct_names(grid)
    roles = _roles(grid, request)
    notes = [*grid.notes, *roles.notes]
    features = read_features(grid, roles.features, None if request.labels_only else request.like)
    if features.decimal_commas:
        notes.append("Commas in numbers are read as decimal marks.")

    y = None
    if roles.label is not None and not request.labels_elsewhere:
        y, label_notes = _labels(grid, roles.label, request, features.decimal_commas)
        notes += label_notes
    ids = None
    if roles.id is not None:
        ids = RowIds(grid.name(roles.id) or "id", tuple(grid.columns[roles.id].texts))
    groups = None if roles.group is None else _groups(grid, roles.group)
    layout = replace(_layout(grid, roles), text_features=features.text)
    return Dataset(features.X, y, layout.feature_names, layout, tuple(notes), ids, groups)


def _roles(grid: Grid, request: Request) -> Roles:
    if request.labels_only:
        if len(grid.columns) == 1:
            return Roles((), label=0)
        return replace(training_roles(grid, request), features=(), notes=())
    if request.like:
        return matching_roles(grid, request, request.like)
    return training_roles(grid, request)


def _refuse_totals(grid: Grid) -> None:
    """A row of totals would pass for a sample where the first column is an id or a text label."""
    first = grid.columns[0]
    if first.numbers is None and first.texts[-1].lower().rstrip(":") in ("total", "totals", "sum"):
        last = len(first) - 1
        if last and first.texts.index(first.texts[last]) == last:
            raise InputError(
                f"{grid.place(last, 0)}: this looks like a row of totals, not a sample. Remove it."
            )


def _with_distinct_names(grid: Grid) -> Grid:
    """Number the repeats of a name, so that test columns can be matched by name."""
    if grid.names is None:
        return grid
    taken, seen, names = set(grid.names), Counter[str](), []
    for at, name in enumerate(grid.names):
        # A first column without a name is an index, and is recognised as one by that.
        stem = name = name or (f"column {at + 1}" if at else "")
        while seen[stem] and name in taken:
            name = f"{stem}.{seen[stem]}"
            seen[stem] += name in taken
        seen[stem] += 1
        taken.add(name)
        names.append(name)
    notes = grid.notes
    if repeated := [name for name, count in Counter(grid.names).items() if name and count > 1]:
        notes += (f"The header repeats {listed(repeated)}; the repeats are numbered .1, .2.",)
    return replace(grid, names=names, notes=notes)


def _labels(
    grid: Grid, at: int, request: Request, decimal_commas: bool
) -> tuple[NDArray[Any] | None, list[str]]:
    column = grid.columns[at]
    distinct = set(column.texts)
    if request.like and distinct <= MISSING_TEXT:
        return None, [f"There are no labels in {grid.title(at)}."]
    numerals = all(is_numeral(cell) or cell.lower() in MISSING for cell in distinct)
    if numerals and not request.text_labels and (decimal_commas or request.like):
        column = column.replaced(",", ".")
    return parse_labels(
        column.written, lambda row: grid.place(row, at), as_text=request.text_labels
    )


def _groups(grid: Grid, at: int) -> NDArray[Any]:
    texts = grid.columns[at].texts
    for row, cell in enumerate(texts):
        if cell in MISSING_TEXT:
            raise InputError(
                f"{grid.place(row, at)}: the group is missing. Fill it in, or remove the row."
            )
    return np.array([tidied(cell) for cell in texts], object)


def _layout(grid: Grid, roles: Roles) -> Layout:
    used = {*roles.features, roles.label, roles.id}
    return Layout(
        n_features=len(roles.features),
        feature_names=tuple(map(grid.name, roles.features)) if grid.names else None,
        label_name=None if roles.label is None else grid.name(roles.label) or None,
        id_name=None if roles.id is None else grid.name(roles.id) or None,
        label_position=roles.label,
        id_position=roles.id,
        ignored_positions=tuple(at for at in range(len(grid.columns)) if at not in used),
    )
