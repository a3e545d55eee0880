"""A grid to a dataset: the features under their schema, the labels, the ids and the groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.arrow import among
from widemargin.data.fields import ColumnRef, Field, Kind, Overrides, Schema
from widemargin.data.grid import Grid
from widemargin.data.inference import infer_fields
from widemargin.data.matching import match_columns, spelling_notes
from widemargin.data.parsing import read_table
from widemargin.data.records import Dataset, Layout, Request, RowIds
from widemargin.data.tables.labels import given_label, last_as_label, read_labels
from widemargin.data.training import training_table
from widemargin.data.words import tidied
from widemargin.errors import InputError

_FEWEST_ADDED = 5


def table_dataset(grid: Grid, request: Request) -> Dataset:
    request = replace(request, columns=_with_lists_split(request.columns, grid))
    grid = _without_totals(grid)
    if request.labels_only:
        return _label_dataset(grid, request)
    if request.like:
        return _later_dataset(grid, request, request.like)
    return _training_dataset(grid, request)


def _without_totals(grid: Grid) -> Grid:
    """A last row that adds up the others is no sample, whatever it is called."""
    last, n_totals = len(grid.columns[0]) - 1, 0
    for numbers in (cells.numbers for cells in grid.columns):
        if numbers is not None and not np.isnan(numbers[last]):
            with np.errstate(all="ignore"):
                total = np.nansum(numbers[:last], dtype=np.float64)
            if not np.isclose(numbers[last], total, rtol=1e-6, atol=0):
                return grid
            n_totals += bool(np.count_nonzero(np.nan_to_num(numbers[:last])) >= _FEWEST_ADDED)
    if n_totals < 2:
        return grid
    note = f"{grid.row_place(last).capitalize()} holds the totals of the others, and is skipped."
    columns = [replace(cells, array=cells.array[:last]) for cells in grid.columns]
    return replace(grid, columns=columns, notes=(*grid.notes, note))


def _with_lists_split(columns: Overrides, grid: Grid) -> Overrides:
    """Let "a,b" stand for two columns, unless one has that name."""

    def split(refs: Sequence[ColumnRef]) -> tuple[ColumnRef, ...]:
        lists = (str(ref).split(",") if grid.find(ref) is None else [ref] for ref in refs)
        return tuple(ref for each in lists for ref in each)

    return replace(
        columns,
        ignore=split(columns.ignore),
        categorical=split(columns.categorical),
        numeric=split(columns.numeric),
        text=split(columns.text),
        date=split(columns.date),
    )


def _training_dataset(grid: Grid, request: Request) -> Dataset:
    fields, label, reason = _fields_and_label(grid, request)
    y, notes = None, list(grid.notes)
    if label is not None and request.labels_elsewhere:
        notes.append(f"The labels come from their own file, so {grid.title(label)} is left out.")
    elif label is not None:
        fields[label], y, label_notes = read_labels(grid, label, fields[label], request)
        notes += [f"The label is {grid.title(label)}{reason}.", *label_notes]
    table, table_notes = training_table(grid, fields, request.columns, label)
    groups = None
    if request.columns.groups is not None:
        at = grid.require(request.columns.groups, "--groups")
        groups = _groups(grid, at)
        notes.append(f"The groups are in {grid.title(at)}, which is no feature.")
    schema = table.schema
    layout = Layout(schema.n_features, schema)
    # Training rows are not predicted, so their ids serve only to check those of a label file.
    ids = _ids(grid, schema.id_position) if request.labels_elsewhere else None
    return Dataset(table.simplified(), y, layout, (*notes, *table_notes), ids, groups)


def _later_dataset(grid: Grid, request: Request, like: Layout) -> Dataset:
    schema = like.schema or Schema.of_numbers(like.n_features)
    match = match_columns(grid, schema, request.columns)
    table = read_table(grid, schema, match.features)
    y, notes = None, list[str]()
    if match.label is not None and not request.labels_elsewhere:
        _, y, notes = read_labels(grid, match.label, _label_field(schema), request)
    notes = [*grid.notes, *match.notes, *spelling_notes(schema, table.schema), *notes]
    return Dataset(table.simplified(), y, like, tuple(notes), _ids(grid, match.id))


def _label_dataset(grid: Grid, request: Request) -> Dataset:
    label: int | None = 0
    id_ = None
    if len(grid.columns) > 1:
        fields, label, _ = _fields_and_label(grid, request)
        id_ = Schema(tuple(fields)).id_position
    _, y, notes = (None, None, []) if label is None else read_labels(grid, label, Field(), request)
    rows = np.empty((len(grid.columns[0]), 0))
    return Dataset(rows, y, Layout(0), (*grid.notes, *notes), _ids(grid, id_))


def _fields_and_label(grid: Grid, request: Request) -> tuple[list[Field], int | None, str]:
    label, reason = given_label(grid, request)
    fields = infer_fields(grid, request.columns, label)
    if label is None and not request.labels_elsewhere:
        label = last_as_label(grid, fields, request)
        is_last = label == len(fields) - 1
        reason = ", because it comes last" if is_last else ", as the last that could be one"
    if label is not None:
        fields[label] = replace(fields[label], kind=Kind.CATEGORY)
    return fields, label, reason


def _label_field(schema: Schema) -> Field:
    return Field() if schema.label is None else schema.fields[schema.label]


def _ids(grid: Grid, at: int | None) -> RowIds | None:
    if at is None:
        return None
    return RowIds(grid.name(at) or "id", tuple(map(str.strip, grid.columns[at].texts.to_pylist())))


def _groups(grid: Grid, at: int) -> NDArray[Any]:
    cells = grid.columns[at]
    if (gaps := among(cells.distinct, ("", "?"))).any():
        raise InputError(
            f"{grid.place(cells.first_row(int(gaps.argmax())), at)}: the group is missing. "
            "Fill it in, or remove the row."
        )
    return np.array([tidied(cell) for cell in cells.distinct.to_pylist()], object)[cells.codes]
