"""A raw table to a dataset: the features under their schema, the labels, the ids and the groups."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.arrow import Floats, among
from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.inference import infer_fields
from widemargin.data.labels import given_labels, last_as_label, read_labels, side_by_side
from widemargin.data.matching import match_columns
from widemargin.data.parsing import ColumnReader, read_table
from widemargin.data.phrases import counted
from widemargin.data.raw import RawTable
from widemargin.data.records import Dataset, Layout, ReadOptions, RowIds
from widemargin.data.summary import spelling_notes
from widemargin.data.totals import without_totals
from widemargin.data.training import training_table
from widemargin.data.words import tidied
from widemargin.errors import InputError


def table_dataset(raw: RawTable, options: ReadOptions) -> Dataset:
    raw = raw if options.is_part else without_totals(raw)
    if options.labels_only:
        return _label_dataset(raw, options)
    if options.like:
        return _later_dataset(raw, options, options.like)
    return _training_dataset(raw, options)


def _training_dataset(raw: RawTable, options: ReadOptions) -> Dataset:
    fields, labels, reason = _fields_and_labels(raw, options)
    columns, notes = [], list(raw.notes)
    for at in labels:
        if options.labels:
            notes.append(f"The labels come from their own file, so {raw.title(at)} is left out.")
        else:
            fields[at], y, label_notes = read_labels(raw, at, fields[at], options)
            notes += [f"The label is {raw.title(at)}{reason}.", *label_notes]
            columns.append(y)
    table, table_notes = training_table(raw, fields, options.columns, labels)
    per_row: dict[str, Any] = {}
    for role, read in (("groups", _groups), ("weights", _weights)):
        for at in raw.require(getattr(options.columns, role), f"--{role}"):
            if role in per_row:
                raise InputError(f"{raw.source}: --{role} names several columns. Give it one.")
            per_row[role] = read(raw, at)
            notes.append(f"The {role} are in {raw.title(at)}, which is no feature.")
    layout = Layout(table.schema.n_features, table.schema)
    # Training rows are not predicted, so their ids serve only to check those of a label file.
    ids = _ids(raw, table.schema.id_position) if options.labels else None
    y = side_by_side(columns)
    return Dataset(table.simplified(), y, layout, (*notes, *table_notes), ids, **per_row)


def _later_dataset(raw: RawTable, options: ReadOptions, like: Layout) -> Dataset:
    schema = like.schema or Schema.of_numbers(like.n_features)
    match = match_columns(raw, schema, options.columns)
    table = read_table(raw, schema, match.features)
    columns, notes = [], [*raw.notes, *match.notes, *spelling_notes(schema, table.schema)]
    fields = [schema.fields[at] for at in schema.labels] or [Field()]
    if len(match.labels) == len(fields) and not options.labels:
        for at, field in zip(match.labels, fields, strict=True):
            _, y, label_notes = read_labels(raw, at, field, options)
            columns.append(y)
            notes += label_notes
    elif match.labels and not options.labels:
        notes.append(f"The model has {counted(len(fields), 'label')}, so the rows are not scored.")
    y = side_by_side(columns)
    return Dataset(table.simplified(), y, like, tuple(notes), _ids(raw, match.id))


def _label_dataset(raw: RawTable, options: ReadOptions) -> Dataset:
    fields, labels = [Field(missing=options.columns.missing)], [0]
    if len(raw.columns) > 1:
        fields, labels, _ = _fields_and_labels(raw, options)
    y, notes = None, list[str]()
    for at in labels:
        _, y, notes = read_labels(raw, at, fields[at], options)
    ids = _ids(raw, Schema(tuple(fields)).id_position)
    return Dataset(np.empty((len(raw), 0)), y, Layout(0), (*raw.notes, *notes), ids)


def _fields_and_labels(raw: RawTable, options: ReadOptions) -> tuple[list[Field], list[int], str]:
    labels, reason = given_labels(raw, options)
    fields = infer_fields(raw, options.columns, labels)
    if not labels and not options.labels:
        labels = last_as_label(raw, fields, options)
        is_last = labels == [len(fields) - 1]
        reason = ", because it comes last" if is_last else ", as the last that could be one"
    for at in labels:
        fields[at] = replace(fields[at], kind=Kind.CATEGORY, is_id=False)
    return fields, labels, reason


def _weights(raw: RawTable, at: int) -> Floats:
    weights = ColumnReader(raw, at, Field(), False).read()[1].astype(np.float64)
    if not (sound := weights >= 0).all():
        raise InputError(
            f"{raw.place(int(sound.argmin()), at)}: the weight is missing or negative. "
            "Give a number from 0, or remove the row."
        )
    return weights


def _ids(raw: RawTable, at: int | None) -> RowIds | None:
    if at is None:
        return None
    return RowIds(raw.name(at) or "id", tuple(map(str.strip, raw.columns[at].texts.to_pylist())))


def _groups(raw: RawTable, at: int) -> NDArray[Any]:
    cells = raw.columns[at]
    if (gaps := among(cells.distinct, ("", "?"))).any():
        raise InputError(
            f"{raw.place(cells.first_row(int(gaps.argmax())), at)}: the group is missing. "
            "Fill it in, or remove the row."
        )
    return np.array([tidied(cell) for cell in cells.distinct.to_pylist()], object)[cells.codes]
