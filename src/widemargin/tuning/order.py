"""Rows that follow each other in time: the order that the user names, and signs of one."""

import shlex
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.data.fields import Kind, Schema
from widemargin.data.phrases import listed, quoted
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, dense
from widemargin.errors import InputError
from widemargin.validation.folds import Indices

Times = NDArray[np.float64]


def check_order(
    given: str | int | ArrayLike, X: Table | Rows, schema: Schema | None, source: str
) -> Indices:
    """Each row's rank in time, from a column's name or position from 1, or from its values."""
    values = (
        _column(given, X, schema, source) if isinstance(given, str | int) else np.asarray(given)
    )
    if values.dtype.hasobject:  # As pandas gives times with a zone.
        try:
            values = np.array([each.timestamp() for each in values.tolist()])
        except (AttributeError, ValueError):
            values = np.empty(0)
    if values.shape != (X.shape[0],) or values.dtype.kind not in "iufmM":
        raise InputError(
            f"order must name a column, or give a number or a date for each of the "
            f"{X.shape[0]:,} rows."
        )
    if (is_missing := np.isnan(values)).any():
        raise InputError(
            f"{source} has no value to order by in row {is_missing.argmax() + 1}. "
            "Fill it in, or remove the row."
        )
    return np.unique(values, return_inverse=True)[1]


def _column(name: str | int, X: Table | Rows, schema: Schema | None, source: str) -> NDArray[Any]:
    schema = schema or Schema.of_numbers(X.shape[1])
    titles = [schema.title(at) for at in range(len(schema.fields))]
    at = titles.index(name) if name in titles else int(name) - 1 if str(name).isdecimal() else -1
    if not 0 <= at < len(titles):
        raise InputError(f"{source} has no column {name!r} to order by. It has {listed(titles)}.")
    if at not in schema.feature_positions or schema.fields[at].kind not in (Kind.DATE, Kind.NUMBER):
        raise InputError(
            f"{source} cannot be ordered by {quoted(titles[at])}, which is no feature of dates or "
            "numbers. Make it one with --date or --numeric, or name another column."
        )
    place = schema.feature_positions.index(at)
    if isinstance(X, Table):
        return X.columns[place]
    return np.ravel(dense(X[:, [sum(field.size for field in schema.features[:place])]]))


def date_columns(X: Table | Rows) -> Iterator[tuple[str, Times]]:
    """Each one's name or position, and its seconds with NaN for a gap."""
    if isinstance(X, Table):
        for at, (field, column) in zip(X.schema.feature_positions, X.items(), strict=True):
            if field.kind is Kind.DATE:
                yield field.name or str(at + 1), column


def later_test_warnings(training: Table | Rows, test: Table | Rows, source: str) -> list[str]:
    for (name, known), (_, asked) in zip(date_columns(training), date_columns(test), strict=False):
        known, asked = known[~np.isnan(known)], asked[~np.isnan(asked)]
        if len(known) and len(asked) and known.min() < known.max() <= asked.min():
            return [
                f"{source} lies wholly after the training rows in {quoted(name)}, but shuffled "
                f"folds let a model see the future. Give {order_flag(name)} to prevent that."
            ]
    return []


def order_flag(column: str) -> str:
    return f"--order {shlex.quote(column)}"
