"""What IDX and NumPy files share: an array whose first axis counts the samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.labels import numeric_labels, parse_labels
from widemargin.data.phrases import counted
from widemargin.data.records import Dataset, Layout, Request
from widemargin.data.source import Source
from widemargin.data.table import narrowed
from widemargin.errors import InputError


def array_dataset(
    source: Source,
    request: Request,
    samples: NDArray[Any],
    labels: NDArray[Any] | None = None,
    notes: tuple[str, ...] = (),
) -> Dataset:
    """Flatten each sample to a row. A flat array is one feature, or one row to predict."""
    if request.labels_only:
        return _label_dataset(source, request, samples if labels is None else labels)
    if samples.dtype.kind not in "biuf" or samples.ndim == 0 or samples.size == 0:
        raise InputError(
            f"{source}: holds an array of shape {samples.shape} and type {samples.dtype}. "
            "Give an array of numbers with one row for each sample."
        )
    if request.transpose:
        samples = np.moveaxis(samples, -1, 0)
    if samples.ndim == 1 and request.like and request.like.n_features == len(samples):
        samples = samples[np.newaxis]
    X = samples.reshape(len(samples), -1)
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        row, column = np.unravel_index(np.argmin(np.isfinite(X)), X.shape)
        raise InputError(
            f"{source}, row {row + 1}, column {column + 1}: {X[row, column]} is not a finite "
            "number. Replace it, or remove the row."
        )

    if request.columns.sets_kinds:
        raise InputError(
            f"{source}: is an array of plain numbers. Save it as a table to give its columns "
            "kinds or marks for gaps."
        )
    width = X.shape[1]
    label, ignored = _chosen_columns(source, request, width)
    if label is not None:
        labels, notes = X[:, label], (f"The label is column {label + 1}.",)
    groups = None
    if request.columns.groups is not None:
        at = _position(source, request.columns.groups, X.shape[1])
        groups, ignored = X[:, at], tuple(sorted({*ignored, at} - {label}))
    dropped = [*ignored, *([] if label is None else [label])]
    if dropped:
        X = np.delete(X, dropped, axis=1)
    if X.shape[1] == 0:
        raise InputError(f"{source}: no column is left as a feature. Ignore fewer columns.")
    y = None if labels is None else label_vector(source, request, labels)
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
        fields = (Field(kind=Kind.IGNORED if at in ignored else Kind.NUMBER) for at in range(width))
        layout = Layout(X.shape[1], Schema(tuple(fields), label))
    else:
        layout = Layout(width, image_shape=samples.shape[1:] if samples.ndim in (3, 4) else None)
    return Dataset(np.ascontiguousarray(X), y, layout, notes, groups=groups)


def label_vector(source: Source, request: Request, labels: NDArray[Any]) -> NDArray[Any]:
    """A flat array, or a single column, as labels."""
    if labels.ndim == 0 or labels.size != len(labels):
        raise InputError(
            f"{source}: the labels have shape {labels.shape}. Give one label for each sample."
        )
    labels = labels.ravel()
    if labels.dtype.kind in "biuf" and np.isfinite(labels).all():
        labels = numeric_labels(labels)
        return labels.astype(str) if request.text_labels else labels
    cells = [
        label.decode(source.encoding, "backslashreplace")
        if isinstance(label, bytes)
        else str(label)
        for label in labels.tolist()
    ]
    as_text = request.text_labels or (labels.dtype.kind != "f" and request.like is None)
    return parse_labels(cells, lambda row: f"{source}, row {row + 1}", as_text=as_text)[0]


def _label_dataset(source: Source, request: Request, labels: NDArray[Any]) -> Dataset:
    y = label_vector(source, request, labels)
    return Dataset(np.empty((len(y), 0)), y, Layout(0))


def _chosen_columns(
    source: Source, request: Request, width: int
) -> tuple[int | None, tuple[int, ...]]:
    """The positions of the label and of the ignored columns."""
    if like := request.like:
        if width == like.n_features:
            return None, ()
        if (schema := like.schema) and width == len(schema.fields):
            others = {*range(width)} - {*schema.feature_positions, schema.label}
            return schema.label, tuple(at for at in range(width) if at in others)

    named = request.columns.label
    label = None if named is None else _position(source, named, width)
    ignored = {_position(source, column, width) for column in request.columns.ignore}
    return label, tuple(sorted(ignored - {label}))


def _position(source: Source, column: str | int, width: int) -> int:
    if str(column).isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise InputError(
        f"{source}: has no column {column!r}. An array's columns have no names, so give a "
        f"position from 1 to {width}."
    )
