"""How a column acts: the mean prediction as its value changes, or as a word is taken out."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from scipy import sparse

from widemargin.columns.dates import DAY, YEAR_DAYS, DateFeatures, weekday
from widemargin.data.fields import Field, Kind
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.table import Column, Table
from widemargin.engine.rows import Floats, Indices, Rows
from widemargin.explanation.held_out import HeldOut
from widemargin.model.structure import Model

_MOST_VALUES = 6
_LEAST_ROUNDED = 10_000
"""A longer number may be a postcode or a telephone's, and a shorter one a year."""
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_HOUR, _WEEK, _YEAR = 3600, 7 * DAY, YEAR_DAYS * DAY
_LEAST_PROBABILITY = 1e-9
_TRIED_WORDS, _TEXTS_FOR_A_WORD, _KEPT_WORDS = 40, 8, 12


@dataclass(frozen=True)
class Effect:
    """Partial dependence: the same rows are predicted with each of some values in the column."""

    values: tuple[str, ...]
    predictions: tuple[float, ...]
    """The mean predicted value, or the mean probability of `target`."""
    target: str | None
    """The positive class, or of many the one whose probability moves most."""
    is_ordered: bool
    """Whether the values are rising numbers or times. If not, the highest prediction is first."""


@dataclass(frozen=True)
class WordEffect:
    word: str
    change: float
    """What it adds where it occurs: to the predicted value, or to the log-odds of `target`."""
    target: str | None


def value_effect(held: HeldOut, column: int, field: Field, n_rows: int) -> Effect | None:
    """Of a number or a category. Of a date, that of the trend or cycle which moves it most."""
    # Evenly spaced in their answers, so that the mean answer of so few is about that of all.
    order = np.lexsort((held.own_answers.max(axis=1), held.own_answers.argmax(axis=1)))
    rows, grids = order[(2 * np.arange(n_rows) + 1) * len(order) // (2 * n_rows)], []
    if field.kind is Kind.DATE:
        for shifts, step, is_ordered in _date_shifts(held.X.columns[column], rows, field):
            grid = {value: _later(held.X[rows], by, step) for value, by in shifts.items()}
            grids.append((grid, is_ordered))
    elif field.kind in (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY):
        donors = _typical(field, held.cells([column])[:, 0], Model.of(held.model).common_levels)
        grid = {v: held.swapped(rows, [column], np.full(n_rows, at)) for v, at in donors.items()}
        grids.append((grid, field.kind is not Kind.CATEGORY))
    effects = [_effect(held, grid, is_ordered) for grid, is_ordered in grids if len(grid) > 1]
    return max(effects, key=lambda effect: np.ptp(effect.predictions), default=None)


def _effect(held: HeldOut, grid: dict[str, Rows], is_ordered: bool) -> Effect:
    """`grid` has each value as text, and the same rows with that value."""
    means = np.array([answers.mean(axis=0) for answers in held.answers(grid.values())])
    output, target = _target(held, np.ptp(means, axis=0))
    found = dict(zip(grid, means[:, output].tolist(), strict=True))
    values = tuple(found if is_ordered else sorted(found, key=lambda value: -found[value]))
    return Effect(values, tuple(found[value] for value in values), target, is_ordered)


def _typical(field: Field, cells: Column, common_levels: set[str]) -> dict[str, int]:
    """Some values as text, each with a row that has it. None gives a rare value away."""
    values, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
    is_common = counts >= FEWEST_IN_THE_CLEAR
    if field.kind is Kind.CATEGORY:
        names = np.array([*field.levels, "(missing)"], object)[values]
        is_common |= (values < 0) | [name in common_levels for name in names]
        commonest = [at for at in np.argsort(-counts, kind="stable") if is_common[at]]
        return {names[at]: int(firsts[at]) for at in commonest[:_MOST_VALUES]}
    kept = np.flatnonzero(~np.isnan(values))
    if len(kept) > _MOST_VALUES:
        # A value that most rows share, as 0 often is, must not take up all the quantiles.
        masses = np.minimum(counts[kept], counts[kept].sum() / 4).cumsum()
        kept = np.unique(np.searchsorted(masses / masses[-1], _QUANTILES))
    span = float(np.ptp(values[kept].astype(float))) if len(kept) else 0
    return {_number(float(values[at]), is_common[at], span): int(firsts[at]) for at in kept}


def _number(value: float, is_common: bool, span: float) -> str:
    """With few digits, but enough to tell apart values that lie within `span` of each other."""
    size = floor(log10(abs(value) or 1))
    decimals = 2 - size if abs(value) >= _LEAST_ROUNDED and not is_common else max(3 - size, 0)
    value = round(value, max(decimals, -floor(log10(span / 4)) if span else decimals))
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"  # A year has no separator.


def _date_shifts(
    cells: Floats, rows: Indices, field: Field
) -> Iterator[tuple[dict[str, Floats], int, bool]]:
    """For the trend and each cycle: how far the rows are from each value, the step that keeps their
    places in the shorter cycles, and whether the values rise. Names are in the column's zone."""
    seconds, known = cells[rows] + field.zone_seconds, cells[~np.isnan(cells)] + field.zone_seconds
    if not len(known):
        return
    has_hours, has_weeks, has_years = DateFeatures.fit([known]).cycles[0]
    step, moments = _WEEK if has_weeks else DAY, np.quantile(known, _QUANTILES, method="nearest")
    yield {str(np.datetime64(int(at // DAY), "D")): at - seconds for at in moments}, step, True
    if has_hours:
        hours = np.unique(np.quantile(known % DAY // _HOUR, np.arange(0.5, 8) / 8, method="lower"))
        zone, own = " UTC" * (field.utc_offset == 0), seconds % DAY // _HOUR
        yield {f"{hour:02.0f}:00{zone}": (hour - own) * _HOUR for hour in hours}, _HOUR, True
    if has_weeks:
        days, own = np.unique(weekday(known)), weekday(seconds)
        yield {f"{calendar.day_name[int(day)]}s": (day - own) * DAY for day in days}, DAY, False
    if has_years:
        middles = {calendar.month_name[at]: (at - 0.5) / 12 * _YEAR for at in range(1, 13, 2)}
        yield {month: at - seconds % _YEAR for month, at in middles.items()}, step, False


def _later(table: Table, seconds: Floats, step: int) -> Table:
    """All of a row's dates move together, so that the gaps between them stay."""
    shift = np.nan_to_num(np.round(seconds / step) * step)
    cells = (own + shift if field.kind is Kind.DATE else own for field, own in table.items())
    return Table(table.schema, tuple(cells))


def word_effects(held: HeldOut, column: int) -> tuple[WordEffect, ...]:
    """Of the words that go most with the predictions, those whose removal changes them most."""
    texts = held.X.columns[column]
    rows_of = defaultdict(list)
    for row, text in enumerate(texts):
        for word in set(re.findall(r"\w\w+", text.lower())):
            rows_of[word].append(row)
    common = sorted(w for w, own in rows_of.items() if len({*texts[own]}) >= FEWEST_IN_THE_CLEAR)
    if not common:
        return ()
    entries = np.array([(row, at) for at, word in enumerate(common) for row in rows_of[word]])
    counts = sparse.csr_array((np.ones(len(entries)), entries.T), (len(texts), len(common)))
    words = [common[at] for at in held.shortlist(counts, _TRIED_WORDS)]
    rows = [rows_of[word][:_TEXTS_FOR_A_WORD] for word in words]
    parts = [_without(word, held.X[own], column) for word, own in zip(words, rows, strict=True)]
    effects = []
    for word, own, answers in zip(words, rows, held.answers(parts), strict=True):
        both = np.array([held.own_answers[own], answers])
        output, target = _target(held, np.mean(both[0] - both[1], axis=0))
        # Most texts leave no doubt with any one word gone, so their probabilities hardly move.
        if held.classes:
            both = np.log(both.clip(_LEAST_PROBABILITY) / (1 - both).clip(_LEAST_PROBABILITY))
        effects.append(WordEffect(word, float(np.mean(both[0] - both[1], axis=0)[output]), target))
    return tuple(sorted(effects, key=lambda effect: -abs(effect.change))[:_KEPT_WORDS])


def _target(held: HeldOut, movements: Floats) -> tuple[int, str | None]:
    output = int(movements.argmax()) if held.positive is None else held.positive
    return output, held.classes[output] if held.classes else None


def _without(word: str, table: Table, column: int) -> Table:
    pattern, cells = re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE), list(table.columns)
    cells[column] = np.array([pattern.sub("", text) for text in cells[column]], object)
    return Table(table.schema, tuple(cells))
