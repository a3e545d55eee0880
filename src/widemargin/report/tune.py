"""The report of a `tune` run, and its summary for notebooks."""

from os import PathLike

from widemargin.report import charts, landscape
from widemargin.report.confusion import Confusion
from widemargin.report.notation import Metric
from widemargin.report.page import render, write_page
from widemargin.report.picture import pictures
from widemargin.tuning.result import Candidate, Evaluation, Residuals, TuneResult


def write_tune_report(result: TuneResult, path: str | PathLike[str]) -> None:
    """Write one HTML file that needs nothing outside itself."""
    scored = [candidate for candidate in result.candidates if candidate.fold_scores]
    html = render(
        "tune.html",
        result=result,
        metric=Metric(result.metric),
        leaders=_leaders(result),
        stages=landscape.grouped(scored, lambda candidate: candidate.n_rows),
        unfinished=[candidate for candidate in result.candidates if candidate.status != "scored"],
        heatmaps=landscape.heatmaps(result),
        neighbor_curve=landscape.neighbor_curve(result),
        component_curves=landscape.component_curves(result),
        pictures=_mistake_pictures(result),
        confusion=_confusion(result.evaluation),
        error_charts=_error_charts(result.evaluation),
    )
    write_page(html, path)


def render_tune_summary(result: TuneResult) -> str:
    """An HTML fragment with the answer, styled by the page that shows it."""
    return render(
        "summary.html", result=result, metric=Metric(result.metric), leaders=_leaders(result)
    )


def _confusion(evaluation: Evaluation | Residuals) -> Confusion | None:
    if isinstance(evaluation, Residuals):
        return None
    return Confusion(evaluation.classes, evaluation.confusion)


def _error_charts(evaluation: Evaluation | Residuals) -> list[charts.Chart]:
    if isinstance(evaluation, Residuals):
        values = evaluation.truth, evaluation.predicted
        return [charts.predicted_against_true(*values), charts.residuals(*values)]
    if evaluation.ranking is None:
        return []
    roc, precision = evaluation.ranking.roc, evaluation.ranking.precision_recall
    chance = evaluation.confusion[1].sum() / evaluation.confusion.sum()
    return [
        charts.roc_curve(roc.x, roc.y, roc.area),
        charts.precision_recall_curve(precision.x, precision.y, precision.area, chance),
    ]


def _leaders(result: TuneResult) -> list[Candidate]:
    """The best candidate of each family, and of each way to treat images."""
    scored = (candidate for candidate in result.candidates if candidate.fold_scores)
    kinds = landscape.grouped(
        scored, lambda c: (c.family, c.params.get("recipe"), c.params.get("virtual"))
    )
    return [members[0] for members in kinds.values()]


def _mistake_pictures(result: TuneResult) -> list[str]:
    mistakes = result.evaluation.mistakes
    rows = [mistake.features for mistake in mistakes if mistake.features is not None]
    if result.image_shape is None or not rows:
        return []
    return pictures(rows, result.image_shape)
