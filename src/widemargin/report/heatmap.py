"""Lays out scores over C and one other setting as a shaded table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from widemargin.report.notation import Metric, Value, setting
from widemargin.tuning.result import merit

_RESOLUTION = 0.002
"""The smallest loss of score that the shading tells apart (empirical)."""


@dataclass(frozen=True)
class Reading:
    """What became of one setting."""

    score: float | None
    status: str = "scored"
    reason: str = ""
    chosen: bool = False


@dataclass(frozen=True)
class Cell:
    reading: Reading
    text: str
    shade: float
    """From 0 for the worst score to 1 for the best."""


@dataclass(frozen=True)
class Heatmap:
    title: str
    subtitle: str
    row_name: str
    """Empty when C is the only setting."""
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell | None]]]
    """A label and a cell for each column. None where that pair was not tried."""


def heatmap(
    readings: Mapping[tuple[Value, Value], Reading],
    *,
    title: str,
    subtitle: str,
    row_name: str,
    metric: Metric,
    peers: Sequence[float],
) -> Heatmap:
    """Tabulate readings keyed by (row, C), shaded by their place among the scores in `peers`."""
    merits = [merit(metric.key, score) for score in peers]
    best, worst = max(merits, default=0.0), min(merits, default=0.0)

    def cell(reading: Reading | None) -> Cell | None:
        if reading is None:
            return None
        if reading.score is None:
            return Cell(reading, reading.status, 0.0)
        shade = _shade(merit(metric.key, reading.score), best, worst)
        return Cell(reading, metric.figure(reading.score), shade)

    rows = sorted({row for row, _ in readings}, key=_numbers_first)
    columns = sorted({column for _, column in readings}, key=_numbers_first)
    return Heatmap(
        title,
        subtitle,
        row_name,
        [setting(column) for column in columns],
        [(setting(row), [cell(readings.get((row, column))) for column in columns]) for row in rows],
    )


def _shade(score: float, best: float, worst: float) -> float:
    # Logarithmic in the loss, or one hopeless corner would leave all the good cells alike.
    full_range = math.log1p(max(best - worst, 10 * _RESOLUTION) / _RESOLUTION)
    return round(1 - math.log1p((best - score) / _RESOLUTION) / full_range, 2)


def _numbers_first(value: Value) -> tuple[bool, Value]:
    return isinstance(value, str), value
