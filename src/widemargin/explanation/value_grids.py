"""The values of a column at which its partial dependence is measured."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from widemargin.columns.dates import DAY, YEAR_DAYS, DateFeatures, weekday
from widemargin.data.fields import Field, Kind
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.table import Column, Table
from widemargin.engine.rows import Rows
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.players import Floats, Indices
from widemargin.model.structure import Model
from widemargin.validation.metrics import quantity

_MOST_VALUES = 6
_LEAST_ROUNDED = 10_000
"""A longer number may be a postcode or a telephone's, and a shorter one a year."""
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_HOUR, _WEEK, _YEAR = 3600, 7 * DAY, YEAR_DAYS * DAY


@dataclass(frozen=True, eq=False)
class ValueGrid:
    rows: dict[str, Table | Rows]
    """For each value as text, the same rows with that value."""
    is_ordered: bool


def value_grids(held: HeldOut, rows: Indices, column: int, field: Field) -> Iterator[ValueGrid]:
    """One for a number or a category. A date has one for its trend, and one for each cycle."""
    place = np.array([column])
    if field.kind is Kind.DATE:
        yield from _date_grids(held.X[rows], column, held.cells(place)[:, 0], field)
    elif field.kind in (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY):
        donors = _typical(field, held.cells(place)[:, 0], Model.of(held.model).common_levels)
        changed = {
            value: held.swapped(rows, place, np.full_like(rows, donor))
            for value, donor in donors.items()
        }
        yield ValueGrid(changed, is_ordered=field.kind is not Kind.CATEGORY)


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
    return {_number(float(values[at]), is_common[at]): int(firsts[at]) for at in kept}


def _number(value: float, is_common: bool) -> str:
    if abs(value) >= _LEAST_ROUNDED and not is_common:
        value = float(f"{value:.3g}")
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else quantity(value)


def _date_grids(table: Table, column: int, cells: Floats, field: Field) -> Iterator[ValueGrid]:
    """Each moves the rows along one cycle, and keeps their places in the shorter ones. Hours and
    days are named as in the column's own zone."""
    seconds = table.columns[column] + field.zone_seconds
    known = cells[~np.isnan(cells)] + field.zone_seconds
    if not len(known):
        return
    has_hours, has_weeks, has_years = DateFeatures.fit([known]).cycles[0]

    def grid(shifts: dict[str, Floats], step: int, *, is_ordered: bool) -> ValueGrid:
        whole = {value: np.round(shift / step) * step for value, shift in shifts.items()}
        return ValueGrid({value: _later(table, by) for value, by in whole.items()}, is_ordered)

    long_step = _WEEK if has_weeks else DAY
    moments = np.quantile(known, _QUANTILES, method="nearest")
    dates = {str(np.datetime64(int(at // DAY), "D")): at - seconds for at in moments}
    yield grid(dates, long_step, is_ordered=True)
    if has_hours:
        hours = np.unique(np.quantile(known % DAY // _HOUR, np.arange(0.5, 8) / 8, method="lower"))
        zone = " UTC" * (field.utc_offset == 0)
        times = {f"{h:02.0f}:00{zone}": (h - seconds % DAY // _HOUR) * _HOUR for h in hours}
        yield grid(times, _HOUR, is_ordered=True)
    if has_weeks:
        days = {
            f"{calendar.day_name[int(day)]}s": (day - weekday(seconds)) * DAY
            for day in np.unique(weekday(known))
        }
        yield grid(days, DAY, is_ordered=False)
    if has_years:
        months = {
            calendar.month_name[month]: (month - 0.5) / 12 * _YEAR - seconds % _YEAR
            for month in range(1, 13, 2)
        }
        yield grid(months, long_step, is_ordered=False)


def _later(table: Table, seconds: Floats) -> Table:
    """All of a row's dates move together, so that the gaps between them stay."""
    cells = (
        own + np.nan_to_num(seconds) if field.kind is Kind.DATE else own
        for own, field in zip(table.columns, table.schema.features, strict=True)
    )
    return Table(table.schema, tuple(cells))
