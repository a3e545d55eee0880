"""The roles of a test table's columns, matched to those of the training file."""

from collections import Counter
from collections.abc import Sequence

from widemargin.errors import InputError
from widemargin.io.phrases import counted, listed
from widemargin.io.records import Layout, Request
from widemargin.io.tables.grid import Grid
from widemargin.io.tables.header import name_key
from widemargin.io.tables.roles import (
    Roles,
    could_be_id,
    find_column,
    has_id_name,
    is_serial,
    named_label,
    require_column,
    titles,
)


def matching_roles(grid: Grid, request: Request, like: Layout) -> Roles:
    """Match by name if both files have a header, and otherwise by position."""
    label = None
    if request.label_column is not None and request.label_column != like.label_name:
        label = require_column(grid, request.label_column, "--label-column")
    elif like.label_name and like.label_name in {*(grid.names or ())}:
        label = find_column(grid, like.label_name)
    ignored = {find_column(grid, column) for column in request.ignore}
    free = [at for at in range(len(grid.columns)) if at not in ignored and at != label]
    if grid.names and like.feature_names:
        return _by_name(grid, like, free, label)
    return _by_position(grid, like, free, label)


def _by_name(grid: Grid, like: Layout, free: Sequence[int], label: int | None) -> Roles:
    wanted = like.feature_names or ()
    exact = {grid.name(at): at for at in free}
    keys = Counter(map(name_key, exact))
    claimed = set(wanted)
    loose = {
        name_key(name): at
        for name, at in exact.items()
        if keys[name_key(name)] == 1 and name not in claimed
    }
    found = {
        name: exact[name] if name in exact else loose.pop(name_key(name), -1) for name in wanted
    }
    if missing := [name for name, at in found.items() if at < 0]:
        raise InputError(
            f"{grid.file}: lacks {len(missing):,} of the {counted(len(wanted), 'feature column')} "
            f"that the model was trained on: {listed(missing)}. Add them, under those names."
        )
    features = tuple(found.values())
    extra = sorted({*free} - {*features})

    def extra_named(name: str | None) -> int | None:
        return next(
            (at for at in extra if name and name_key(grid.name(at)) == name_key(name)), None
        )

    if label is None:
        label = extra_named(like.label_name) if like.label_name else named_label(grid, extra)
    id_ = extra_named(like.id_name)
    if id_ is None:
        id_ = next((at for at in extra if at != label and has_id_name(grid, at)), None)
    notes = []
    if list(features) != sorted(features):
        notes.append("The columns are in another order than in training, and are matched by name.")
    if unused := [at for at in extra if at not in (label, id_)]:
        notes.append(f"The model does not use {titles(grid, unused)}.")
    return Roles(features, label, id_, tuple(notes))


def _by_position(grid: Grid, like: Layout, free: Sequence[int], label: int | None) -> Roles:
    def spare() -> list[int]:
        """The columns without a role, while there are more of them than features."""
        return rest if len(rest) > like.n_features else []

    rest = list(free)
    if label is None:
        label = named_label(grid, spare())
        rest = [at for at in rest if at != label]
    id_ = next((at for at in spare() if has_id_name(grid, at)), None)
    rest = [at for at in rest if at != id_]
    if len(rest) == like.n_features:
        return Roles(tuple(rest), label, id_)

    for roles in _training_shapes(like):
        if len(roles) == len(grid.columns):
            id_ = roles.index("id") if "id" in roles else None
            if len(roles) < like.n_columns and id_ is not None and not could_be_id(grid, id_):
                continue
            features = tuple(at for at, role in enumerate(roles) if role == "feature")
            label = roles.index("label") if "label" in roles else None
            notes = () if label is None else (f"The label is {grid.title(label)}, as in training.",)
            return Roles(features, label, id_, notes)

    if len(rest) == like.n_features + 1 and id_ is None and is_serial(grid, rest[0]):
        return Roles(
            tuple(rest[1:]), label, rest[0], (f"There is an id in {grid.title(rest[0])}.",)
        )
    raise InputError(
        f"{grid.file}: has {counted(len(grid.columns), 'column')}, but the model was trained on "
        f"{counted(like.n_features, 'feature')}. Give the same features in the same order, and "
        "name any other column with --label-column or --ignore."
    )


def _training_shapes(like: Layout) -> list[list[str]]:
    """The role of each column in the training table: whole, less its label, and less its id."""
    special = dict.fromkeys(like.ignored_positions, "ignored")
    for position, role in ((like.label_position, "label"), (like.id_position, "id")):
        if position is not None:
            special[position] = role
    whole = [special.get(at, "feature") for at in range(like.n_columns)]
    return [
        whole,
        [role for role in whole if role != "label"],
        [role for role in whole if role in ("feature", "label")],
    ]
