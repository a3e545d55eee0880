"""Scores over two settings, as a shaded table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from widemargin.report.notation import Value
from widemargin.validation.metrics import Metric

_RESOLUTION = 0.002
"""The smallest loss of score that the shading tells apart (empirical)."""


@dataclass(frozen=True)
class Cell:
    """What became of one setting."""

    score: float | None
    status: str = "scored"
    reason: str = ""
    chosen: bool = False


@dataclass(frozen=True, kw_only=True)
class Heatmap:
    title: str
    subtitle: str
    row_name: str
    """Empty when only the columns vary."""
    column_name: str
    cells: Mapping[tuple[Value, Value], Cell]
    """By row and column. A pair that was not tried has none."""
    metric: Metric
    peers: Sequence[float]
    """The scores that share its colour scale."""

    def axis(self, number: int) -> list[Value]:
        """The values of the rows (0) or of the columns (1), with numbers before names."""
        values = {place[number] for place in self.cells}
        return sorted(values, key=lambda value: (isinstance(value, str), value))

    def shade(self, score: float) -> float:
        """From 0 for the worst score to 1 for the best."""
        merits = [self.metric.merit(peer) for peer in self.peers]
        loss, span = max(merits) - self.metric.merit(score), max(merits) - min(merits)
        # Logarithmic in the loss, or one hopeless corner would leave all the good cells alike.
        full_range = math.log1p(max(span / _RESOLUTION, 10))
        return round(1 - math.log1p(loss / _RESOLUTION) / full_range, 2)
