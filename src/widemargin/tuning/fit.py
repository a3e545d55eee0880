"""Fit a winner to a problem's rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.selector import FeatureSelector
from widemargin.engine.probability import Sigmoids
from widemargin.engine.training import Trainer
from widemargin.errors import InputError
from widemargin.families.base import Family
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import fitted_steps
from widemargin.model.target import TransformedTarget
from widemargin.search.connection import refit_trainer
from widemargin.search.preprocessor import Preprocessor, same
from widemargin.search.refit import refit
from widemargin.tuning.clock import Clock, OutOfTime, fit_work
from widemargin.tuning.features import Title
from widemargin.tuning.labels import Classes
from widemargin.tuning.problem import Problem
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.selection import Selection
from widemargin.tuning.setting import SWITCHES, Setting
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


def named_setting(problem: Problem, model: Family) -> Setting:
    """The setting that the choices name, each by a single value, with defaults for the rest."""
    choices = problem.choices
    ignored = {"class_weight", "virtual"} - set(model.switches)
    switches = {name: choices.optional(name)[0] for name in SWITCHES if name not in ignored}
    switches["scale"] = problem.scales(switches["recipe"], switches["view"])[0]
    setting = problem.setting(model, **switches)
    defaults = model.defaults(setting.traits.target_unit)
    return setting.with_values(
        **{name: choices.values.get(name, [value])[0] for name, value in defaults.items()}
    )


def refit_in_time(
    problem: Problem, selection: Selection, scheme: Scheme, clock: Clock, n_test_rows: int = 0
) -> tuple[TunedPipeline, int]:
    """The model, and the rows that it was fitted to: all, unless a time limit prevents that.

    It then grows from the rows that it was scored on, while the next fit should end in time.
    """
    winner, n_rows = selection.winner, problem.X.shape[0]

    def fit(part: Problem, until: float | None) -> tuple[TunedPipeline, int]:
        size, resources = part.X.shape[0], scheme.resources
        title = f"Refitting the best on {'all' if part is problem else f'{size:,}'} rows"
        with clock.stage(title, fit_work(size, len(winner.settings)), until=until):
            shared = selection.preprocessors if part is problem else {}
            trainer = refit_trainer(resources.cluster, size)
            fitter = Fitter(part, scheme.seed, resources.threads, trainer, shared)
            return fitter.winner(winner, may_fit_folds=not clock.is_limited), size

    start = perf_counter()
    model, size = fit(winner.scored_on if clock.is_limited else problem, None)
    with suppress(OutOfTime):
        while size < n_rows:
            fitting, start = perf_counter() - start, perf_counter()
            model.predict(problem.X[:_TIMED_ROWS])
            # The test rows are predicted, and then scored.
            predicting = (perf_counter() - start) * 2 * n_test_rows / min(_TIMED_ROWS, n_rows)
            growths = np.minimum(_GROWTHS, n_rows / size)
            needs = fitting * growths**_GROWTH_POWER + predicting * growths
            growth = growths[needs < 0.8 * clock.left(_SHARE_OF_TIME)].max(initial=1)
            part = scheme.sample(problem, int(size * growth), saving=1)
            if growth == 1 or part.X.shape[0] <= size:
                break
            start = perf_counter()
            model, size = fit(part, _SHARE_OF_TIME)
    return model, size


@dataclass(frozen=True, eq=False)
class Fitter:
    problem: Problem
    seed: int
    threads: int | None
    trainer: Trainer | None = None
    preprocessors: dict[str | None, Preprocessor] = field(default_factory=dict)
    """By the transformation of the target."""

    def setting(self, setting: Setting, *, probability: bool) -> Pipeline:
        return _assembled(self.problem, [setting], [self._member(setting, probability)], None)

    def winner(self, winner: Winner, *, may_fit_folds: bool) -> TunedPipeline:
        """Its probabilities come from the search's folds. Folds of its own are the last resort."""
        problem, settings, stack = self.problem, winner.settings, winner.stack
        sigmoids = _sigmoids(winner)
        probability = may_fit_folds and not (stack or sigmoids)
        members = [self._member(setting, probability) for setting in settings]
        if sigmoids:
            family, last = settings[0].model, members[0][-1]
            *_, machine = fitted_steps(last)
            *_, template = fitted_steps(getattr(last, "estimator", last))
            family.ask_for_probabilities(template, self.seed)
            family.calibrate(machine, sigmoids, self.seed)
        steps = _assembled(problem, settings, members, None if sigmoids else stack).steps
        model = TunedPipeline(steps, floor=winner.scored_on.floor)
        if rule := winner.rule:
            model.threshold, model.costs = rule.threshold, rule.costs and list(rule.costs)
            model.positive = None if rule.positive is None else model.classes_.item(rule.positive)
        model.conformal_ = winner.conformal()
        if not np.array_equal(problem.rows, np.arange(len(problem.rows))):
            model.training_rows_ = problem.rows
        return model

    def _member(self, setting: Setting, probability: bool) -> Pipeline:
        problem, target = self.problem, setting.target
        classes = problem.labels if isinstance(problem.labels, Classes) else None
        final = setting.final_estimator(classes.values.tolist() if classes else None)
        if classes and probability:
            setting.model.ask_for_probabilities(final, self.seed)
        if target not in self.preprocessors:
            y = problem.searched(target)
            self.preprocessors[target] = Preprocessor(
                problem.X, y, problem.weights, weighs_steps=True
            )
        pipeline = setting.pipeline(self.seed, self.threads, final)
        try:
            return refit(
                pipeline, self.preprocessors[target], classes.y if classes else None, self.trainer
            )
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"The model cannot be fitted to {problem.source}: {error}") from error


def _sigmoids(winner: Winner) -> Sigmoids | None:
    """A lone SVM keeps its calibration itself, as with `probability=True`, wherever it can."""
    folds, stack, [first, *others] = winner.out_of_fold, winner.stack, winner.settings
    if others or (folds.pairwise is None and not first.virtual):
        return None
    n_classes = len(first.traits.classes)
    if stack and n_classes == 2:  # The class scores are v and -v, for the pair's decision value v.
        return Sigmoids(-2 * stack.weights, np.diff(stack.intercepts))
    if stack or folds.pairwise is None:
        return None
    return fit_sigmoids(folds.truth, folds.pairwise, n_classes)


def _assembled(
    problem: Problem, settings: Sequence[Setting], members: list[Pipeline], stack: Stack | None
) -> Pipeline:
    """The fitted steps that all members share come first, and are applied once."""
    steps = [list(member) for member in members]
    # An encoder reads no more than the labels' ranks, so it can stand before their transformation.
    has_target = any(setting.target for setting in settings)
    n_common = 0
    for first, *others in zip(*(own[:-1] for own in steps), strict=False):
        may_lead = isinstance(first, TableEncoder) or not has_target
        if not (may_lead and all(same(first, other) for other in others)):
            break
        n_common += 1
    common, steps = steps[0][:n_common], [own[n_common:] for own in steps]
    finals = [make_pipeline(*own) if len(own) > 1 else own[0] for own in steps]
    for at, setting in enumerate(settings):
        if setting.target:
            scale = problem.target_scale(setting.target)
            wrapper = TransformedTarget(clone(finals[at]), scale.function, scale.origin)
            finals[at] = wrapper._adopt(finals[at], problem.searched(setting.target))
    final = finals[0] if stack is None else _blend(finals, stack, problem)
    return make_pipeline(*common, final)


def _blend(fitted: list[BaseEstimator], stack: Stack, problem: Problem) -> BaseEstimator:
    members, weights, intercepts = clone(fitted), stack.weights.tolist(), stack.intercepts.tolist()
    if problem.target_unit:
        return BlendRegressor(members, weights, intercepts[0])._adopt(fitted)
    return BlendClassifier(members, weights, intercepts)._adopt(fitted)


def selected_features(model: Pipeline, title: Title) -> tuple[str, ...]:
    """Best first. Empty unless the model selects among the user's own features."""
    first = model[0]
    selector = model[1] if isinstance(first, TableEncoder) else first
    if not isinstance(selector, FeatureSelector):
        return ()
    if selector is first:
        return tuple(map(title, selector.ranking_.tolist()))
    names = first.get_feature_names_out([title(at) for at in range(first.n_features_in_)])
    return tuple(names[selector.ranking_])
