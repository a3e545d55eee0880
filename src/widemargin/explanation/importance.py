"""Permutation importance: how much worse held-out rows are predicted when a column is shuffled.

The error is the squared one, of the value or of the probabilities. It moves with every row, so it
needs far fewer rows than accuracy would. The work is a fixed number of predictions, shared among
the columns, and is spent only on rows that the shuffle changes.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.table import Table
from widemargin.explanation.effects import (
    Effect,
    WordEffect,
    shortlist,
    value_effects,
    word_effects,
)
from widemargin.explanation.held_out import HeldOut, thinned
from widemargin.explanation.players import Floats, Indices, patches

# All empirical.
_MOST_COLUMNS, _SHORTLIST = 100, 50
_PATCHES_ACROSS = 7
_MOST_SHUFFLES, _MOST_ROWS_FOR_A_COLUMN = 4, 600
_PILOT_SHARE = 0.15
_COLUMNS_WITH_EFFECTS = 6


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


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    field: Field
    places: Indices
    """In the held-out rows, where a vector may take many."""


def measure_importance(
    held: HeldOut, schema: Schema | None, image: tuple[int, ...] | None, n_predictions: int
) -> Importance:
    """A bare matrix has no schema."""
    held, n_rows = replace(held, model=thinned(held.model, held.X)), held.X.shape[0]
    if image:
        patch = patches(image, _PATCHES_ACROSS)
        groups = [np.flatnonzero(patch == each) for each in np.unique(patch)]
        rises, _ = _rises(held, groups, n_predictions)
        return Importance((), n_rows, heat_map=rises[patch].reshape(*image[:2], -1)[..., 0])

    tried = _named_columns(held, schema) if schema else _bare_columns(held)
    rises, errors = _rises(held, [column.places for column in tried], n_predictions)
    found = [
        ColumnImportance(column.name, float(rise), float(error))
        for column, rise, error in zip(tried, rises, errors, strict=True)
    ]
    order = np.argsort(-rises, kind="stable")
    leaders = {tried[at].places[0]: at for at in order if found[at].is_clear}
    leaders = dict(islice(leaders.items(), _COLUMNS_WITH_EFFECTS))
    fields = {place: tried[at].field for place, at in leaders.items()}
    effects = value_effects(held, fields, int(np.clip(n_predictions / 150, 16, 64)))
    for place, at in leaders.items():
        words = word_effects(held, place) if fields[place].kind is Kind.TEXT else ()
        found[at] = replace(found[at], effect=effects.get(place), words=words)
    n_columns = len(schema.features) if schema else held.X.shape[1]
    return Importance(tuple(found[at] for at in order), n_rows, n_columns - len(tried))


def _bare_columns(held: HeldOut) -> list[_Column]:
    """All, or of many a shortlist, which is blind to those that act only in pairs."""
    width = held.X.shape[1]
    tried = range(width) if width <= _MOST_COLUMNS else shortlist(held, held.X, _SHORTLIST)
    return [_Column(f"column {at + 1}", Field(), np.array([at])) for at in tried]


def _named_columns(held: HeldOut, schema: Schema) -> list[_Column]:
    """The same, where texts and vectors are always tried."""
    is_table = isinstance(held.X, Table)
    fields = (held.X.schema if is_table else schema).features
    starts = np.cumsum([0, *(1 if is_table else field.size for field in fields)])
    is_tried = np.array([field.kind in (Kind.TEXT, Kind.VECTOR) for field in fields])
    if len(ranked := np.flatnonzero(~is_tried)) > _MOST_COLUMNS:
        cells = np.nan_to_num(held.cells(ranked)) if is_table else held.X[:, starts[ranked]]
        ranked = ranked[shortlist(held, cells, _SHORTLIST)]
    is_tried[ranked] = True
    return [
        _Column(
            schema.title(schema.feature_positions[at]), fields[at], np.arange(*starts[at : at + 2])
        )
        for at in np.flatnonzero(is_tried)
    ]


def _rises(held: HeldOut, groups: list[Indices], n_predictions: int) -> tuple[Floats, Floats]:
    """For each group of columns, the rise in error and its standard error.

    A pilot finds the groups whose estimates vary most, and those get the most rows.
    """
    even = min(n_predictions / len(groups), _MOST_ROWS_FOR_A_COLUMN)
    _, errors = _sampled_rises(held, groups, np.full(len(groups), _PILOT_SHARE * even))
    shares = _PILOT_SHARE + (1 - 2 * _PILOT_SHARE) * errors / (errors.mean() or 1)
    return _sampled_rises(held, groups, shares * even)


def _sampled_rises(held: HeldOut, groups: list[Indices], sizes: Floats) -> tuple[Floats, Floats]:
    random, n_rows, targets = np.random.default_rng(0), held.X.shape[0], held.targets
    n_shuffles = int(np.clip(np.ceil(2 * sizes.max() / n_rows), 1, _MOST_SHUFFLES))
    rows = np.tile(np.arange(n_rows), n_shuffles)
    donors = np.concatenate([random.permutation(n_rows) for _ in range(n_shuffles)])
    # A class's share of the sample goes as the root of its size, so that rare ones are seen.
    interest = np.bincount(held.truth)[held.truth] ** -0.5 if held.classes else np.ones(n_rows)
    lots = random.random(len(rows))

    samples = []
    for group, size in zip(groups, sizes, strict=True):
        cells = held.cells(group)
        changed = np.flatnonzero((cells[rows] != cells[donors]).any(axis=1))
        own = interest[rows[changed]]
        chances = np.minimum(size * own / own.sum(), 1)
        is_drawn = lots[changed] < chances
        samples.append((changed[is_drawn], chances[is_drawn]))
    parts = (
        held.swapped(rows[at], group, donors[at])
        for group, (at, _) in zip(groups, samples, strict=True)
    )

    def errors(answers: Floats, at: Indices) -> Floats:
        return np.asarray(held.weights[at] * np.sum((answers - targets[at]) ** 2, axis=1))

    mean = np.average(targets, axis=0, weights=held.weights)
    unit = n_shuffles * errors(mean, np.arange(n_rows)).sum() or np.inf
    by_row = np.zeros((len(groups), n_rows))
    for own, (at, chances), answers in zip(by_row, samples, held.answers(parts), strict=True):
        rises = errors(answers, rows[at]) - errors(held.own_answers[rows[at]], rows[at])
        np.add.at(own, rows[at], rises / chances / unit)
    return by_row.sum(axis=1), by_row.std(axis=1) * np.sqrt(n_rows)
