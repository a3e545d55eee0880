"""The report of a `tune` run, its summary for notebooks, and its file of mistakes.

The first two get passed around, so they show no cell of a table. Those are in the third.
"""

from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from widemargin.data.grouping import grouped
from widemargin.data.predictions import Columns, texts, write_csv
from widemargin.data.records import RowIds
from widemargin.report import sensitivity
from widemargin.report.charts import Chart, Mark, guide
from widemargin.report.confusion import Calibration
from widemargin.report.page import heat_picture, pictures, render, write_page
from widemargin.report.summary import Summary
from widemargin.tuning.result import Evaluation, Residuals, Result, TuneResult, targets_of

_LEVEL = 0.9

_of_shares = partial(Chart, labels={at / 4: f"{at / 4:.0%}" for at in range(5)}, square=True)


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
    result = summary.result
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
        reliability=summary.calibration and _reliability(summary.calibration),
        interval_chart=_interval_chart(summary),
        error_charts=list(error_charts(result.evaluation)),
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


def _reliability(bands: Calibration) -> Chart:
    marks = Mark("line", bands.said, bands.happened), Mark("points", bands.said, bands.happened)
    return _of_shares("The model's probability", "How often it came true", guide(), *marks)


def _interval_chart(summary: Summary) -> Chart | None:
    """A band between the training rows' limits and past them, or a bar for each of a few levels."""
    model, sweep = summary.result.model, summary.result.sweep
    if not (sweep and model.conformal_ and model.conformal_.reaches(_LEVEL)):
        return None
    at, ends = sweep.places, model.predict_interval(sweep.rows, _LEVEL)
    line, labels = Mark("line", at, model.predict(sweep.rows)), sweep.labels
    if sweep.span:
        band = Mark("band", np.r_[at, at[::-1]], np.r_[ends[:, 0], ends[::-1, 1]])
        marks = [band, *(guide(x=(x, x)) for x in sweep.span), line]
    else:
        marks = [Mark("bars", at.repeat(2), ends.ravel()), line._replace(kind="points")]
        names = {x: name[: 50 // len(at)] for x, name in (labels or {}).items()}
        labels = {-0.5: "", len(at) - 0.5: ""} | names
    return Chart(sweep.column, summary.label, *marks, labels=labels)


def error_charts(found: Evaluation | Residuals) -> Iterator[Chart]:
    if isinstance(found, Residuals):
        dots, title = Mark("dots", found.truth, found.predicted), "Predicted against true"
        yield Chart("True", "Predicted", dots, guide(), square=True, title=title)
        dots = Mark("dots", found.predicted, found.truth - found.predicted)
        yield Chart("Predicted", "True minus predicted", dots, guide(y=(0, 0)), title="Errors")
    elif ranking := found.ranking:
        roc = Mark("line", ranking.alarms, ranking.recall)
        title = f"ROC curve: area {ranking.roc_auc:.4f}"
        yield _of_shares("False alarms", "Found (recall)", guide(), roc, title=title)
        chance = found.confusion[ranking.positive].sum() / found.confusion.sum()
        # In steps, since precision does not change linearly between two thresholds.
        steps = Mark("line", ranking.recall.repeat(2)[:-1], ranking.precision.repeat(2)[1:])
        marks = guide(y=(chance, chance)), steps
        title = f"Precision and recall: average precision {ranking.average_precision:.4f}"
        yield _of_shares("Found (recall)", "Right when flagged (precision)", *marks, title=title)
