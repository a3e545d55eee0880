"""A raw table to a dataset: its columns get their roles, with a note on each decision.

A training table suggests a schema. The columns of a later one are matched to that.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from widemargin.data.arrow import among
from widemargin.data.cells import RawTable
from widemargin.data.fields import ColumnRef, Field, Kind, Overrides, Schema
from widemargin.data.inference import (
    could_be_id,
    counts_rows,
    infer_fields,
    is_named_id,
    is_serial,
    left_out,
)
from widemargin.data.labels import named_label, read_labels, side_by_side
from widemargin.data.numbers import gap_code, is_sure_gap
from widemargin.data.parsing import ColumnReader, read_table
from widemargin.data.phrases import counted, listed
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.summary import spelling_notes, training_notes
from widemargin.data.table import Column, Table
from widemargin.data.words import name_key
from widemargin.errors import InputError

_OUTCOME = re.compile(
    "amount|charges|cost|count|fare|income|outcome|output|price|profit|quality|rating|rent|"
    "response|result|revenue|salary|sales|score|value|yield"
)


def training_dataset(raw: RawTable, options: ReadOptions, *, plain: bool = False) -> Dataset:
    """In a `plain` table, every column is a feature unless the options say otherwise."""
    labels, reason = _given_labels(raw, options)
    fields = infer_fields(raw, options.columns, labels, keep_all=plain)
    if not (labels or options.labels or plain):
        labels = _last_as_label(raw, fields, options)
        is_last = labels == [len(fields) - 1]
        reason = ", because it comes last" if is_last else ", as the last that could be one"
    columns, notes = [], list(raw.notes)
    for at in labels:
        fields[at] = replace(fields[at], kind=Kind.CATEGORY, is_id=False)
        if options.labels:
            notes.append(f"The labels come from their own file, so {raw.title(at)} is left out.")
        else:
            notes += [] if options.labels_only else [f"The label is {raw.title(at)}{reason}."]
            fields[at], column = read_labels(raw, at, fields[at], options, notes)
            columns.append(column)
    if options.labels_only:
        ids = raw.ids(Schema(tuple(fields)).id_position)
        return Dataset(np.empty((len(raw), 0)), side_by_side(columns), Layout(0), (*notes,), ids)
    table, table_notes = training_table(raw, fields, options.columns, labels, find_gaps=True)
    per_row: dict[str, Any] = {}
    for role, read in _PER_ROW.items():
        for at in raw.require(getattr(options.columns, role), f"--{role}"):
            if role in per_row:
                raise InputError(f"{raw.source}: --{role} names several columns. Give it one.")
            per_row[role] = read(raw, at)
            notes.append(f"The {role} are in {raw.title(at)}, which is no feature.")
    y, layout = side_by_side(columns), Layout(table.schema.n_features, table.schema)
    # Training rows are not predicted, so their ids serve only to check those of a label file.
    ids = raw.ids(table.schema.id_position) if options.labels else None
    return Dataset(table.simplified(), y, layout, (*notes, *table_notes), ids, **per_row)


def training_table(
    raw: RawTable, fields: list[Field], overrides: Overrides, labels: Sequence[int], find_gaps: bool
) -> tuple[Table, list[str]]:
    """With `find_gaps`, a code such as -999 is one, except in a column that is called numeric."""
    if not (schema := Schema(tuple(fields), tuple(labels))).features:
        # Names or addresses that stand alone beside a label are what there is to learn from.
        for at in schema.positions(Kind.ID):
            if raw.columns[at].numbers is None and not is_named_id(raw, at):
                fields[at] = replace(fields[at], kind=Kind.TEXT)
    if not (schema := Schema(tuple(fields), tuple(labels))).features:
        remedy = "Give features beside the label, with commas, semicolons or tabs between cells."
        raise InputError(f"{raw.source}: no column is left as a feature. {remedy}")
    table, as_given = read_table(raw, schema), raw.require(overrides.numeric, "--numeric")
    for at, (field, column) in zip(schema.feature_positions, table.items(), strict=True):
        code = find_gaps and field.kind is Kind.NUMBER and at not in as_given and gap_code(column)
        if code and is_sure_gap(code):
            fields[at] = replace(fields[at], missing=(*field.missing, f"{code:.15g}"))
    if (coded := Schema(tuple(fields), tuple(labels))) != schema:
        table = read_table(raw, coded)
    return table, [*_role_notes(raw, table.schema, overrides), *training_notes(table)]


def _role_notes(raw: RawTable, schema: Schema, overrides: Overrides) -> Iterator[str]:
    if len(ids := schema.positions(Kind.ID)) > 1:
        yield f"There are ids in {raw.titles(ids)}, which are left out."
    elif ids:
        yield f"There is an id in {raw.titles(ids)}, which is left out."
    if which := raw.titles([at for at in schema.feature_positions if counts_rows(raw.columns[at])]):
        yield f"Kept as a feature, though it counts the rows: {which}. --ignore leaves it out."
    unasked = sorted({*schema.positions(Kind.IGNORED)} - {*left_out(raw, overrides)})
    if unusable := [at for at in unasked if raw.columns[at].declared or raw.columns[at].is_empty]:
        yield f"Left out as empty, or as neither numbers nor text: {raw.titles(unusable)}."


def _given_labels(raw: RawTable, options: ReadOptions) -> tuple[list[int], str]:
    """The labels that the user, a name or the test file points to, and the reason."""
    taken = left_out(raw, options.columns)
    labels = raw.require(options.columns.label, "--label-column")
    for at in taken.keys() & labels:
        both = f"{raw.title(at)} is both the label and given to {taken[at]}"
        raise InputError(f"{raw.source}: {both}. Take it out of {taken[at]}.")
    if labels or (options.labels_only and len(raw.columns) == 1):
        return labels or [0], ""
    free = [at for at in range(len(raw.columns)) if at not in taken]
    if (named := named_label(raw, free)) or options.labels or not raw.names:
        return named, ", because of its name"
    tested = {"", *map(name_key, options.test_names() or raw.names)}
    lacking = [at for at in free if name_key(raw.name(at)) not in tested]
    return lacking if len(lacking) == 1 else [], ", because the test file lacks it"


def _last_as_label(raw: RawTable, fields: Sequence[Field], options: ReadOptions) -> list[int]:
    """The last column that could be a label, unless another is as likely."""
    taken = left_out(raw, options.columns)
    free = [at for at, field in enumerate(fields) if field.kind is not Kind.ID and at not in taken]
    if free and raw.columns[free[-1]].is_empty:
        return free[-1:]  # It is then refused, as a label that is empty.
    able = [at for at in free if fields[at].kind in (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY)]
    if not (able := [at for at in able if not fields[at].is_id or at == able[-1]]):
        return []
    last, words = able[-1], [at for at in able if fields[at].kind is Kind.CATEGORY]
    name, others = name_key(raw.name(last)), [at for at in able if name_key(raw.name(at)) == "y"]
    starts_with_date = fields[free[0]].kind is Kind.DATE
    if words == able[:1] != [last] and not (starts_with_date or _OUTCOME.search(name)):
        others = words
    elif able[:-1] and raw.columns[last].array.null_count > len(raw) / 2:  # Such as remarks
        others = able[-2:]
    elif name not in ("x", "z") or not others:
        return [last]
    raise InputError(
        f"{raw.source}: the label is ambiguous: it could be the last, {raw.title(last)}, or "
        f"{raw.title(others[0])}. Choose with --label-column {others[0] + 1} or "
        f"--label-column {last + 1}."
    )


def _weights(raw: RawTable, at: int) -> Column:
    weights = ColumnReader(raw, at, Field(), False).read()[1].astype(np.float64)
    if not (sound := weights >= 0).all():
        raise raw.fault(at, sound.argmin(), "the weight is missing or negative. Give one from 0.")
    return weights


def _groups(raw: RawTable, at: int) -> Column:
    cells = raw.columns[at]
    if (gaps := among(cells.distinct, ("", "?"))).any():
        raise raw.fault(at, cells.first_row(gaps.argmax()), "the group is missing. Fill it in.")
    return np.array(cells.tidy(), object)[cells.codes]


_PER_ROW = {"groups": _groups, "weights": _weights}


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
    per_row: dict[str, Any] = {
        role: read(raw, at)
        for role, read in _PER_ROW.items()
        for column in getattr(options.columns, role)
        if labels or options.labels
        if (at := _as_in_training(raw, schema, column)) is not None
    }
    return Dataset(table.simplified(), y, like, tuple(notes), raw.ids(id_), **per_row)


def _as_in_training(raw: RawTable, schema: Schema, column: ColumnRef) -> int | None:
    """Where a later table has a column that an option names by its name or place in training."""
    if not (raw.names and schema.has_names):
        return raw.find(column) if len(raw.columns) == len(schema.fields) else None
    places = {str(at): field.name for at, field in enumerate(schema.fields, 1)}
    return raw.named(places.get(str(column), str(column)))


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
        what = f"{counted(len(wanted), 'feature column')} that the model was trained on"
        cause = f"lacks {len(missing):,} of the {what}: {listed(missing)}"
        raise InputError(f"{raw.source}: {cause}. {remedy}")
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
