"""What IDX and NumPy files share: an array whose first axis counts the samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.labels import numeric_labels, parse_labels, side_by_side
from widemargin.data.phrases import counted
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import Source
from widemargin.data.table import narrowed
from widemargin.errors import InputError


def array_dataset(
    source: Source,
    options: ReadOptions,
    samples: NDArray[Any],
    labels: NDArray[Any] | None = None,
    notes: tuple[str, ...] = (),
) -> Dataset:
    """Flatten each sample to a row. A flat array is one feature, or one row to predict."""
    if options.labels_only:
        return _label_dataset(source, options, samples if labels is None else labels)
    if samples.dtype.kind not in "biuf" or samples.ndim == 0 or samples.size == 0:
        raise InputError(
            f"{source}: holds an array of shape {samples.shape} and type {samples.dtype}. "
            "Give an array of numbers with one row for each sample."
        )
    if options.transpose:
        samples = np.moveaxis(samples, -1, 0)
    if samples.ndim == 1 and options.like and options.like.n_features == len(samples):
        samples = samples[np.newaxis]
    X = samples.reshape(len(samples), -1)
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        row, column = np.unravel_index(np.argmin(np.isfinite(X)), X.shape)
        raise InputError(
            f"{source}, row {row + 1}, column {column + 1}: {X[row, column]} is not a finite "
            "number. Replace it, or remove the row."
        )

    if options.columns.sets_kinds:
        raise InputError(
            f"{source}: is an array of plain numbers. Save it as a table to give its columns "
            "kinds or marks for gaps."
        )
    width = X.shape[1]
    chosen = _chosen_columns(source, options, width)
    if at := chosen["label"]:
        labels = X[:, at]
        notes = (f"The label is column {' and '.join(str(each + 1) for each in at)}.",)
    groups, weights = (X[:, chosen[r][0]] if chosen[r] else None for r in ("groups", "weights"))
    dropped = sorted({at for each in chosen.values() for at in each})
    if dropped:
        X = np.delete(X, dropped, axis=1)
    if X.shape[1] == 0:
        raise InputError(f"{source}: no column is left as a feature. Ignore fewer columns.")
    columns = [] if labels is None else [*labels.T] if chosen["label"] else [labels]
    y = side_by_side([label_vector(source, options, column) for column in columns])
    if y is not None and len(y) != len(X):
        raise InputError(
            f"{source}: has {counted(len(X), 'sample')} but {counted(len(y), 'label')}. "
            "Give one label for each sample."
        )

    if X.dtype.kind != "f":
        X = narrowed(X)
    elif X.dtype != np.float32:
        X = X.astype(np.float64, copy=False)
    if dropped:
        at, others = chosen["label"], {*dropped} - {*chosen["label"]}
        fields = (Field(kind=Kind.IGNORED if at in others else Kind.NUMBER) for at in range(width))
        layout = Layout(X.shape[1], Schema(tuple(fields), next(iter(at), None), tuple(at[1:])))
    else:
        layout = Layout(width, image_shape=samples.shape[1:] if samples.ndim in (3, 4) else None)
    return Dataset(np.ascontiguousarray(X), y, layout, notes, groups=groups, weights=weights)


def label_vector(source: Source, options: ReadOptions, labels: NDArray[Any]) -> NDArray[Any]:
    """A flat array, or a single column, as labels."""
    if labels.ndim == 0 or labels.size != len(labels):
        raise InputError(
            f"{source}: the labels have shape {labels.shape}. Give one label for each sample."
        )
    labels = labels.ravel()
    if labels.dtype.kind in "biuf" and np.isfinite(labels).all():
        labels = numeric_labels(labels)
        return labels.astype(str) if options.text_labels else labels
    cells = [
        label.decode(source.encoding, "backslashreplace")
        if isinstance(label, bytes)
        else str(label)
        for label in labels.tolist()
    ]
    as_text = options.text_labels or (labels.dtype.kind != "f" and options.like is None)
    return parse_labels(cells, lambda row: f"{source}, row {row + 1}", as_text=as_text)[0]


def _label_dataset(source: Source, options: ReadOptions, labels: NDArray[Any]) -> Dataset:
    y = label_vector(source, options, labels)
    return Dataset(np.empty((len(y), 0)), y, Layout(0))


def _chosen_columns(source: Source, options: ReadOptions, width: int) -> dict[str, list[int]]:
    """For each role but that of a feature, the positions of its columns."""
    chosen = {role: list[int]() for role in ("label", "ignore", "groups", "weights")}
    if like := options.like:
        if width == like.n_features:
            return chosen
        if (schema := like.schema) and width == len(schema.fields):
            others = {*range(width)} - {*schema.feature_positions}
            return chosen | {"label": [*schema.labels], "ignore": [*others]}
    given = vars(options.columns)
    return {role: [_position(source, column, width) for column in given[role]] for role in chosen}


def _position(source: Source, column: str | int, width: int) -> int:
    if str(column).isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise InputError(
        f"{source}: has no column {column!r}. An array's columns have no names, so give a "
        f"position from 1 to {width}."
    )
