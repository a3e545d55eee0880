"""How the score moves with the settings: heat maps, and curves over k and PCA's size.

A score on a sample of the rows is not comparable with one on all of them, so the two never share
a heat map, a colour scale or a line.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import mean
from typing import TypeVar

from widemargin.families import MODELS
from widemargin.families.base import kernel_parameters
from widemargin.report.charts import Chart, Series, line_chart
from widemargin.report.heatmap import Cell, Heatmap
from widemargin.report.notation import Value, counted, settings
from widemargin.tuning.result import Candidate, TuneResult
from widemargin.validation.metrics import Metric, metric_named

Key = TypeVar("Key", bound=Hashable)

_MAX_K_ON_A_LINEAR_AXIS = 40


def grouped(
    candidates: Iterable[Candidate], key: Callable[[Candidate], Key]
) -> dict[Key, list[Candidate]]:
    """Groups in the order of their first members: best first, when the candidates are."""
    groups = defaultdict(list)
    for candidate in candidates:
        groups[key(candidate)].append(candidate)
    return dict(groups)


def chosen(result: TuneResult) -> list[Candidate]:
    """The winner, or the members of the blend."""
    return [member.candidate for member in result.blend] or [result.best]


def heatmaps(result: TuneResult) -> list[Heatmap]:
    """One map for each kernel model, number of rows, and value of the settings off its axes."""
    maps = []
    machines = (candidate for candidate in result.candidates if MODELS[candidate.family].kernel)
    for (family, n_rows), members in grouped(machines, lambda c: (c.family, c.n_rows)).items():
        peers = [c.score for c in result.candidates if c.n_rows == n_rows and c.score is not None]
        axes = _kernel_axis(members), MODELS[family].path
        later = (c for c in result.candidates if c.family == family and c.n_rows > n_rows)
        finalists = _by_other_settings(later, *axes)
        maps += [
            Heatmap(
                title=grid[0].title,
                subtitle=", ".join([_rows_used(n_rows, result), *others]),
                row_name=axes[0],
                column_name=axes[1],
                cells=_cells(grid, finalists.get(others, []), axes, chosen(result)),
                metric=metric_named(result.metric),
                peers=peers,
            )
            for others, grid in _by_other_settings(members, *axes).items()
            if len(grid) > 1
        ]
    return maps


def neighbor_curve(result: TuneResult) -> Chart | None:
    scored = [c for c in result.candidates if "neighbors" in c.params and c.fold_scores]
    ks = {int(candidate.params["neighbors"]) for candidate in scored}
    if len(ks) < 2:
        return None
    metric = metric_named(result.metric)
    x_of = {k: math.log(k) if max(ks) > _MAX_K_ON_A_LINEAR_AXIS else k for k in ks}
    series = [
        _score_series(
            ", ".join([_rows_used(n_rows, result), *others]),
            {x_of[int(c.params["neighbors"])]: c for c in line},
            metric,
            dashed=n_rows < result.n_samples,
        )
        for n_rows, members in grouped(scored, lambda c: c.n_rows).items()
        for others, line in _by_other_settings(members, "neighbors").items()
    ]
    labels = {x: str(k) for k, x in x_of.items()}
    return line_chart(series, labels, x_name="Neighbours (k)", y_name=metric.heading)


def component_curves(result: TuneResult) -> list[Chart]:
    """The best score and the mean time at each size of PCA, when several were tried."""
    scored = [candidate for candidate in result.candidates if candidate.fold_scores]
    sizes = sorted({_pca_size(candidate) for candidate in scored})
    if len(sizes) < 2:
        return []
    metric = metric_named(result.metric)
    scores, times = [], []
    for n_rows, members in grouped(scored, lambda c: c.n_rows).items():
        at = grouped(members, lambda c: sizes.index(_pca_size(c)))
        seconds = [mean(c.seconds for c in group) for group in at.values()]
        name, dashed = _rows_used(n_rows, result), n_rows < result.n_samples
        scores.append(_score_series(name, {x: at[x][0] for x in at}, metric, dashed=dashed))
        times.append(Series(name, list(at), seconds, dashed=dashed))
    labels = {float(x): _pca_label(size) for x, size in enumerate(sizes)}
    x_name = "Components" + (" (%: share of the variance)" if sizes[0] < 1 else "")
    return [
        line_chart(scores, labels, x_name=x_name, y_name=f"{metric.heading} of the best candidate"),
        line_chart(
            times, labels, x_name=x_name, y_name="Mean seconds for a candidate", from_zero=True
        ),
    ]


def _cells(
    grid: Sequence[Candidate],
    finalists: Sequence[Candidate],
    axes: tuple[str, str],
    outlined: Sequence[Candidate],
) -> dict[tuple[Value, Value], Cell]:
    """A finalist has no score on the sample, so it only marks its place."""

    def place(candidate: Candidate) -> tuple[Value, Value]:
        return candidate.params.get(axes[0], ""), candidate.params.get(axes[1], "")

    cells = {place(c): Cell(c.score, c.status, c.reason, chosen=c in outlined) for c in grid}
    rows, columns = zip(*cells, strict=True)
    for row, column in map(place, finalists):
        if row in rows and column in columns:
            cells.setdefault((row, column), Cell(None, "finalist", "Tried on more rows."))
    return cells


def _kernel_axis(candidates: Sequence[Candidate]) -> str:
    """Whichever of the kernel's parameters takes the most values. Empty when it has none."""
    names = kernel_parameters(MODELS[candidates[0].family].kernel)
    return max(names, key=lambda name: len({c.params.get(name) for c in candidates}), default="")


def _by_other_settings(
    candidates: Iterable[Candidate], *axes: str
) -> dict[tuple[str, ...], list[Candidate]]:
    def others(candidate: Candidate) -> tuple[tuple[str, Value], ...]:
        return tuple(item for item in candidate.params.items() if item[0] not in axes)

    return {tuple(settings(dict(key))): group for key, group in grouped(candidates, others).items()}


def _rows_used(n_rows: int, result: TuneResult) -> str:
    return f"{'all' if n_rows == result.n_samples else 'a sample of'} {counted(n_rows, 'row')}"


def _score_series(
    name: str, candidates: Mapping[float, Candidate], metric: Metric, *, dashed: bool
) -> Series:
    scores = [metric.in_units(c.score or 0.0) for c in candidates.values()]
    spreads = [metric.in_units(c.spread or 0.0) for c in candidates.values()]
    return Series(name, list(candidates), scores, spreads, dashed)


def _pca_size(candidate: Candidate) -> float:
    return float(candidate.params.get("pca") or math.inf)


def _pca_label(size: float) -> str:
    if size == math.inf:
        return "no PCA"
    return f"{100 * size:g}%" if size < 1 else f"{size:.0f}"
