"""Dates as numbers: their places in the day, the week and the year, and the gaps between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats
from widemargin.state import State, checked

DAY = 86_400
YEAR_DAYS = 365.2425
_FEWEST_MOMENTS = 28
"""Empirical. With fewer than four for each weekday, a weekday only names some of the dates."""
_MOST_PAIRED = 4
"""With more date columns than this, only neighbours are subtracted."""


@dataclass(frozen=True, eq=False)
class DateFeatures:
    """Each cycle is a point on a circle, so that midnight is near 23:00.

    A cycle counts only if the training dates go round it. The trend stops at their first and
    last, where a kernel would otherwise find every later row unlike all that it knows.
    """

    spans: Floats
    """For each column, the first and last second in training."""
    cycles: NDArray[np.bool_]
    """For each column, whether the day, the week and the year count."""

    @classmethod
    def fit(cls, columns: Sequence[Floats]) -> Self:
        spans, cycles = np.zeros((len(columns), 2)), np.zeros((len(columns), 3), bool)
        for at, column in enumerate(columns):
            if len(moments := np.unique(column[~np.isnan(column)])):
                spans[at] = moments[[0, -1]]
                n_days, has_hours = np.ptp(moments) / DAY, np.ptp(moments % DAY) > 0
                has_weeks = n_days >= 7 and len(moments) >= _FEWEST_MOMENTS
                cycles[at] = has_hours, has_weeks, n_days >= 0.9 * YEAR_DAYS
        return cls(spans, cycles)

    @classmethod
    def restored(cls, state: State, n_columns: int) -> Self:
        """From the `vars` of a fitted one."""
        spans = checked(state, "spans", (n_columns, 2))
        return cls(spans, checked(state, "cycles", (n_columns, 3), "b"))

    def transform(
        self, columns: Sequence[Floats], names: Sequence[str]
    ) -> Iterator[tuple[str, Floats]]:
        """Each feature with its name. It is NaN where its date is."""
        for name, seconds, (first, last), (has_hours, has_weeks, has_years) in zip(
            names, columns, self.spans, self.cycles, strict=True
        ):
            yield f"{name}:trend", (seconds.clip(first, last) - first) / DAY
            if has_hours:
                yield from _circle(f"{name}:hour", seconds % DAY / DAY)
            if has_weeks:
                day = weekday(seconds)
                yield from _circle(f"{name}:weekday", day / 7)
                yield f"{name}:weekend", day // 5
            if has_years:
                yield from _circle(f"{name}:season", np.floor(seconds / DAY) / YEAR_DAYS)
        for a, b in subtracted_pairs(len(columns)):
            yield f"{names[b]}-{names[a]}", (columns[b] - columns[a]) / DAY


def weekday(seconds: Floats) -> Floats:
    """From 0 for Monday. 1970 began on a Thursday."""
    return np.asarray((np.floor(seconds / DAY) + 3) % 7)


def subtracted_pairs(n_columns: int) -> Iterator[tuple[int, int]]:
    places = range(n_columns)
    return combinations(places, 2) if n_columns <= _MOST_PAIRED else pairwise(places)


def _circle(name: str, turns: Floats) -> Iterator[tuple[str, Floats]]:
    yield f"{name}_sin", np.sin(2 * np.pi * turns)
    yield f"{name}_cos", np.cos(2 * np.pi * turns)
