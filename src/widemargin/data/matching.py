"""A later table, whose columns are matched to those of the schema."""

from collections import Counter
from typing import NamedTuple

from widemargin.data.cells import RawTable
from widemargin.data.fields import Field, Overrides, Schema
from widemargin.data.inference import could_be_id, is_named_id, is_serial
from widemargin.data.labels import named_label, read_labels, side_by_side
from widemargin.data.parsing import read_table
from widemargin.data.phrases import counted, listed
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.summary import spelling_notes
from widemargin.data.words import name_key
from widemargin.errors import InputError


class Match(NamedTuple):
    """Positions in the later table, from 0. The features are in the schema's order."""

    features: list[int]
    labels: list[int]
    id: int | None
    notes: list[str]


def later_dataset(raw: RawTable, options: ReadOptions, like: Layout) -> Dataset:
    schema, y = like.schema or Schema.of_numbers(like.n_features), None
    features, labels, id_, notes = match_columns(raw, schema, options.columns)
    table = read_table(raw, schema, features)
    notes = [*raw.notes, *notes, *spelling_notes(schema, table.schema)]
    fields = [schema.fields[at] for at in schema.labels] or [Field()]
    if len(labels) == len(fields) and not options.labels:
        pairs = zip(labels, fields, strict=True)
        y = side_by_side([read_labels(raw, at, field, options, notes)[1] for at, field in pairs])
    elif labels and not options.labels:
        notes.append(f"The model has {counted(len(fields), 'label')}, so the rows are not scored.")
    return Dataset(table.simplified(), y, like, tuple(notes), raw.ids(id_))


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
    return (_by_name if raw.names and schema.has_names else _by_position)(raw, schema, free, labels)


def _by_name(raw: RawTable, schema: Schema, free: list[int], labels: list[int]) -> Match:
    wanted, exact = [field.name for field in schema.features], {raw.name(at): at for at in free}
    keys, claimed = Counter(map(name_key, exact)), set(wanted)
    others = {name: at for name, at in exact.items() if name not in claimed}
    # A column that had no name in training is known by its place.
    loose = {name_key(f"column {at + 1}"): at for at in others.values()}
    loose |= {name_key(name): at for name, at in others.items() if keys[name_key(name)] == 1}
    features = [exact[n] if n in exact else loose.pop(name_key(n), -1) for n in wanted]
    if missing := [name for name, at in zip(wanted, features, strict=True) if at < 0]:
        remedy = "Add them, under those names."
        if len(missing) == 1 and labels:
            remedy = f"Add it, or if it is the label, train with --label-column {listed(missing)}."
        raise InputError(
            f"{raw.source}: lacks {len(missing):,} of the {counted(len(wanted), 'feature column')} "
            f"that the model was trained on: {listed(missing)}. {remedy}"
        )
    extra, own, notes = sorted({*free} - {*features}), schema.id_position, []
    if not (labels or schema.label_name):
        labels = named_label(raw, extra)
    if (id_ := None if own is None else raw.named(schema.fields[own].name)) not in free:
        id_ = next((at for at in extra if at not in labels and is_named_id(raw, at)), None)
    if features != sorted(features):
        notes.append("The columns are in another order than in training, and are matched by name.")
    known = {field.name for field in schema.fields}
    if unused := [at for at in extra if at not in (*labels, id_) and raw.name(at) not in known]:
        notes.append(f"The model does not use {raw.titles(unused)}.")
    return Match(features, labels, id_, notes)


def _by_position(raw: RawTable, schema: Schema, rest: list[int], labels: list[int]) -> Match:
    n_features, id_ = len(schema.features), None
    if not labels and len(rest) > n_features:
        labels = named_label(raw, rest)
    if len(rest := [at for at in rest if at not in labels]) > n_features:
        id_ = next((at for at in rest if is_named_id(raw, at)), None)
    if len(rest := [at for at in rest if at != id_]) == n_features:
        return Match(rest, labels, id_, [])

    # The training table's columns: all of them, all but the labels, or the features and the labels.
    whole = range(len(schema.fields))
    unlabelled = [own for own in whole if own not in schema.labels]
    bare = [own for own in whole if own in schema.labels or schema.fields[own].kind.is_used]
    for shape in (each for each in (whole, unlabelled, bare) if len(each) == len(raw.columns)):
        places: dict[int | None, int] = {own: at for at, own in enumerate(shape)}
        ids = places.get(schema.id_position)
        if len(shape) == len(whole) or ids is None or could_be_id(raw.columns[ids]):
            y = [places[own] for own in schema.labels if own in places]
            notes = [f"The label is {raw.titles(y)}, as in training."] if y else []
            return Match([places[own] for own in schema.feature_positions], y, ids, notes)

    if len(rest) == n_features + 1 and id_ is None and is_serial(raw, rest[0]):
        return Match(rest[1:], labels, rest[0], [f"There is an id in {raw.title(rest[0])}."])
    raise InputError(
        f"{raw.source}: has {counted(len(raw.columns), 'column')}, but the model was trained on "
        f"{counted(n_features, 'feature')}. Give the same features in the same order, and "
        "name any other column with --label-column or --ignore."
    )
