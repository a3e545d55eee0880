"""How the score moves with the settings: shaded tables over two, and curves over k and PCA.

A score on a sample of the rows is not comparable with one on all of them, so the two never share
a map, a colour scale or a line.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from widemargin.data.phrases import counted
from widemargin.report.charts import Chart, Series, line_chart
from widemargin.report.notation import Value, settings
from widemargin.report.summary import Summary
from widemargin.search.sharing.base import grouped
from widemargin.tuning.families import MODELS, kernel_parameters
from widemargin.tuning.result import Candidate
from widemargin.validation.metrics import Metric

_RESOLUTION = 0.002
"""The smallest loss of score that the shading tells apart (empirical)."""
_MAX_K_ON_A_LINEAR_AXIS = 40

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
        finalists = _by_other_settings(later, *axes)
        for others, grid in _by_other_settings(members, *axes).items():
            if len(grid) > 1:
                subtitle = ", ".join([_rows_used(n_rows, n_samples), *others])
                cells, gone_on = _placed(grid, axes), {*_placed(finalists.get(others, []), axes)}
                yield Heatmap(grid[0].title, subtitle, axes, cells, gone_on, metric, merits)


def _placed(candidates: Sequence[Candidate], axes: tuple[str, str]) -> dict[Place, Candidate]:
    return {(c.params.get(axes[0], ""), c.params.get(axes[1], "")): c for c in candidates}


def neighbor_curve(summary: Summary) -> Chart | None:
    scored = [candidate for candidate in summary.scored if "neighbors" in candidate.params]
    if len(ks := {int(candidate.params["neighbors"]) for candidate in scored}) < 2:
        return None
    x_of = {k: math.log(k) if max(ks) > _MAX_K_ON_A_LINEAR_AXIS else k for k in ks}
    series = [
        _scores(summary, {x_of[int(c.params["neighbors"])]: c for c in line}, *others)
        for members in grouped(scored, lambda c: c.n_rows).values()
        for others, line in _by_other_settings(members, "neighbors").items()
    ]
    labels = {x: str(k) for k, x in x_of.items()}
    return line_chart(series, labels, "Neighbours (k)", summary.metric.heading)


def component_curves(summary: Summary) -> list[Chart]:
    """The best score and the mean time at each size of PCA, when several were tried."""
    if len(sizes := sorted(set(map(_pca_size, summary.scored)))) < 2:
        return []
    scores, times = [], []
    for members in grouped(summary.scored, lambda c: c.n_rows).values():
        at = grouped(members, lambda c: sizes.index(_pca_size(c)))
        scores.append(line := _scores(summary, {x: at[x][0] for x in at}))
        seconds = [mean(c.seconds for c in group) for group in at.values()]
        times.append(Series(line.name, line.x, seconds, dashed=line.dashed))
    labels = {
        float(x): "no PCA" if size == math.inf else f"{100 * size:g}%" if size < 1 else f"{size:g}"
        for x, size in enumerate(sizes)
    }
    x_name = "Components" + (" (%: share of the variance)" if sizes[0] < 1 else "")
    return [
        line_chart(scores, labels, x_name, f"{summary.metric.heading} of the best candidate"),
        line_chart(times, labels, x_name, "Mean seconds for a candidate", from_zero=True),
    ]


def _scores(summary: Summary, candidates: Mapping[float, Candidate], *others: str) -> Series:
    n_rows, n_samples = next(iter(candidates.values())).n_rows, summary.result.n_samples
    scores = [summary.metric.in_units(c.score or 0.0) for c in candidates.values()]
    spreads = [summary.metric.in_units(c.spread or 0.0) for c in candidates.values()]
    name = ", ".join([_rows_used(n_rows, n_samples), *others])
    return Series(name, list(candidates), scores, spreads, dashed=n_rows < n_samples)


def _pca_size(candidate: Candidate) -> float:
    return float(candidate.params.get("pca") or math.inf)


def _by_other_settings(
    candidates: Iterable[Candidate], *axes: str
) -> dict[tuple[str, ...], list[Candidate]]:
    """Keyed by the settings off some axes, as text."""
    groups = grouped(candidates, lambda c: tuple(i for i in c.params.items() if i[0] not in axes))
    return {tuple(settings(dict(key))): group for key, group in groups.items()}


def _rows_used(n_rows: int, n_samples: int) -> str:
    return f"{'all' if n_rows == n_samples else 'a sample of'} {counted(n_rows, 'row')}"
