"""Scores over two settings, as shaded tables.

A score on a sample of the rows is not comparable with one on all of them, so the two never share
a map or a colour scale.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from widemargin.report.grouping import by_other_settings, grouped, rows_used
from widemargin.report.notation import Value
from widemargin.tuning.families import MODELS, kernel_parameters
from widemargin.tuning.result import Candidate
from widemargin.validation.metrics import Metric

_RESOLUTION = 0.002
"""The smallest loss of score that the shading tells apart (empirical)."""

Place = tuple[Value, Value]


@dataclass(frozen=True)
class Heatmap:
    title: str
    subtitle: str
    axes: tuple[str, str]
    """The settings of the rows and the columns. The first is empty when only the columns vary."""
    cells: Mapping[Place, Candidate]
    finalists: set[Place]
    """Where a candidate was tried on more rows."""
    metric: Metric
    merits: Sequence[float]
    """Of the scores that share its colour scale."""

    def axis(self, number: int) -> list[Value]:
        """The values of the rows (0) or of the columns (1), with numbers before names."""
        values = {place[number] for place in self.cells}
        return sorted(values, key=lambda value: (isinstance(value, str), value))

    def shade(self, score: float) -> float:
        """From 0 for the worst score to 1 for the best."""
        best = max(self.merits)
        # Logarithmic in the loss, or one hopeless corner would leave all the good cells alike.
        full_range = math.log1p(max((best - min(self.merits)) / _RESOLUTION, 10))
        loss = best - self.metric.merit(score)
        return round(1 - math.log1p(loss / _RESOLUTION) / full_range, 2)


def heatmaps(candidates: Sequence[Candidate], metric: Metric, n_samples: int) -> Iterator[Heatmap]:
    """One map for each kernel model, number of rows, and value of the settings off its axes."""
    machines = [c for c in candidates if c.family in MODELS and MODELS[c.family].kernel]
    for (family, n_rows), members in grouped(machines, lambda c: (c.family, c.n_rows)).items():
        merits = [metric.merit(c.score) for c in candidates if c.n_rows == n_rows and c.fold_scores]
        names = kernel_parameters(MODELS[family].kernel)
        counts = {name: len({c.params.get(name) for c in members}) for name in names}
        axes = max(counts, key=counts.__getitem__, default=""), MODELS[family].path
        later = (c for c in machines if c.family == family and c.n_rows > n_rows)
        finalists = by_other_settings(later, *axes)
        for others, grid in by_other_settings(members, *axes).items():
            if len(grid) > 1:
                subtitle = ", ".join([rows_used(n_rows, n_samples), *others])
                cells, gone_on = _placed(grid, axes), {*_placed(finalists.get(others, []), axes)}
                yield Heatmap(grid[0].title, subtitle, axes, cells, gone_on, metric, merits)


def _placed(candidates: Sequence[Candidate], axes: tuple[str, str]) -> dict[Place, Candidate]:
    return {(c.params.get(axes[0], ""), c.params.get(axes[1], "")): c for c in candidates}
