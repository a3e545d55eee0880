"""How the score moves with the settings: heat maps, and curves over k and PCA's size.

A score on a sample of the rows is not comparable with one on all of them, so the two never share
a heat map, a colour scale or a line.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import mean
from typing import TYPE_CHECKING, TypeVar

from widemargin.report.charts import Chart, Series, line_chart
from widemargin.report.heatmap import Heatmap, Reading, heatmap
from widemargin.report.notation import FAMILY_NAMES, Metric, Value, counted, settings

if TYPE_CHECKING:
    from widemargin.tuning.result import Candidate, TuneResult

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


def heatmaps(result: TuneResult) -> list[Heatmap]:
    """One map for each kernel, number of rows, and value of the settings that are not its axes."""
    maps = []
    machines = (candidate for candidate in result.candidates if "C" in candidate.params)
    for (family, n_rows), members in grouped(machines, lambda c: (c.family, c.n_rows)).items():
        peers = [c.score for c in result.candidates if c.n_rows == n_rows and c.score is not None]
        axis = _second_axis(members)
        later = (c for c in result.candidates if c.family == family and c.n_rows > n_rows)
        finalists = _by_other_settings(later, "C", axis)
        for others, grid in _by_other_settings(members, "C", axis).items():
            if len(grid) > 1:
                maps.append(
                    heatmap(
                        _readings(grid, finalists.get(others, []), axis, result.candidates[0]),
                        title=FAMILY_NAMES[family],
                        subtitle=", ".join([_rows_used(n_rows, result), *others]),
                        row_name=axis,
                        metric=Metric(result.metric),
                        peers=peers,
                    )
                )
    return maps


def neighbor_curve(result: TuneResult) -> Chart | None:
    scored = [c for c in result.candidates if c.family == "knn" and c.fold_scores]
    ks = {int(candidate.params["neighbors"]) for candidate in scored}
    if len(ks) < 2:
        return None
    metric = Metric(result.metric)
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
    metric = Metric(result.metric)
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


def _readings(
    grid: Sequence[Candidate], finalists: Sequence[Candidate], axis: str, best: Candidate
) -> dict[tuple[Value, Value], Reading]:
    """Keyed by (row, C). A finalist has no score on the sample, so it only marks its place."""

    def place(candidate: Candidate) -> tuple[Value, Value]:
        return candidate.params.get(axis, ""), candidate.params["C"]

    readings = {place(c): Reading(c.score, c.status, c.reason, chosen=c is best) for c in grid}
    rows, columns = zip(*readings, strict=True)
    for row, column in map(place, finalists):
        if row in rows and column in columns:
            readings.setdefault((row, column), Reading(None, "finalist", "Tried on all rows."))
    return readings


def _second_axis(candidates: Sequence[Candidate]) -> str:
    """Whichever kernel setting takes the most values. Empty when the kernel has none."""
    names = [name for name in ("degree", "gamma", "coef0") if name in candidates[0].params]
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
