"""Permutation importance: how much worse held-out rows are predicted when a column is shuffled.

The error is the squared one, of the value or of the probabilities. It moves with every row, so it
needs far fewer rows than accuracy would. The work is a fixed number of predictions, shared among
the columns, and is spent only on rows that the shuffle changes.
"""

from dataclasses import dataclass, replace

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, Indices
from widemargin.explanation.effects import Effect, WordEffect, value_effect, word_effects
from widemargin.explanation.held_out import HeldOut, thinned
from widemargin.explanation.players import patches

# All empirical.
_MOST_COLUMNS, _SHORTLIST = 100, 50
_PATCHES_ACROSS = 7
_SHUFFLES, _MOST_ROWS_FOR_A_COLUMN = 4, 510
_PILOT_SHARE = 0.18
_COMMON_INTEREST = 0.3
_COLUMNS_WITH_EFFECTS = 6

_Column = tuple[str, Field, Indices]
"""Its name, its field, and its places in the held-out rows, where a vector may take many."""


@dataclass(frozen=True)
class ColumnImportance:
    name: str
    importance: float
    """The rise in squared error, as a share of the error of a model that ignores all columns."""
    standard_error: float
    effect: Effect | None = None
    words: tuple[WordEffect, ...] = ()

    @property
    def is_clear(self) -> bool:
        """Whether chance is unlikely to explain it."""
        return self.importance > 2 * self.standard_error


@dataclass(frozen=True, eq=False)
class Importance:
    columns: tuple[ColumnImportance, ...]
    """Most important first. Empty for images."""
    n_rows: int
    """Held out."""
    n_unmeasured: int = 0
    """Of wide data, the columns that hardly go with the predictions."""
    heat_map: Floats | None = None
    """For images, the importance of each pixel's patch as [y][x]."""


def measure_importance(
    held: HeldOut, schema: Schema | None, image: tuple[int, ...] | None, n_predictions: int
) -> Importance:
    """A bare matrix has no schema."""
    held, n_rows = replace(held, model=thinned(held)), held.X.shape[0]
    if image:
        patch = patches(image, _PATCHES_ACROSS)
        groups = [np.flatnonzero(patch == each) for each in np.unique(patch)]
        rises, _ = _rises(held, groups, n_predictions)
        return Importance((), n_rows, heat_map=rises[patch].reshape(*image[:2], -1)[..., 0])

    tried, found = _named_columns(held, schema) if schema else _bare_columns(held), []
    rises, errors = _rises(held, [places for *_, places in tried], n_predictions)
    n_clear, n_effect_rows = 0, int(np.clip(n_predictions / 100, 16, 64))
    for at in np.argsort(-rises, kind="stable"):
        name, field, places = tried[at]
        column = ColumnImportance(name, float(rises[at]), float(errors[at]))
        if column.is_clear and (n_clear := n_clear + 1) <= _COLUMNS_WITH_EFFECTS:
            effect = value_effect(held, places[0], field, n_effect_rows)
            words = word_effects(held, places[0]) if field.kind is Kind.TEXT else ()
            column = replace(column, effect=effect, words=words)
        found.append(column)
    n_columns = len(schema.features) if schema else held.X.shape[1]
    return Importance(tuple(found), n_rows, n_columns - len(tried))


def _bare_columns(held: HeldOut) -> list[_Column]:
    """All, or of many a shortlist, which is blind to those that act only in pairs."""
    width = held.X.shape[1]
    tried = range(width) if width <= _MOST_COLUMNS else held.shortlist(held.X, _SHORTLIST)
    return [(f"column {at + 1}", Field(), np.array([at])) for at in tried]


def _named_columns(held: HeldOut, schema: Schema) -> list[_Column]:
    """The same, where texts and vectors are always tried."""
    is_table = isinstance(held.X, Table)
    fields = (held.X.schema if is_table else schema).features
    starts = np.cumsum([0, *(1 if is_table else field.size for field in fields)])
    is_tried = np.array([field.kind in (Kind.TEXT, Kind.VECTOR) for field in fields])
    if len(ranked := np.flatnonzero(~is_tried)) > _MOST_COLUMNS:
        cells = np.nan_to_num(held.cells(ranked)) if is_table else held.X[:, starts[ranked]]
        ranked = ranked[held.shortlist(cells, _SHORTLIST)]
    is_tried[ranked] = True
    titles, tried = [*map(schema.title, schema.feature_positions)], np.flatnonzero(is_tried)
    return [(titles[at], fields[at], np.arange(*starts[at : at + 2])) for at in tried]


def _rises(held: HeldOut, groups: list[Indices], n_predictions: int) -> tuple[Floats, Floats]:
    """For each group of columns, the rise in error and its standard error.

    They come from a sample of the pairs of a row and a donor. A pilot finds the groups whose
    estimates vary most, and those get the most further pairs.
    """
    random, n_rows, own = np.random.default_rng(0), held.X.shape[0], held.own_answers
    rows = np.tile(np.arange(n_rows), _SHUFFLES)
    donors = np.concatenate([random.permutation(n_rows) for _ in range(_SHUFFLES)])
    # A row's lots are evenly spaced, so that few rows are drawn twice while others are left out.
    lots = np.ravel(random.random(n_rows) + np.arange(_SHUFFLES)[:, None] / _SHUFFLES) % 1

    def errors(answers: Floats, at: Indices) -> Floats:
        return np.asarray(np.sum((answers - held.targets[at]) ** 2, axis=1))

    # Moving an answer of error e by d adds d (d + 2 e), so pairs are drawn where that can be large.
    before = errors(own[rows], rows)
    reach = np.sum((own[rows] - own[donors]) ** 2, axis=1) + 4 * before
    interest = np.sqrt(reach + _COMMON_INTEREST * reach.mean())
    rates = interest * [(cells[rows] != cells[donors]).any(1) for cells in map(held.cells, groups)]
    rates /= rates.sum(axis=1, keepdims=True) + 1e-300
    mean = np.average(held.targets, axis=0, weights=held.weights)
    unit = held.weights[rows] @ errors(mean, rows) or np.inf

    even = min(n_predictions / len(groups), _MOST_ROWS_FOR_A_COLUMN)
    shares, rises = np.full(len(groups), _PILOT_SHARE), np.full(rates.shape, np.nan)
    for _ in ("the pilot", "the rest"):
        chances = np.minimum(even * shares[:, None] * rates, 1)
        drawn = list(map(np.flatnonzero, (lots < chances) & np.isnan(rises)))
        parts = (held.swapped(rows[at], g, donors[at]) for g, at in zip(groups, drawn, strict=True))
        for known, at, answers in zip(rises, drawn, held.answers(parts), strict=True):
            known[at] = errors(answers, rows[at]) - before[at]
        by_row = np.nansum(np.split(rises / chances, _SHUFFLES, axis=1), 0) * held.weights / unit
        spreads = by_row.std(axis=1) * np.sqrt(n_rows)
        shares = _PILOT_SHARE + (1 - _PILOT_SHARE) * spreads / (spreads.mean() or 1)
    return by_row.sum(axis=1), spreads
