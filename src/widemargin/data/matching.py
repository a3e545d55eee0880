"""The columns of a later table, matched to those of the schema."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from widemargin.data.fields import Overrides, Schema
from widemargin.data.inference import could_be_id, is_named_id, is_serial
from widemargin.data.phrases import counted, listed
from widemargin.data.raw import RawTable
from widemargin.data.words import name_key
from widemargin.errors import InputError

LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True)
class Match:
    """Positions in the later table, from 0."""

    features: tuple[int, ...]
    """In the schema's order."""
    labels: tuple[int, ...] = ()
    id: int | None = None
    notes: tuple[str, ...] = ()


def match_columns(raw: RawTable, schema: Schema, overrides: Overrides) -> Match:
    """Match by name if both tables have a header, and otherwise by position."""
    own = [schema.fields[at].name for at in schema.labels]
    if overrides.label and list(overrides.label) != own:
        labels = raw.require(overrides.label, "--label-column")
    else:
        features = {field.name for field in schema.features}
        found = (raw.named(name) for name in own if name)
        labels = [at for at in found if at is not None and raw.name(at) not in features]
    taken = {*labels, *map(raw.find, raw.split(overrides.ignore))}
    free = [at for at in range(len(raw.columns)) if at not in taken]
    match = _by_name if raw.names and schema.has_names else _by_position
    return match(raw, schema, free, labels)


def named_label(raw: RawTable, columns: Sequence[int]) -> list[int]:
    """The column that is named as a label, if there is one."""
    keys = {at: name_key(raw.name(at)) for at in columns}
    named = [at for at in columns if keys[at] in LABEL_NAMES[:-1]]
    # Beside a label, or beside an x with more columns to follow, y is a coordinate.
    if not named and ("x" not in keys.values() or len(keys) == 2 or keys[columns[-1]] == "y"):
        named = [at for at in columns if keys[at] == "y"]
    if len(named) > 1:
        raise InputError(
            f"{raw.source}: the label could be any of {raw.titles(named)}. "
            "Choose one with --label-column, and drop the others with --ignore if need be."
        )
    return named


def _by_name(raw: RawTable, schema: Schema, free: list[int], labels: list[int]) -> Match:
    wanted = [field.name for field in schema.features]
    exact = {raw.name(at): at for at in free}
    keys = Counter(map(name_key, exact))
    claimed = set(wanted)
    others = {name: at for name, at in exact.items() if name not in claimed}
    # A column that had no name in training is known by its place.
    loose = {name_key(f"column {at + 1}"): at for at in others.values()}
    loose |= {name_key(name): at for name, at in others.items() if keys[name_key(name)] == 1}
    features = tuple(exact[n] if n in exact else loose.pop(name_key(n), -1) for n in wanted)
    if missing := [name for name, at in zip(wanted, features, strict=True) if at < 0]:
        remedy = "Add them, under those names."
        if len(missing) == 1 and labels:
            remedy = f"Add it, or if it is the label, train with --label-column {listed(missing)}."
        raise InputError(
            f"{raw.source}: lacks {len(missing):,} of the "
            f"{counted(len(wanted), 'feature column')} that the model was trained on: "
            f"{listed(missing)}. {remedy}"
        )
    extra = sorted({*free} - {*features})
    if not (labels or schema.label_name):
        labels = named_label(raw, extra)
    id_ = None
    if (own := schema.id_position) is not None:
        id_ = raw.named(schema.fields[own].name)
    if id_ not in free:
        id_ = next((at for at in extra if at not in labels and is_named_id(raw, at)), None)
    notes = []
    if list(features) != sorted(features):
        notes.append("The columns are in another order than in training, and are matched by name.")
    known = {field.name for field in schema.fields}
    if unused := [at for at in extra if at not in (*labels, id_) and raw.name(at) not in known]:
        notes.append(f"The model does not use {raw.titles(unused)}.")
    return Match(features, tuple(labels), id_, tuple(notes))


def _by_position(raw: RawTable, schema: Schema, rest: list[int], labels: list[int]) -> Match:
    def spare() -> list[int]:
        """The columns without a role, while there are more of them than features."""
        return rest if len(rest) > n_features else []

    n_features = len(schema.features)
    labels = labels or named_label(raw, spare())
    rest = [at for at in rest if at not in labels]
    id_ = next((at for at in spare() if is_named_id(raw, at)), None)
    rest = [at for at in rest if at != id_]
    if len(rest) == n_features:
        return Match(tuple(rest), tuple(labels), id_)

    # The training table's columns: all of them, all but the labels, or the features and the labels.
    whole = range(len(schema.fields))
    unlabelled = [own for own in whole if own not in schema.labels]
    bare = [own for own in whole if own in schema.labels or schema.fields[own].kind.is_used]
    for shape in (whole, unlabelled, bare):
        if len(shape) != len(raw.columns):
            continue
        places: dict[int | None, int] = {own: at for at, own in enumerate(shape)}
        ids = places.get(schema.id_position)
        if len(shape) == len(whole) or ids is None or could_be_id(raw.columns[ids]):
            y = tuple(places[own] for own in schema.labels if own in places)
            notes = (f"The label is {raw.titles(y)}, as in training.",) if y else ()
            return Match(tuple(places[own] for own in schema.feature_positions), y, ids, notes)

    if len(rest) == n_features + 1 and id_ is None and is_serial(raw, rest[0]):
        note = f"There is an id in {raw.title(rest[0])}."
        return Match(tuple(rest[1:]), tuple(labels), rest[0], (note,))
    raise InputError(
        f"{raw.source}: has {counted(len(raw.columns), 'column')}, but the model was trained on "
        f"{counted(n_features, 'feature')}. Give the same features in the same order, and "
        "name any other column with --label-column or --ignore."
    )
