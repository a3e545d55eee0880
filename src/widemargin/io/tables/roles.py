"""Which column of a training table is the label, which an id, and which are features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from widemargin.errors import InputError
from widemargin.io.phrases import listed, quoted
from widemargin.io.records import Request
from widemargin.io.tables.grid import Grid
from widemargin.io.tables.header import LABEL_NAMES, name_key
from widemargin.io.tables.kinds import is_free_text

_ID_NAME = re.compile(r"(?i:.*[\s_.-]id|id[\s_.-].*|unnamed: 0|__index_level_0__)|.*[a-z](Id|ID)")
_SERIAL_NAME = re.compile(r"(?i).*\b(code|index|key|no|nr|row|sample|serial|subject|patient)\b.*")
# Empirical. An id may repeat a little, as when a patient is seen twice; a few rows prove nothing.
_DISTINCT_SHARE = 0.9
_FEWEST_ROWS = 20
_SMALLEST_CODE = 10_000


@dataclass(frozen=True)
class Roles:
    """Positions from 0. A column that has no role is left out."""

    features: tuple[int, ...]
    label: int | None = None
    id: int | None = None
    notes: tuple[str, ...] = ()
    group: int | None = None


def training_roles(grid: Grid, request: Request) -> Roles:
    """Apply the label rules of docs/files.md."""
    ignored = {require_column(grid, column, "--ignore") for column in request.ignore}
    group = label = None
    if request.groups is not None:
        ignored.add(group := require_column(grid, request.groups, "--groups"))
    if request.label_column is not None:
        label = require_column(grid, request.label_column, "--label-column")
        if label in ignored:
            other, option = ("the group", "--groups") if label == group else ("ignored", "--ignore")
            raise InputError(
                f"{grid.file}: {grid.title(label)} is both the label and {other}. "
                f"Take it out of {option}."
            )
    free = [at for at in range(len(grid.columns)) if at not in ignored and at != label]
    wants_label = label is None and not request.labels_elsewhere
    reason = ""
    if label is None:
        label, reason = named_label(grid, free), ", because of its name"
        free = [at for at in free if at != label]

    notes = []
    empty = [at for at in free if grid.columns[at].is_empty]
    if wants_label and label is None and empty and empty[-1] == free[-1]:
        raise InputError(
            f"{grid.file}: the label would be the last, {grid.title(free[-1])}, but that is "
            "empty. Fill it in, or name the label with --label-column."
        )
    free = [at for at in free if not grid.columns[at].is_empty]
    ids = [at for at in free if has_id_name(grid, at)]
    if not ids and len(free) > 1 + (wants_label and label is None) and is_serial(grid, free[0]):
        ids = [free[0]]
    free = [at for at in free if at not in ids]
    if wants_label and label is None and free:
        label, reason = _last_as_label(grid, free), ", because it comes last"
        free.pop()
    prose = [at for at in free if is_free_text(grid.columns[at])]
    free = [at for at in free if at not in prose]

    if label is not None and not request.labels_elsewhere:
        notes.append(f"The label is {grid.title(label)}{reason}.")
    elif label is not None:
        notes.append(f"The labels come from their own file, so {grid.title(label)} is left out.")
    notes += [f"There is an id in {grid.title(at)}, which is left out." for at in ids]
    if repeating := [at for at in free if _ID_NAME.fullmatch(grid.name(at))]:
        notes.append(
            f"Named like an id but kept as a feature, for its values: {titles(grid, repeating)}. "
            "--ignore leaves a column out."
        )
    if empty:
        notes.append(f"Left out as empty: {titles(grid, empty)}.")
    if prose:
        notes.append(f"Left out as text that hardly repeats: {titles(grid, prose)}.")
    if group is not None:
        notes.append(f"The groups are in {grid.title(group)}, which is no feature.")
    if not free and not request.labels_only:
        raise InputError(
            f"{grid.file}: no column is left as a feature. Give a table with features beside the "
            "label, and commas, semicolons or tabs between its cells."
        )
    return Roles(tuple(free), label, next(iter(ids), None), tuple(notes), group)


def find_column(grid: Grid, column: str | int) -> int | None:
    """The column with this name, or else at this position from 1."""
    if isinstance(column, str) and grid.names:
        if column in grid.names:
            return grid.names.index(column)
        alike = [at for at, name in enumerate(grid.names) if name_key(name) == name_key(column)]
        if len(alike) == 1:
            return alike[0]
    if str(column).isdecimal() and 1 <= int(column) <= len(grid.columns):
        return int(column) - 1
    return None


def require_column(grid: Grid, column: str | int, option: str) -> int:
    position = find_column(grid, column)
    if position is None:
        names = f"one of {listed(grid.names, 12)}, or " if grid.names else ""
        raise InputError(
            f"{grid.file}: has no column {quoted(str(column))}{'' if names else ' and no header'}. "
            f"Give {option} {names}a position from 1 to {len(grid.columns)}."
        )
    return position


def named_label(grid: Grid, columns: Sequence[int]) -> int | None:
    """The column that is named as a label."""
    named = [at for at in columns if name_key(grid.name(at)) in LABEL_NAMES]
    # Beside "label", a "y" is a coordinate.
    named = [at for at in named if name_key(grid.name(at)) != "y"] or named
    if len(named) > 1:
        raise InputError(
            f"{grid.file}: the label could be any of {titles(grid, named)}. "
            "Choose one with --label-column, and drop the others with --ignore if need be."
        )
    return next(iter(named), None)


def has_id_name(grid: Grid, at: int) -> bool:
    """Whether a column is named `id`, or has a name like `PassengerId` and values to match."""
    name = grid.name(at)
    unnamed_index = grid.names is not None and at == 0 and not name
    if name.casefold() == "id":
        return True
    return (unnamed_index or bool(_ID_NAME.fullmatch(name))) and could_be_id(grid, at)


def could_be_id(grid: Grid, at: int) -> bool:
    """Whether a column holds words or whole numbers that hardly repeat."""
    column = grid.columns[at]
    numbers = column.numbers
    whole = column.is_text if numbers is None else np.array_equal(numbers, np.trunc(numbers))
    return whole and column.distinct_share >= _DISTINCT_SHARE


def is_serial(grid: Grid, at: int) -> bool:
    """Whether a first column, by its values, holds names, row numbers or long codes."""
    column = grid.columns[at]
    if len(column) < _FEWEST_ROWS or not could_be_id(grid, at):
        return False
    if column.numbers is None:
        return True
    if grid.names and not _SERIAL_NAME.fullmatch(grid.name(at).replace("_", " ")):
        return False
    numbers = column.numbers.astype(np.float64)
    return bool(np.all(np.diff(numbers) == 1) or numbers.min() >= _SMALLEST_CODE)


def titles(grid: Grid, columns: Sequence[int]) -> str:
    more = f" and {len(columns) - 5:,} more" if len(columns) > 5 else ""
    return ", ".join(grid.title(at) for at in columns[:5]) + more


def _last_as_label(grid: Grid, columns: Sequence[int]) -> int:
    last = columns[-1]
    text = [at for at in columns if grid.columns[at].is_text]
    if text and last not in text:
        raise InputError(
            f"{grid.file}: the label is ambiguous: it could be the last, {grid.title(last)}, or "
            f"the text in {grid.title(text[0])}. Choose with --label-column {text[0] + 1} or "
            f"--label-column {last + 1}."
        )
    return last
