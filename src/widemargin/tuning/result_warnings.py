"""Warnings about a finished result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widemargin.data.phrases import quoted
from widemargin.tuning.clock import Clock
from widemargin.tuning.grids import Grid
from widemargin.tuning.order import date_columns, order_flag
from widemargin.tuning.result import TuneResult
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.trials import Trials
from widemargin.tuning.winner import Winner
from widemargin.validation.folds import can_be_scored, ordered_splits
from widemargin.validation.intervals import confidence_interval
from widemargin.validation.metrics import Metric

# Empirical: a smaller fall is of little consequence, however certain it is.
_NOTABLE_FALL = 0.03
_NOTABLE_FALL_IN_ORDER = 0.08
_LATEST_SHARE, _FEWEST_LATEST_ROWS = 0.25, 30


def result_warnings(result: TuneResult, metric: Metric) -> Iterator[str]:
    scores, better = result.fold_scores, -1 if metric.is_loss else 1
    # Twice the standard error of the mean over the folds.
    noise = (
        2 * np.std(scores, ddof=1) / np.sqrt(min(len(scores), result.folds)) if scores[1:] else 0
    )
    validated = f"{metric.text(result.cv_score)} {metric.title}"
    if better * (result.cv_score - result.baseline) <= noise:
        yield (
            f"The best model is not clearly better than one that ignores the features: {validated} "
            f"against {metric.text(result.baseline)}. The features may say little about the label."
        )
    if result.test_score is not None and result.test_interval:
        most_hopeful = max(better * end for end in result.test_interval)
        fall = metric.merit(result.cv_score) - metric.merit(result.test_score)
        if better * result.cv_score - noise > most_hopeful and fall > _NOTABLE_FALL:
            yield (
                f"The {result.evaluation.source} score, {metric.text(result.test_score)}, is far "
                f"worse than the cross-validated {validated}. Those rows may differ from the "
                "training rows, or related training rows may need --groups to stay in one fold."
            )


def shuffling_warnings(winner: Winner, scheme: Scheme, clock: Clock) -> Iterator[str]:
    """Score the winner's heaviest member once more, on the latest rows of the first date."""
    problem, metric = winner.scored_on, scheme.metric
    name, times = next(date_columns(problem.X), ("", None))
    if times is None or problem.order is not None or scheme.given_splits or clock.is_limited:
        return
    order = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]
    splits = ordered_splits(order, 1, _LATEST_SHARE)
    is_sound = can_be_scored(splits, problem.labels.codes, needs_every_class=metric.two_classes)
    if not (splits and is_sound and len(splits[0][1]) >= _FEWEST_LATEST_ROWS):
        return
    ordered = replace(scheme, given_splits=[(problem.rows[a], problem.rows[b]) for a, b in splits])
    setting = winner.settings[int(winner.stack.shares.argmax()) if winner.stack else 0]
    with Trials(problem, ordered, clock, may_win=False) as trials:
        trials.score("Checking on later rows", [(Grid(setting), setting)])
    later = trials.best().candidate.score
    own_scores = winner.members[0].candidate.fold_scores if winner.members else winner.fold_scores
    shuffled = float(np.mean(own_scores))
    if later is None or metric.merit(shuffled) - metric.merit(later) <= _NOTABLE_FALL_IN_ORDER:
        return
    # On a quarter of the rows, chance reaches twice as far as on all.
    folds = winner.out_of_fold
    ends = confidence_interval(metric, folds.truth, folds.response(metric))
    if ends and abs(shuffled - later) > ends[1] - ends[0]:
        yield (
            f"Shuffled folds give {'the main model of the blend ' * bool(winner.members)}"
            f"{metric.text(shuffled)} {metric.title}, but the latest quarter of the rows in "
            f"{quoted(name)} only {metric.text(later)}. If the model is for later rows, give "
            f"{order_flag(name)} to choose and score it that way."
        )
