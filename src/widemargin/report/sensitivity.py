"""How the score moves with the settings: shaded tables over two, and curves over k and PCA.

A score on a sample of the rows is not comparable with one on all of them, so the two never share
a map, a colour scale or a line.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from widemargin.data.grouping import grouped
from widemargin.data.phrases import counted
from widemargin.report.charts import Chart, Mark, Series, line_chart
from widemargin.report.notation import settings
from widemargin.report.summary import Summary
from widemargin.tuning.families import MODELS
from widemargin.tuning.options import Value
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
        names = MODELS[family].kernel_parameters
        counts = {name: len({c.params.get(name) for c in members}) for name in names}
        axes = max(counts, key=counts.__getitem__, default=""), MODELS[family].path
        later = _grids([c for c in machines if c.family == family and c.n_rows > n_rows], *axes)
        for others, cells in _grids(members, *axes).items():
            if len(cells) > 1:
                caption, finalists = _caption(n_rows, n_samples, *others), {*later.get(others, ())}
                yield Heatmap(members[0].title, caption, axes, cells, finalists, metric, merits)


def neighbor_curve(summary: Summary) -> Chart | None:
    scored = [candidate for candidate in summary.scored if "neighbors" in candidate.params]
    if len(ks := {int(candidate.params["neighbors"]) for candidate in scored}) < 2:
        return None
    x_of = {k: math.log(k) if max(ks) > _MAX_K_ON_A_LINEAR_AXIS else k for k in ks}
    series = (
        _scores(summary, {x_of[int(k)]: each for (_, k), each in line.items()}, *others)
        for members in grouped(scored, lambda c: c.n_rows).values()
        for others, line in _grids(members, "", "neighbors").items()
    )
    labels = {x: str(k) for k, x in x_of.items()}
    return line_chart("Neighbours (k)", summary.metric.heading, series, labels)


def component_curves(summary: Summary) -> list[Chart]:
    """The best score and the mean time at each size of PCA, when several were tried."""

    def size_of(candidate: Candidate) -> float:
        return float(candidate.params.get("pca") or math.inf)

    if len(sizes := sorted(set(map(size_of, summary.scored)))) < 2:
        return []
    scores, times = [], []
    for members in grouped(summary.scored, lambda c: c.n_rows).values():
        at = grouped(members, lambda c: sizes.index(size_of(c)))
        scores.append(line := _scores(summary, {x: at[x][0] for x in at}))
        times.append(line._replace(points=[(x, mean(c.seconds for c in at[x]), 0) for x in at]))
    labels = {
        float(x): "no PCA" if size == math.inf else f"{100 * size:g}%" if size < 1 else f"{size:g}"
        for x, size in enumerate(sizes)
    }
    x_name = "Components" + (" (%: share of the variance)" if sizes[0] < 1 else "")
    return [
        line_chart(x_name, f"{summary.metric.heading} of the best candidate", scores, labels),
        line_chart(x_name, "Mean seconds for a candidate", times, labels, Mark("line", [0], [0])),
    ]


def _scores(summary: Summary, candidates: Mapping[float, Candidate], *others: str) -> Series:
    n_rows, n_samples = next(iter(candidates.values())).n_rows, summary.result.n_samples
    in_units = summary.metric.in_units
    points = [(x, in_units(c.score or 0), in_units(c.spread or 0)) for x, c in candidates.items()]
    return Series(_caption(n_rows, n_samples, *others), points, is_dashed=n_rows < n_samples)


def _grids(
    candidates: Sequence[Candidate], *axes: str
) -> dict[tuple[str, ...], dict[Place, Candidate]]:
    """By their other settings, as text, and then by their values on two axes."""
    grids: dict[tuple[str, ...], dict[Place, Candidate]] = {}
    for each in candidates:
        others = dict(each.params)
        place = others.pop(axes[0], ""), others.pop(axes[1], "")
        grids.setdefault(tuple(settings(others)), {})[place] = each
    return grids


def _caption(n_rows: int, n_samples: int, *others: str) -> str:
    rows = f"{'all' if n_rows == n_samples else 'a sample of'} {counted(n_rows, 'row')}"
    return ", ".join([rows, *others])
