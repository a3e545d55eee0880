"""From a winner to its fitted model."""

from contextlib import suppress
from dataclasses import replace
from time import perf_counter

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin.engine.probability import Sigmoids
from widemargin.model.blend import blended
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import fitted_steps
from widemargin.model.structure import Model
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.pipelines import PipelineSetting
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
_LOGIT_SLOPE = 1.3
"""The weight at which least squares on the classes' signs gives about the right probabilities."""


def refit_in_time(winner: Winner, problem: Problem, clock: Clock) -> tuple[TunedPipeline, int]:
    """The model, and the rows that it was fitted to: all, unless a time limit prevents that.

    It then grows from the rows that it was scored on, while the next fit should end in time.
    """
    n_rows, asked, test = problem.n_rows, problem.asked, problem.test
    n_test_rows = test.n_rows if test and test.X is not asked else 0
    n_test_rows += 0 if asked is None else asked.shape[0]

    def fit(part: Problem, until: float | None) -> tuple[TunedPipeline, int]:
        title = f"Refitting the best on {'all' if part is problem else f'{part.n_rows:,}'} rows"
        work = sum(trial.setting.work(part.n_rows) for trial in winner.trials)
        with clock.stage(title, work, until=until):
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
    winner: Winner, problem: Problem, *, in_fold: bool = False, may_fit_folds: bool = False
) -> TunedPipeline:
    """Its probabilities come from the search's folds. Folds of its own are the last resort."""
    sigmoids, trials, first = _sigmoids(winner), winner.trials, winner.trials[0].setting
    if may_fit_folds and not (winner.stack or sigmoids) and isinstance(first, PipelineSetting):
        trials = [replace(trials[0], setting=replace(first, probability=True))]
    members = [trial.setting.fit(problem, trial, in_fold=in_fold) for trial in trials]
    pipeline = members[0]
    if sigmoids:
        *_, template = fitted_steps(getattr(pipeline[-1], "estimator", pipeline))
        *_, machine = fitted_steps(pipeline)
        for each in (template, machine):
            each.set_params(probability=True, random_state=problem.options.seed)
        machine._sigmoids = sigmoids
    elif stack := winner.stack:
        biases = None if stack.biases is None else stack.biases.tolist()
        link = {"power": stack.power, "biases": biases}
        pipeline = blended(members, stack.weights.tolist(), stack.intercepts.tolist(), **link)
        _count_offsets_in_full(pipeline, stack)
    model = TunedPipeline(pipeline.steps, floor=winner.problem.floor)
    if rule := winner.rule:
        model.threshold, model.costs = rule.threshold, rule.costs and list(rule.costs)
        model.positive = None if rule.positive is None else model.classes_.item(rule.positive)
    model.conformal_ = None if in_fold else winner.conformal()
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


def _count_offsets_in_full(blend: Pipeline, stack: Stack) -> None:
    """The weights were fitted to new ids, and have no bearing on the offset of a known one."""
    members = [m for m in Model.of(blend).members if getattr(m.estimator, "has_ids", False)]
    full = 1 if stack.rule is None else _LOGIT_SLOPE / (stack.power or 1)
    for member in members:
        offsets = member.estimator.offsets_
        factor = max(full / sum(each.weight for each in members), 1)
        member.estimator.offsets_ = offsets[-1] + factor * (offsets - offsets[-1])
