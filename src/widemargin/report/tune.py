"""The report of a `tune` run, its summary for notebooks, and its file of mistakes.

The first two get passed around, so they show no cell of a table. Those are in the third.
"""

from os import PathLike
from pathlib import Path

import numpy as np

from widemargin.data.predictions import Columns, texts, write_csv
from widemargin.data.records import RowIds
from widemargin.report import charts, sensitivity
from widemargin.report.page import render, write_page
from widemargin.report.picture import heat_picture, pictures
from widemargin.report.summary import Summary
from widemargin.search.sharing.base import grouped
from widemargin.tuning.result import Evaluation, Residuals, Result, TuneResult, targets_of

_LEVEL = 0.9


def write_tune_report(result: Result, path: str | PathLike[str]) -> None:
    summaries = list(map(Summary, targets_of(result).values()))
    write_page("; ".join(each.headline for each in summaries), map(_part, summaries), path)


def render_tune_summary(result: Result) -> str:
    """An HTML fragment with the answer, styled by the page that shows it."""
    targets = targets_of(result).values()
    return "".join(render("summary.html", result=own, summary=Summary(own)) for own in targets)


def write_mistakes(result: Result, ids: RowIds | None, path: Path) -> None:
    """The worst mistakes with their cells. `ids` are those of the data that they come from."""
    parts = [_mistakes(own, name, ids) for name, own in targets_of(result).items()]
    # The first gives the header, and a target without mistakes has fewer columns.
    write_csv(sorted(parts, key=len, reverse=True), path)


def _mistakes(result: TuneResult, target: str, ids: RowIds | None) -> Columns:
    mistakes = result.evaluation.mistakes
    columns: Columns = [
        ("row", [str(mistake.row + 1) for mistake in mistakes]),
        *([(ids.name, [ids.values[mistake.row] for mistake in mistakes])] if ids else []),
        ("true", [mistake.label for mistake in mistakes]),
        ("predicted", [mistake.predicted for mistake in mistakes]),
        *([("target", [target] * len(mistakes))] if target else []),
    ]
    rows = [texts(mistake.features) for mistake in mistakes if mistake.features is not None]
    if rows and not result.image_shape:
        names = result.feature_names or [f"column {at + 1}" for at in range(len(rows[0]))]
        columns += zip(names, zip(*rows, strict=True), strict=True)
    return columns


def _part(summary: Summary) -> str:
    """All that the page says of one target."""
    result, calibration = summary.result, summary.calibration
    heat = result.importance.heat_map if result.importance else None
    images = [each.features for each in result.evaluation.mistakes if each.features is not None]
    return render(
        "tune.html",
        result=result,
        summary=summary,
        metric=summary.metric,
        confusion=summary.confusion,
        heat_picture=None if heat is None else heat_picture(heat),
        effect_scale=_effect_scale(summary),
        reliability=calibration and charts.reliability(calibration.said, calibration.happened),
        interval_chart=_interval_chart(summary),
        error_charts=_error_charts(result.evaluation),
        pictures=pictures(images, result.image_shape) if images and result.image_shape else [],
        chosen=[member.candidate for member in result.blend] or [result.best],
        stages=grouped(summary.scored, lambda candidate: candidate.n_rows),
        heatmaps=list(sensitivity.heatmaps(result.candidates, summary.metric, result.n_samples)),
        neighbor_curve=sensitivity.neighbor_curve(summary),
        component_curves=sensitivity.component_curves(summary),
    )


def _effect_scale(summary: Summary) -> tuple[float, float] | None:
    """Where the bars of all the effects start, and their greatest length."""
    if not (means := [mean for c in summary.columns if c.effect for mean in c.effect.predictions]):
        return None
    # From zero, unless the bars would then all look alike.
    low, spread = min(means), float(np.ptp(means))
    start = 0 if 0 <= low <= 2 * spread else low - spread / 8
    return start, max(means) - start or 1


def _interval_chart(summary: Summary) -> charts.Chart | None:
    model, sweep = summary.result.model, summary.result.sweep
    if not (sweep and model.conformal_ and model.conformal_.reaches(_LEVEL)):
        return None
    ends = model.predict_interval(sweep.rows, _LEVEL)
    return charts.intervals(sweep, model.predict(sweep.rows), ends, summary.label)


def _error_charts(evaluation: Evaluation | Residuals) -> list[charts.Chart]:
    if isinstance(evaluation, Residuals):
        values = evaluation.truth, evaluation.predicted
        return [charts.predicted_against_true(*values), charts.residuals(*values)]
    if evaluation.ranking is None:
        return []
    roc, precision = evaluation.ranking.roc, evaluation.ranking.precision_recall
    chance = evaluation.confusion[evaluation.ranking.positive].sum() / evaluation.confusion.sum()
    return [
        charts.roc_curve(roc.x, roc.y, roc.area),
        charts.precision_recall_curve(precision.x, precision.y, precision.area, chance),
    ]
