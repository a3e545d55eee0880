"""What the user should hear of the test rows and of a finished run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isclose

import numpy as np

from widemargin.data.classes import unseen_classes
from widemargin.data.fields import Schema
from widemargin.data.phrases import listed, quoted
from widemargin.model.structure import Model
from widemargin.tuning.groups import shared_rows
from widemargin.tuning.problem import Caution, Problem
from widemargin.tuning.result import Status, TuneResult
from widemargin.tuning.winner import Winner
from widemargin.validation.formulas import wilson_interval
from widemargin.validation.metrics import METRICS, Metric
from widemargin.validation.task import Task

_FATES: dict[Status, str] = {
    "dropped": "dropped for needing too many solver steps",
    "unconverged": "stopped at the solver's step limit",
    "failed": "that failed",
}
# All empirical.
_NOTABLE_FALL = 0.03
"""A smaller fall is of little consequence, however certain it is."""
_FEW_POSITIVES = 30
"""With fewer, a recall of 0.8 has a standard error of over 0.07."""


def test_notes(problem: Problem) -> Iterator[str]:
    if (test := problem.test) is None:
        return
    if shared := shared_rows(problem.X, test.X):
        yield Caution(
            f"{test.source} has {shared:,} of its {test.n_rows:,} rows in the training data too, "
            "feature for feature. If those are duplicates, the test score is too high."
        )
    if names := test.task.classes:
        counts = {names[code]: count for code, count in Counter(test.y.tolist()).items()}
        yield from map(Caution, unseen_classes(problem.task.classes, counts, test.source))


def search_notes(result: TuneResult, task: Task, left_out: str, n_fitted: int) -> Iterator[str]:
    candidates, n_rows = result.candidates, result.n_samples
    most, fewest = candidates[0].n_rows, min(candidate.n_rows for candidate in candidates)
    if most < n_rows:
        yield f"The model was chosen and scored on a sample of {most:,} of the {n_rows:,} rows."
    elif fewest < n_rows:
        finalists = sum(candidate.n_rows == n_rows for candidate in candidates)
        yield (
            f"The coarse stage ran on a sample of {fewest:,} rows, "
            f"and {finalists} of the {len(candidates)} candidates went on to all {n_rows:,}."
        )
    if task.criterion and len(candidates) > 1:
        yield f"The candidates are ranked by the {task.criterion.title} of their probabilities."
    if left_out:
        yield f"The time limit cut the search short. Left out: {left_out}."
    if n_fitted < n_rows:
        yield f"The time limit allowed a final fit to {n_fitted:,} of the {n_rows:,} rows."
    statuses = Counter(candidate.status for candidate in candidates)
    for status, fate in _FATES.items():
        if count := statuses[status]:
            yield f"Candidates {fate}: {count} of {len(candidates)}."


def derived_notes(model: Model) -> Iterator[str]:
    """The differences and ratios that a table's members chose, the commonest first."""
    found = Counter[str]()
    for leaf in model.leaves():
        if len(pairs := getattr(leaf.estimator, "derived_", ())):
            titles = (model.schema or Schema.of_numbers(model.n_features)).feature_titles
            names = leaf.steps[0].get_feature_names_out(titles) if leaf.steps else titles
            for is_ratio, *operands in pairs:
                found[(" / " if is_ratio else " - ").join(quoted(names[c]) for c in operands)] += 1
    if ranked := [name for name, _ in found.most_common()]:
        yield f"The model also uses these derived columns: {listed(ranked, 8, str)}."


def decision_notes(result: TuneResult, winner: Winner) -> Iterator[str]:
    task, rule, scores = winner.task, winner.rule, winner.scores
    if not (task.recall or task.precision) or rule is None or winner.probabilities is None:
        return
    name, is_positive = quoted(task.classes[task.positive or 0]), scores.truth == task.positive
    is_flagged = rule.decide(winner.probabilities) == task.positive
    weights = is_flagged * (1.0 if scores.weights is None else scores.weights)
    precision = weights @ is_positive / (weights.sum() or 1)
    # The counts know nothing of weights.
    counts = result.decision.validated if result.decision and scores.weights is None else None
    highest = wilson_interval(counts.found, counts.flagged)[1] if counts and counts.flagged else 1
    if task.precision and precision < task.precision:
        yield Caution(
            f"No threshold gives a precision of {task.precision:g} for {name} in the folds. The "
            f"model has the threshold that comes nearest, with a precision of {precision:.2f}."
        )
    elif task.precision and counts and highest < task.precision:
        yield Caution(
            f"A precision of {task.precision:g} for {name} is reached only by luck: on rows that "
            f"did not choose the threshold, it is {counts.precision:.2f}."
        )
    elif is_flagged.all():
        yield Caution(f"For {task.goal}, the model must call every row {name}.")
    if (n_positive := len(np.unique(scores.rows[is_positive]))) < _FEW_POSITIVES:
        yield Caution(
            f"The threshold rests on only {n_positive} rows of {name}, so new rows may be far from "
            f"{task.goal}."
        )


def score_notes(result: TuneResult, winner: Winner) -> Iterator[str]:
    problem, metric, source = winner.problem, winner.task.metric, result.evaluation.source
    validated = f"{metric.text(result.cv_score)} {metric.title}"
    if not _is_clearly_better(result.fold_scores, result.baseline, metric, result.folds):
        advice, loss = "The features may say little about the label.", METRICS["log_loss"]
        if metric.reads == "predictions" and winner.scores.probabilities is not None:
            losses = winner.scores.fold_scores(loss)
            if _is_clearly_better(losses, problem.baseline(loss), loss, result.folds):
                advice = "Its probabilities do tell the classes apart, so try another --metric."
        yield Caution(
            f"The best model is not clearly better than one that ignores the features: {validated} "
            f"against {metric.text(result.baseline)}. {advice}"
        )
    if (test := problem.test) is None:
        return
    if result.test_score is None:
        yield Caution(f"The {source} rows are too few or too alike to be scored by {metric.title}.")
    elif problem.weights is not None and test.weights is None:
        yield "The test rows have no weights, so they count equally in their score."
    elif result.test_interval:
        most_hopeful = max(result.test_interval, key=metric.merit)
        fall = metric.merit(result.cv_score) - metric.merit(result.test_score)
        is_sure = _is_clearly_better(result.fold_scores, most_hopeful, metric, result.folds)
        if is_sure and fall > _NOTABLE_FALL:
            yield Caution(
                f"The {source} score, {metric.text(result.test_score)}, is far worse than the "
                f"cross-validated {validated}. Those rows may differ from the training rows, or "
                "related training rows may need --groups to stay in one fold."
            )


def _is_clearly_better(scores: Sequence[float], other: float, metric: Metric, folds: int) -> bool:
    """By twice the standard error of their mean, which repeats of the folds do not lower."""
    noise = 2 * np.std(scores, ddof=1) / np.sqrt(min(len(scores), folds)) if scores[1:] else 0
    lead = (np.mean(scores) - other) * (-1 if metric.is_loss else 1)
    return bool(lead > noise and not isclose(np.mean(scores), other))
