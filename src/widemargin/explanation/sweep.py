"""A typical row with one column varied, along which a model's intervals can be drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.table import Column, Table
from widemargin.engine.rows import Floats, Rows, is_sparse
from widemargin.explanation.importance import Importance

_N_PLACES, _MOST_LEVELS, _MOST_ROWS = 43, 6, 2000
_BEYOND = 0.2
"""How far a sweep runs past the training rows, as a share of their span."""


@dataclass(frozen=True, eq=False)
class Sweep:
    column: str
    rows: Table | NDArray[Any]
    places: Floats
    """Where each row lies on the column's axis."""
    labels: dict[float, str] | None
    """For that axis. None where it is of plain numbers."""
    span: tuple[float, float] | None
    """Of nearly all the training rows. None for a column of a few levels."""


def sweep_of(X: Table | Rows, schema: Schema | None, importance: Importance | None) -> Sweep | None:
    """Along the most important column that has numbers, dates or common levels."""
    if importance is None or is_sparse(X):
        return None
    X = X[:: 1 + X.shape[0] // _MOST_ROWS]
    schema = X.schema if isinstance(X, Table) else schema or Schema.of_numbers(X.shape[1])
    by_field = map(schema.title, schema.feature_positions)
    titles = list(by_field if isinstance(X, Table) else schema.feature_titles)
    for name in (column.name for column in importance.columns if column.name in titles):
        at = titles.index(name)
        field, cells = list(X.items())[at] if isinstance(X, Table) else (Field(), X[:, at])
        if field.kind in (Kind.TEXT, Kind.VECTOR):
            continue
        values, labels, span = _axis(field, cells)
        if len(values) > 1:
            places = values if span else np.arange(len(values), dtype=float)
            return Sweep(name, _varied(X, at, values), places, labels, span)
    return None


def _axis(
    field: Field, cells: Column
) -> tuple[Column, dict[float, str] | None, tuple[float, float] | None]:
    is_category = field.kind is Kind.CATEGORY
    known = cells[cells >= 0] if is_category else cells[~np.isnan(cells)].astype(float)
    values, counts = np.unique(known, return_counts=True)
    if is_category or len(values) < (2 if field.kind is Kind.DATE else _MOST_LEVELS):
        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        values = values[commonest[counts[commonest] >= FEWEST_IN_THE_CLEAR]]
        names = (field.levels[value] if is_category else f"{value:g}" for value in values)
        return values, dict(enumerate(names)), None
    low, high = np.quantile(known, [0.01, 0.99]).tolist()
    beyond = _BEYOND * (high - low)
    first = max(low - beyond, 0) if values[0] >= 0 else low - beyond
    values = np.unique(np.linspace(first, high + beyond, _N_PLACES))
    if field.kind is not Kind.DATE:
        return values, None, (low, high)
    moments = {at: np.datetime64(int(at + field.zone_seconds), "s") for at in (low, high)}
    return values, {at: str(moment)[:10] for at, moment in moments.items()}, (low, high)


def _varied(X: Table | NDArray[Any], at: int, values: Column) -> Table | NDArray[Any]:
    if not isinstance(X, Table):
        rows = np.tile(np.median(X, axis=0).astype(float), (len(values), 1))
        rows[:, at] = values
        return rows
    columns = [_typical(field, cells).repeat(len(values), axis=0) for field, cells in X.items()]
    return Table(X.schema, (*columns[:at], values, *columns[at + 1 :]))


def _typical(field: Field, cells: Column) -> Column:
    """The commonest level, the median number or date, or the text of median length."""
    if field.kind is Kind.CATEGORY:
        return np.array([np.bincount(cells + 1).argmax() - 1])
    if field.kind is Kind.TEXT:
        return cells[np.argsort([len(text) for text in cells])[[len(cells) // 2]]]
    # NaN sorts last, so a column without a value gives a gap.
    n_known = np.count_nonzero(~np.isnan(cells), axis=0).min()
    return np.sort(cells, axis=0)[[n_known // 2]]
