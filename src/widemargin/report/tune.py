"""The report of a `tune` run, and its summary for notebooks."""

from os import PathLike

import numpy as np

from widemargin.report import charts, sensitivity
from widemargin.report.confusion import Confusion
from widemargin.report.notation import folds_text
from widemargin.report.page import render, write_page
from widemargin.report.picture import pictures
from widemargin.tuning.result import Candidate, Evaluation, Residuals, TuneResult
from widemargin.validation.metrics import Metric, metric_named

# Choosing among so few hardly flatters the score. Empirical.
_FEW_CANDIDATES = 8


def write_tune_report(result: TuneResult, path: str | PathLike[str]) -> None:
    """Write one HTML file that needs nothing outside itself."""
    scored = [candidate for candidate in result.candidates if candidate.fold_scores]
    html = render(
        "tune.html",
        **_answer(result),
        chosen=sensitivity.chosen(result),
        stages=sensitivity.grouped(scored, lambda candidate: candidate.n_rows),
        unfinished=[candidate for candidate in result.candidates if candidate.status != "scored"],
        heatmaps=sensitivity.heatmaps(result),
        neighbor_curve=sensitivity.neighbor_curve(result),
        component_curves=sensitivity.component_curves(result),
        pictures=_mistake_pictures(result),
        confusion=_confusion(result.evaluation),
        error_charts=_error_charts(result.evaluation),
    )
    write_page(html, path)


def render_tune_summary(result: TuneResult) -> str:
    """An HTML fragment with the answer, styled by the page that shows it."""
    return render("summary.html", **_answer(result))


def _answer(result: TuneResult) -> dict[str, object]:
    """What both the report and the summary open with."""
    metric, scores = metric_named(result.metric), result.fold_scores
    model = f"A blend of {len(result.blend)} models" if result.blend else result.best.title
    folds = folds_text(result.folds, result.repeats)
    if len(scores) < result.folds:
        folds = f"{len(scores)} of {folds}"
    spread = f"± {metric.figure(float(np.std(scores)))} over" if len(scores) > 1 else "on"
    return {
        "result": result,
        "metric": metric,
        "headline": f"{model}: {metric.text(result.cv_score)} {metric.title}",
        "validation": f"{spread} {folds}",
        "constant_guess": _constant_guess(result, metric),
        "is_optimistic": len(result.candidates) > _FEW_CANDIDATES,
        "best_of_each_kind": _best_of_each_kind(result),
        "notes": [note for note in result.notes if note not in result.warnings],
    }


def _constant_guess(result: TuneResult, metric: Metric) -> str:
    if result.task == "regression":
        return "mean"
    return "classes' shares" if metric.reads == "probabilities" else "largest class"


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
    chance = evaluation.confusion[evaluation.ranking.positive].sum() / evaluation.confusion.sum()
    return [
        charts.roc_curve(roc.x, roc.y, roc.area),
        charts.precision_recall_curve(precision.x, precision.y, precision.area, chance),
    ]


def _best_of_each_kind(result: TuneResult) -> list[Candidate]:
    """The best candidate of each family, and of each way to treat images."""
    scored = (candidate for candidate in result.candidates if candidate.fold_scores)
    kinds = sensitivity.grouped(
        scored, lambda c: (c.family, c.params.get("recipe"), c.params.get("virtual"))
    )
    return [members[0] for members in kinds.values()]


def _mistake_pictures(result: TuneResult) -> list[str]:
    mistakes = result.evaluation.mistakes
    rows = [mistake.features for mistake in mistakes if mistake.features is not None]
    if result.image_shape is None or not rows:
        return []
    return pictures(rows, result.image_shape)
