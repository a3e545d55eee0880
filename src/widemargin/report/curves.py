"""How the score moves with k and with PCA's size. Each number of rows has a line of its own."""

import math
from collections.abc import Mapping
from statistics import mean

from widemargin.report.charts import Chart, Series, line_chart
from widemargin.report.grouping import by_other_settings, grouped, rows_used
from widemargin.report.summary import Summary
from widemargin.tuning.result import Candidate

_MAX_K_ON_A_LINEAR_AXIS = 40


def neighbor_curve(summary: Summary) -> Chart | None:
    scored = [candidate for candidate in summary.scored if "neighbors" in candidate.params]
    if len(ks := {int(candidate.params["neighbors"]) for candidate in scored}) < 2:
        return None
    x_of = {k: math.log(k) if max(ks) > _MAX_K_ON_A_LINEAR_AXIS else k for k in ks}
    series = [
        _scores(summary, {x_of[int(c.params["neighbors"])]: c for c in line}, *others)
        for members in grouped(scored, lambda c: c.n_rows).values()
        for others, line in by_other_settings(members, "neighbors").items()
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
    name = ", ".join([rows_used(n_rows, n_samples), *others])
    return Series(name, list(candidates), scores, spreads, dashed=n_rows < n_samples)


def _pca_size(candidate: Candidate) -> float:
    return float(candidate.params.get("pca") or math.inf)
