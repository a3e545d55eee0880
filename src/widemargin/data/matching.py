"""The columns of a later table, matched to those of the schema."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from widemargin.data.fields import Overrides, Schema
from widemargin.data.grid import Grid
from widemargin.data.inference import could_be_id, is_named_id, is_serial
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.words import name_key
from widemargin.errors import InputError

LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True)
class Match:
    """Positions in the later table, from 0."""

    features: tuple[int, ...]
    """In the schema's order."""
    label: int | None = None
    id: int | None = None
    notes: tuple[str, ...] = ()


def match_columns(grid: Grid, schema: Schema, overrides: Overrides) -> Match:
    """Match by name if both tables have a header, and otherwise by position."""
    label = None
    if overrides.label is not None and overrides.label != schema.label_name:
        label = grid.require(overrides.label, "--label-column")
    elif schema.label_name and schema.label_name in (grid.names or ()):
        label = grid.find(schema.label_name)
    taken = {label, *map(grid.find, overrides.ignore)}
    free = [at for at in range(len(grid.columns)) if at not in taken]
    if grid.names and schema.has_names:
        return _by_name(grid, schema, free, label)
    return _by_position(grid, schema, free, label)


def named_label(grid: Grid, columns: Sequence[int]) -> int | None:
    """The column that is named as a label."""
    keys = {at: name_key(grid.name(at)) for at in columns}
    named = [at for at in columns if keys[at] in LABEL_NAMES[:-1]]
    # Beside a label, or beside an x with more columns to follow, y is a coordinate.
    if not named and ("x" not in keys.values() or len(keys) == 2 or keys[columns[-1]] == "y"):
        named = [at for at in columns if keys[at] == "y"]
    if len(named) > 1:
        raise InputError(
            f"{grid.source}: the label could be any of {grid.titles(named)}. "
            "Choose one with --label-column, and drop the others with --ignore if need be."
        )
    return next(iter(named), None)


def spelling_notes(known: Schema, found: Schema) -> Iterator[str]:
    """Where a later table is written in a way that could change its meaning."""
    for at, before, now in zip(
        known.feature_positions, known.features, found.features, strict=True
    ):
        title = quoted(known.title(at))
        if before.unit != now.unit and "%" in (before.unit, now.unit):
            yield f"Only one of the two tables has % in {title}. 45% is read as 45, not as 0.45."
        if before.date_order and before.date_order != now.date_order:
            yield f"The dates in {title} have another order than in training: {now.date_order}."


def _by_name(grid: Grid, schema: Schema, free: Sequence[int], label: int | None) -> Match:
    wanted = [field.name for field in schema.features]
    exact = {grid.name(at): at for at in free}
    keys = Counter(map(name_key, exact))
    claimed = set(wanted)
    loose = {
        name_key(name): at
        for name, at in exact.items()
        if keys[name_key(name)] == 1 and name not in claimed
    }
    features = tuple(exact[n] if n in exact else loose.pop(name_key(n), -1) for n in wanted)
    if missing := [name for name, at in zip(wanted, features, strict=True) if at < 0]:
        remedy = "Add them, under those names."
        if len(missing) == 1 and label is not None:
            remedy = f"Add it, or if it is the label, train with --label-column {listed(missing)}."
        raise InputError(
            f"{grid.source}: lacks {len(missing):,} of the "
            f"{counted(len(wanted), 'feature column')} that the model was trained on: "
            f"{listed(missing)}. {remedy}"
        )
    extra = sorted({*free} - {*features})

    def extra_like(own: int | None) -> int | None:
        key = None if own is None else name_key(schema.fields[own].name)
        return next((at for at in extra if name_key(grid.name(at)) == key), None)

    if label is None:
        label = extra_like(schema.label) if schema.label_name else named_label(grid, extra)
    if (id_ := extra_like(schema.id_position)) is None:
        id_ = next((at for at in extra if at != label and is_named_id(grid, at)), None)
    notes = []
    if list(features) != sorted(features):
        notes.append("The columns are in another order than in training, and are matched by name.")
    known = {field.name for field in schema.fields}
    if unused := [at for at in extra if at not in (label, id_) and grid.name(at) not in known]:
        notes.append(f"The model does not use {grid.titles(unused)}.")
    return Match(features, label, id_, tuple(notes))


def _by_position(grid: Grid, schema: Schema, free: Sequence[int], label: int | None) -> Match:
    def spare() -> list[int]:
        """The columns without a role, while there are more of them than features."""
        return rest if len(rest) > n_features else []

    rest, n_features = list(free), len(schema.features)
    if label is None:
        label = named_label(grid, spare())
        rest = [at for at in rest if at != label]
    id_ = next((at for at in spare() if is_named_id(grid, at)), None)
    rest = [at for at in rest if at != id_]
    if len(rest) == n_features:
        return Match(tuple(rest), label, id_)

    # The training table's columns: all of them, all but the label, or the features and the label.
    whole = range(len(schema.fields))
    unlabelled = [own for own in whole if own != schema.label]
    bare = [own for own in whole if own == schema.label or schema.fields[own].kind.is_used]
    for shape in (whole, unlabelled, bare):
        if len(shape) != len(grid.columns):
            continue
        places: dict[int | None, int] = {own: at for at, own in enumerate(shape)}
        y, ids = places.get(schema.label), places.get(schema.id_position)
        if len(shape) == len(whole) or ids is None or could_be_id(grid.columns[ids]):
            notes = () if y is None else (f"The label is {grid.title(y)}, as in training.",)
            return Match(tuple(places[own] for own in schema.feature_positions), y, ids, notes)

    if len(rest) == n_features + 1 and id_ is None and is_serial(grid, rest[0]):
        note = f"There is an id in {grid.title(rest[0])}."
        return Match(tuple(rest[1:]), label, rest[0], (note,))
    raise InputError(
        f"{grid.source}: has {counted(len(grid.columns), 'column')}, but the model was trained on "
        f"{counted(n_features, 'feature')}. Give the same features in the same order, and "
        "name any other column with --label-column or --ignore."
    )
