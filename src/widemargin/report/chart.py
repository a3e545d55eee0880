"""Lays out line charts.

Positions are percentages of the plot area, so that a chart stretches to the page's width while
its lettering keeps its size.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_X_MARGIN = 4.0
_CHARACTER_WIDTH = 2.3
"""Percent of the plot's width on a phone, where labels come closest."""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    error: float = 0.0
    """Half the length of the error bar."""
    tip: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    dashed: bool = False


@dataclass(frozen=True)
class Tick:
    position: float
    label: str


@dataclass(frozen=True)
class Chart:
    """Ticks and points in percent, from the plot area's top left corner."""

    x_name: str
    y_name: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    series: Sequence[Series]


def line_chart(
    series: Sequence[Series],
    x_labels: Mapping[float, str],
    *,
    x_name: str,
    y_name: str,
    from_zero: bool = False,
) -> Chart:
    """Place series that are given in data units. `x_labels` has a label for every x."""
    points = [point for line in series for point in line.points]
    y_values = round_values(
        0.0 if from_zero else min(point.y - point.error for point in points),
        max(point.y + point.error for point in points),
    )
    top, height = y_values[-1], y_values[-1] - y_values[0]
    left, width = min(x_labels), max(x_labels) - min(x_labels)

    def across(x: float) -> float:
        return round(_X_MARGIN + (100 - 2 * _X_MARGIN) * (x - left) / width, 2) if width else 50.0

    def down(y: float) -> float:
        return round(100 * (top - y) / height, 2)

    def place(point: Point) -> Point:
        return Point(across(point.x), down(point.y), down(top - point.error), point.tip)

    x_ticks: list[Tick] = []
    for x, label in sorted(x_labels.items()):
        tick = Tick(across(x), label)
        if not x_ticks or not _touch(x_ticks[-1], tick):
            x_ticks.append(tick)
    return Chart(
        x_name,
        y_name,
        x_ticks,
        [Tick(down(y), f"{y:g}") for y in y_values],
        [
            Series(line.name, sorted(map(place, line.points), key=lambda p: p.x), line.dashed)
            for line in series
        ],
    )


def _touch(left: Tick, right: Tick) -> bool:
    characters = (len(left.label) + len(right.label)) / 2 + 1
    return right.position - left.position < characters * _CHARACTER_WIDTH


def round_values(low: float, high: float) -> list[float]:
    """A few evenly spaced round numbers that reach from below `low` to above `high`."""
    if math.isclose(low, high, rel_tol=1e-5):
        low -= abs(high) / 100
        high += 0 if high else 1
    rough_step = (high - low) / 5
    decade = 10.0 ** math.floor(math.log10(rough_step))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough_step)
    return [step * i for i in range(math.floor(low / step), math.ceil(high / step) + 1)]
