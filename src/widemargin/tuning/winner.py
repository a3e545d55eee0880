"""The model that a search ends with: its best setting or a blend, chosen and then fitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from statistics import fmean
from time import perf_counter

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats
from widemargin.engine.tasks import in_threads
from widemargin.model.blend import blended
from widemargin.model.pipeline import TunedPipeline, plain_columns
from widemargin.model.steps import by_class, fitted_steps
from widemargin.model.structure import Model
from widemargin.search.outcome import Keep
from widemargin.tuning.clock import Clock, OutOfTime, fit_work
from widemargin.tuning.loop import Trial, Trials
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Member
from widemargin.validation.conformal import Conformal
from widemargin.validation.formulas import softmax
from widemargin.validation.platt import fit_sigmoids
from widemargin.validation.scores import Scores
from widemargin.validation.stacking import (
    Stack,
    cross_fit_stack,
    fit_stack,
    stack_without_intercepts,
)
from widemargin.validation.task import Rule, Task

Folded = tuple[float, ...]

# All empirical.
_NOTABLE_LUCK = 0.1
"""As a share of the winner's gain over the baseline."""
_CLEAR_LEAD = 0.02
"""In merit. With less, on any fold, an average is the safer choice."""
_MOST_MEMBERS = 8
_MOST_CLASS_SCORES = 2**23
_SHARE_OF_TIME = 0.92
"""The rest is for the model file and the report."""
_GROWTH_POWER = 2.2
"""A fit's time grows about as this power of its rows."""
_GROWTHS = (1.25, 1.5, 2, 2.5, 3)
_TIMED_ROWS = 200
_LOGIT_SLOPE = 1.3
"""The weight at which least squares on the classes' signs gives about the right probabilities."""


@dataclass(frozen=True, eq=False)
class Winner:
    trials: Sequence[Trial]
    scores: Scores
    """Those of the whole model, with a stack and a rule that each fold had no say in."""
    task: Task
    stack: Stack | None = None
    """With a weight for each trial. None for one model that needs no calibrating."""
    rule: Rule | None = None
    """None where the model's own label stands."""
    probabilities: Floats | None = None
    """Those that the rule was chosen on: out of fold, but under the final stack."""
    moves_labels: bool = False
    """Whether the rule may give other labels than the last step does."""
    fold_scores: tuple[float, ...] = ()
    """By the metric, and free of the luck of having been chosen on the same folds."""

    @property
    def problem(self) -> Problem:
        """The rows that it was scored on."""
        return self.trials[0].validation.problem

    @property
    def members(self) -> tuple[Member, ...]:
        """Of a blend, heaviest first."""
        if not self.stack or (shares := self.stack.shares) is None or len(shares) == 1:
            return ()
        heaviest = np.argsort(-shares, kind="stable")
        return tuple(Member(self.trials[at].candidate, float(shares[at])) for at in heaviest)

    def conformal(self) -> Conformal | None:
        if self.task.is_regression:
            return Conformal.of_values(self._on_one_scale(), *plain_columns(self.problem.X))
        is_uncalibrated = self.task.positive is not None and self.rule is None
        scores = None if is_uncalibrated else self.scores.true_scores()
        return None if scores is None else Conformal.of_classes(self.scores, scores)

    def _on_one_scale(self) -> Scores:
        """Each split's member has its variance up to a factor of its own, and new rows get that of
        the first member in the model. In time, the splits differ for good reason."""
        scores, problem = self.scores, self.problem
        scores = scores if scores.variance is None else scores[np.isfinite(scores.variance[:, 0])]
        if scores.variance is None or scores.splits is None or problem.order is not None:
            return scores
        levels = np.array([np.median(scores.variance[entries]) for entries in scores.by_split()])
        n_members = min(problem.folds.count, max(len(trial.fitted) for trial in self.trials))
        factors = levels[-n_members] / levels[scores.splits, None]
        return replace(scores, variance=scores.variance * factors)


def choose_winner(trials: Trials) -> Winner:
    task, ranked = trials.problem.task, [each for each in trials.ranked() if each.fold_scores]
    leaders = {each: each.scores for each in ranked if each.scores}
    best = ranked[0]
    if trials.blends and len(leaders) > 1:
        blend = _stacked(dict(list(leaders.items())[:_MOST_MEMBERS]), task)
        pairs = zip(best.criteria, blend.scores.fold_scores(task.chooser), strict=True)
        lead = min(task.chooser.merit(own) - task.chooser.merit(other) for own, other in pairs)
        if blend.members and lead < _CLEAR_LEAD:
            return replace(blend, fold_scores=blend.scores.fold_scores(task.metric))
    winner = _alone(best, leaders[best], trials)
    own = winner.scores.fold_scores(task.metric)
    return replace(winner, fold_scores=_without_luck(own, ranked, trials.problem))


def _without_luck(own: Folded, ranked: Sequence[Trial], problem: Problem) -> Folded:
    """Each fold's score for the trial that is best on the other folds of its repeat.

    The winner's `own` scores stand if no fold has a better rival, or if the difference is small.
    """
    task, count, scores = problem.task, problem.folds.count, list(own)
    rivals = sorted(ranked, key=lambda trial: trial.setting.complexity)  # The simpler wins a tie.
    merits = np.array([[*map(task.chooser.merit, each.criteria)] for each in ranked])
    if count == 1 or (merits <= merits[0]).all():
        return own
    for fold in range(len(own)):
        others = [at for at in range(len(own)) if at // count == fold // count and at != fold]
        means = {r: task.chooser.mean_merit([r.criteria[at] for at in others]) for r in rivals}
        if (rival := max(rivals, key=means.__getitem__)) is not ranked[0]:
            scores[fold] = rival.fold_scores[fold]
    gain = fmean(own) - problem.baseline(task.metric)
    luck = fmean(own) - fmean(scores)
    is_lucky = (-luck if task.metric.is_loss else luck) > _NOTABLE_LUCK * abs(gain)
    return tuple(scores) if is_lucky else own


def _alone(best: Trial, scores: Scores, trials: Trials) -> Winner:
    task = best.setting.task(trials.problem)
    if trials.is_stacked(best.setting):
        return _stacked({best: scores}, task)
    alone = Winner([best], scores.floored(trials.problem.floor), task)
    if task.is_regression:
        return alone
    return _by_shares(alone, trials) if best.setting.gives == "shares" else _by_votes(alone)


def _by_shares(alone: Winner, trials: Trials) -> Winner:
    """Of a model whose class scores are its probabilities, such as the shares of a vote."""
    [best], scores, task, problem = alone.trials, alone.scores, alone.task, trials.problem
    if scores.outputs is None and problem.n_rows * task.n_outputs <= _MOST_CLASS_SCORES:
        work = fit_work(problem.n_rows, len(problem.splits))
        with suppress(OutOfTime), trials.clock.stage("Calibrating", work, until=trials.until):
            [again] = best.setting.cross_validate([best.setting], trials, Keep.CLASS_SCORES)
            scores = again.scores or scores
    if scores.outputs is None:
        return alone
    if task.positive is not None and task.moves_decisions:
        return _stacked({best: scores}, task)
    return _keeping_labels(replace(alone, scores=scores), scores.outputs, 0.5)


def _by_votes(alone: Winner) -> Winner:
    """An SVM of two classes keeps its own boundary, unless the folds show a better one."""
    [best], scores, task = alone.trials, alone.scores, alone.task
    # More classes keep their vote. A class of one row is never validated, so cannot be calibrated.
    if task.positive is None or not np.ptp(scores.truth):
        return alone
    if scores.margins is not None:
        decisions = np.where(scores.labels == 1, scores.margins, -scores.margins)
        scores = replace(scores, outputs=by_class(decisions.astype(np.float64)))
    stack = None
    if not best.validation.problem.task.moves_decisions:
        # With the user's class weights the threshold goes to the boundary, and otherwise 1/2 does.
        stack = fit_stack([scores], task) if task.costs else stack_without_intercepts(scores)
    if stack is None:
        return _stacked({best: scores}, task)
    threshold = float(f"{softmax(stack.intercepts[None])[0, task.positive]:.4g}")
    winner = replace(alone, scores=scores, stack=stack)
    return _keeping_labels(winner, stack.probabilities([scores]), threshold)


def _keeping_labels(winner: Winner, probabilities: Floats, threshold: float) -> Winner:
    positive = winner.task.positive
    rule = Rule() if positive is None else Rule(positive, threshold)
    scores = replace(winner.scores, labels=rule.decide(probabilities), probabilities=probabilities)
    return replace(winner, scores=scores, rule=rule, probabilities=probabilities)


def _stacked(members: dict[Trial, Scores], task: Task) -> Winner:
    trials, scores = list(members), list(members.values())
    may_link = not all(isinstance(each.setting, PipelineSetting) for each in trials)
    stack = fit_stack(scores, task, may_link=may_link)
    variances = (scores[at].variance for at in stack.members if scores[at].variance is not None)
    stacked = cross_fit_stack(scores, task, may_link=may_link)
    stacked = replace(stacked, variance=next(variances, None))
    stacked = stacked.floored(trials[0].validation.problem.floor)
    probabilities = stack.probabilities(scores) if stack.rule else None
    kept = [trials[at] for at in stack.members]
    return Winner(kept, stacked, task, stack, stack.rule, probabilities, moves_labels=True)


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
    # In a fold, a table's member is one cell, which cannot keep two threads busy.
    are_cells = in_fold and not any(isinstance(each.setting, PipelineSetting) for each in trials)
    fits = [(partial(each.setting.fit, problem, each, in_fold=in_fold),) for each in trials]
    members = list(in_threads(call, fits, problem.options.threads if are_cells else 1))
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
