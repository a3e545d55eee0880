"""From a winner to its fitted model."""

from contextlib import suppress
from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.engine.probability import Sigmoids
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import fitted_steps
from widemargin.search.preprocessor import same
from widemargin.tuning.clock import Clock, OutOfTime, fit_work
from widemargin.tuning.pipelines import joined
from widemargin.tuning.problem import Problem
from widemargin.tuning.winner import Winner
from widemargin.validation.platt import fit_sigmoids
from widemargin.validation.stacking import Stack

# All empirical.
_SHARE_OF_TIME = 0.92
"""The rest is for the model file and the report."""
_GROWTH_POWER = 2.2
"""A fit's time grows about as this power of its rows."""
_GROWTHS = (1.25, 1.5, 2, 2.5, 3)
_TIMED_ROWS = 200


def refit_in_time(
    winner: Winner, problem: Problem, clock: Clock, n_test_rows: int = 0
) -> tuple[TunedPipeline, int]:
    """The model, and the rows that it was fitted to: all, unless a time limit prevents that.

    It then grows from the rows that it was scored on, while the next fit should end in time.
    """
    n_rows = problem.n_rows

    def fit(part: Problem, until: float | None) -> tuple[TunedPipeline, int]:
        title = f"Refitting the best on {'all' if part is problem else f'{part.n_rows:,}'} rows"
        with clock.stage(title, fit_work(part.n_rows, len(winner.trials)), until=until):
            return fit_winner(winner, part, may_fit_folds=not clock.is_limited), part.n_rows

    start = perf_counter()
    model, size = fit(winner.problem if clock.is_limited else problem, None)
    with suppress(OutOfTime):
        while size < n_rows:
            fitting, start = perf_counter() - start, perf_counter()
            model.predict(problem.X[:_TIMED_ROWS])
            # The test rows are predicted, and then scored.
            predicting = (perf_counter() - start) * 2 * n_test_rows / min(_TIMED_ROWS, n_rows)
            growths = np.minimum(_GROWTHS, n_rows / size)
            needs = fitting * growths**_GROWTH_POWER + predicting * growths
            growth = growths[needs < 0.8 * clock.left(_SHARE_OF_TIME)].max(initial=1)
            part = problem.sample(int(size * growth), saving=1)
            if growth == 1 or part.n_rows <= size:
                break
            start = perf_counter()
            model, size = fit(part, _SHARE_OF_TIME)
    return model, size


def fit_winner(
    winner: Winner, problem: Problem, split: int | None = None, *, may_fit_folds: bool = False
) -> TunedPipeline:
    """Its probabilities come from the search's folds. Folds of its own are the last resort.

    `split` is as for `Setting.fit`.
    """
    sigmoids = _sigmoids(winner)
    probability = may_fit_folds and not (winner.stack or sigmoids)
    members = [t.setting.fit(problem, t, split, probability=probability) for t in winner.trials]
    pipeline = members[0]
    if sigmoids:
        *_, template = fitted_steps(getattr(pipeline[-1], "estimator", pipeline))
        *_, machine = fitted_steps(pipeline)
        for each in (template, machine):
            each.set_params(probability=True, random_state=problem.options.seed)
        machine._sigmoids = sigmoids
    elif winner.stack:
        pipeline = _blended(members, winner.stack)
    model = TunedPipeline(pipeline.steps, floor=winner.problem.floor)
    if rule := winner.rule:
        model.threshold, model.costs = rule.threshold, rule.costs and list(rule.costs)
        model.positive = None if rule.positive is None else model.classes_.item(rule.positive)
    model.conformal_ = winner.conformal()
    if not np.array_equal(problem.rows, np.arange(problem.n_rows)):
        model.training_rows_ = problem.rows
    return model


def _sigmoids(winner: Winner) -> Sigmoids | None:
    """A lone SVM keeps its calibration itself, as with `probability=True`, wherever it can."""
    scores, stack, n_classes = winner.scores, winner.stack, len(winner.task.classes)
    is_virtual = "virtual" in winner.trials[0].setting.params
    if len(winner.trials) > 1 or (scores.pairwise is None and not is_virtual):
        return None
    if stack and n_classes == 2:  # The class scores are v and -v, for the pair's decision value v.
        return Sigmoids(-2 * stack.weights, np.diff(stack.intercepts))
    if stack or scores.pairwise is None:
        return None
    return fit_sigmoids(scores.truth, scores.pairwise, n_classes)


def _blended(members: list[Pipeline], stack: Stack) -> Pipeline:
    """The fitted steps that all members share come first, and are applied once."""
    steps = [list(member) for member in members]
    common: list[BaseEstimator] = []
    while all(len(own) > 1 and same(own[0], steps[0][0]) for own in steps):
        common.append(steps[0][0])
        steps = [own[1:] for own in steps]
    fitted = [joined(own) for own in steps]
    weights, intercepts = stack.weights.tolist(), stack.intercepts.tolist()
    if len(intercepts) == 1:
        blend = BlendRegressor(clone(fitted), weights, intercepts[0])._adopt(fitted)
        return make_pipeline(*common, blend)
    return make_pipeline(
        *common, BlendClassifier(clone(fitted), weights, intercepts)._adopt(fitted)
    )
