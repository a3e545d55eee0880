"""Dates as numbers: their places in the day, the week and the year, and the gaps between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_DAY = 86_400
_YEAR_DAYS = 365.2425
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
    has_hours: NDArray[np.bool_]

    @classmethod
    def fit(cls, columns: Sequence[Floats]) -> Self:
        known = [column[~np.isnan(column)] for column in columns]
        spans = [(each.min(), each.max()) if len(each) else (0, 0) for each in known]
        has_hours = [len(each) > 0 and np.ptp(each % _DAY) > 0 for each in known]
        return cls(np.array(spans, np.float64).reshape(-1, 2), np.array(has_hours, bool))

    def transform(
        self, columns: Sequence[Floats], names: Sequence[str]
    ) -> Iterator[tuple[str, Floats]]:
        """Each feature with its name. It is NaN where its date is."""
        for name, seconds, (first, last), has_hours in zip(
            names, columns, self.spans, self.has_hours, strict=True
        ):
            days, n_days = np.floor(seconds / _DAY), (last - first) / _DAY
            yield f"{name}:trend", (seconds.clip(first, last) - first) / _DAY
            if has_hours:
                yield from _circle(f"{name}:hour", seconds % _DAY / _DAY)
            if n_days >= 7:
                weekday = (days + 3) % 7  # 1970 began on a Thursday.
                yield from _circle(f"{name}:weekday", weekday / 7)
                yield f"{name}:weekend", weekday // 5
            if n_days >= 330:
                yield from _circle(f"{name}:season", days / _YEAR_DAYS)
        places = range(len(columns))
        for a, b in combinations(places, 2) if len(places) <= _MOST_PAIRED else pairwise(places):
            yield f"{names[b]}-{names[a]}", (columns[b] - columns[a]) / _DAY


def _circle(name: str, turns: Floats) -> Iterator[tuple[str, Floats]]:
    yield f"{name}_sin", np.sin(2 * np.pi * turns)
    yield f"{name}_cos", np.cos(2 * np.pi * turns)
