"""The settings that `widemargin train` can name, and the pipelines that they stand for."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.engine.kernels import KERNELS
from widemargin.errors import InputError
from widemargin.model.blend import joined
from widemargin.model.registry import class_named
from widemargin.model.target import TransformedTarget
from widemargin.preprocessing import RangeScaler
from widemargin.search.connection import refit_trainer
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import Fold, PerFold, Preprocessor
from widemargin.tuning.clock import fit_work
from widemargin.tuning.families import Family, Gives, usual_model
from widemargin.tuning.loop import Setting, Trial, Trials
from widemargin.tuning.options import RECIPES, VIRTUAL, ByClass, Value
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Params
from widemargin.tuning.views import VIEWS, choices_behind, times_learnt
from widemargin.validation.folds import Split
from widemargin.validation.metrics import METRICS
from widemargin.validation.scores import Scores
from widemargin.validation.task import Task

SWITCHES = ("class_weight", "recipe", "virtual", "view", "select", "scale", "pca", "target")
"""The options of a setting that are no parameter of its model."""

_SCALERS = {
    "range": RangeScaler,
    "robust": partial(RangeScaler, clip=True, robust=True),
    "standard": StandardScaler,
    "maxabs": MaxAbsScaler,
}
_IMAGE_STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "deskew": ("Deskew", {"rescale": True}),
    "gradients": ("GradientFeatures", {}),
    "scattering": ("GradientFeatures", {"directions": 8, "second_order": True, "whiten": True}),
}
"""Steps that few runs use go by name, and so are imported only then."""
# Empirical: settings that score well need a few solver steps for each row of a class pair.
_STEPS_PER_ROW, _SPARE_STEPS = 30, 20_000


@dataclass(frozen=True)
class PipelineSetting(Setting):
    """The options of `widemargin train`. Those that are off are None."""

    model: Family
    values: tuple[tuple[str, Value], ...] = ()
    """Those of the model's parameters, in the order of their names."""
    class_weight: str | ByClass | None = None
    recipe: str | None = None
    virtual: str | None = None
    view: str | None = None
    select: int | None = None
    scale: str | None = None
    pca: int | float | None = None
    target: str | None = None
    image: tuple[int, ...] | None = None
    probability: bool = False
    """Whether a model that votes is to calibrate itself, on folds of its own."""
    grid: Hashable = field(default=None, compare=False)
    """The one that it is a point of."""
    may_be_dropped: bool = field(default=False, compare=False)
    """For being slow. A setting that the user named may not."""

    @classmethod
    def of(cls, model: Family, **options: Any) -> Self:
        own = {name: options.pop(name) for name in (*SWITCHES, "image") if name in options}
        return cls(model, **own).with_values(**options)

    @classmethod
    def named(cls, problem: Problem) -> Self:
        """The one that the options name, each by a single value, with defaults for the rest."""
        options, choices = problem.options, problem.options.choices
        model = usual_model(choices := choices_behind(choices.optional("view")[0], choices))
        ignored = {"class_weight", "virtual"} - set(model.switches)
        switches = {name: choices.optional(name)[0] for name in SWITCHES if name not in ignored}
        switches["scale"] = problem.scales(switches["recipe"], switches["view"])[0]
        defaults = model.defaults(problem.task, problem.unit(switches["target"]))
        values = {name: choices.get(name, [value])[0] for name, value in defaults.items()}
        base = cls(model, image=options.image, probability=options.probability, **switches)
        return base.with_values(**values).suiting(problem)

    def suiting(self, problem: Problem) -> Self:
        """The default scale gives way, if it would move zeros that the kernel counts."""
        is_moved = self.scale in ("range", "robust") and "scale" not in problem.options.choices
        counts_zeros = self.model.kernel == "tanimoto"
        return replace(self, scale="maxabs") if is_moved and counts_zeros else self

    def with_values(self, **values: Value) -> Self:
        return replace(self, values=tuple(sorted((dict(self.values) | values).items())))

    @property
    def label(self) -> str:
        return self.model.label

    @property
    def image_steps(self) -> list[str]:
        return self.recipe.split("+") if self.recipe else []

    @property
    def needs_non_negative(self) -> bool:
        return bool(self.model.kernel) and KERNELS[self.model.kernel].needs_non_negative

    @property
    def params(self) -> Params:
        values = dict(sorted(self.values, key=lambda item: item[0] != self.model.path))
        switches = {name: value for name in SWITCHES if (value := getattr(self, name)) is not None}
        params: Params = self.model.identity | values | switches
        if self.class_weight:
            params["class_weight"] = str(self.class_weight)
        if self.image and (self.recipe or self.virtual):
            params["image"] = "x".join(map(str, self.image))
        return params

    @property
    def gives(self) -> Gives:
        return self.model.gives

    @property
    def complexity(self) -> tuple[float, ...]:
        """Less preprocessing comes first, and then a smoother model."""
        kind, *within = self.model.complexity(dict(self.values))
        images = [None, *VIRTUAL].index(self.virtual), [None, *RECIPES].index(self.recipe)
        widths = self.select or math.inf, self.pca or math.inf
        return *images, kind, *widths, self.class_weight is not None, *within

    @property
    def batch(self) -> Hashable:
        return tuple(getattr(self, name) for name in SWITCHES if name != "class_weight")

    @property
    def group(self) -> Hashable:
        return self.grid or self

    def work(self, n_rows: int) -> float:
        return 0 if self.model.path_is_free else fit_work(n_rows)

    def bytes_needed(self, problem: Problem) -> int:
        return problem.n_rows * len(problem.classes) * self.model.score_bytes

    def is_slower_than(self, other: Setting) -> bool:
        if not (isinstance(other, PipelineSetting) and other.model == self.model):
            return False
        own, theirs = dict(self.values)["C"], dict(other.values)["C"]
        return other.with_values(C=own) == self and float(own) > float(theirs)

    def task(self, problem: Problem) -> Task:
        """Calibration undoes class weights, so those that the user named return as costs."""
        task, weights = problem.task, self.class_weight
        if not (weights and "class_weight" in problem.options.choices) or task.moves_decisions:
            return task
        if isinstance(weights, ByClass):
            return replace(task, costs=tuple(dict(weights.items).get(c, 1.0) for c in task.classes))
        sizes = np.bincount(problem.y)
        return replace(task, costs=tuple(np.round(sizes.max() / sizes, 3).tolist()))

    def transformers(self, problem: Problem) -> list[BaseEstimator]:
        steps = VIEWS[self.view].steps(problem) if self.view else []
        if isinstance(problem.X, Table) and not self.view:
            is_linear = "linear" in (self.model.name, self.model.kernel)
            has_trend = is_linear and problem.columns_of(Kind.DATE) and not problem.has_text
            steps.append(problem.kernel_encoder("open") if has_trend else problem.encoder())
        for kind, arguments in map(_IMAGE_STEPS.__getitem__, self.image_steps):
            steps.append(class_named(kind)(self.image, **arguments))
        if self.select is not None:
            selector = class_named("FeatureSelector")
            steps.append(selector(self.select, regression=problem.task.is_regression))
        # Terms must stay sparse, and their encoder has scaled the other columns to match them.
        has_terms = any(isinstance(step, TextEncoder) for step in steps)
        if self.scale in _SCALERS and (self.scale == "maxabs" or not has_terms):
            steps.append(scaler := _SCALERS[self.scale]())
            if isinstance(scaler, RangeScaler) and self.needs_non_negative:
                scaler.set_params(feature_range=(0, 1), clip=True)
        if self.pca is not None:
            steps.append(class_named("PCA")(self.pca, random_state=problem.options.seed))
        return steps

    def estimator(self, problem: Problem, labels: Sequence[Any] = ()) -> BaseEstimator:
        """`labels` has the label that it will see for each class, if it will not see codes."""
        values: dict[str, Any] = dict(self.values)
        if isinstance(self.class_weight, ByClass):
            seen = dict(zip(problem.task.classes, labels or range(2**31), strict=False))
            values["class_weight"] = {seen[c]: w for c, w in self.class_weight.items if c in seen}
        elif self.class_weight:
            values["class_weight"] = self.class_weight
        if self.view and "alpha" in values:
            values["alpha"] = PerFold(partial(times_learnt, values["alpha"]))
        return self.model.estimator(values, problem.task, problem.unit(self.target))

    def pipeline(self, problem: Problem, final: BaseEstimator) -> Pipeline:
        """For the transformed target, if the setting has one."""
        steps = [*self.transformers(problem), final]
        for step in steps:
            if "n_jobs" in step.get_params(deep=False):
                step.set_params(n_jobs=problem.options.threads)
        if self.virtual:
            # Deskewing stays outside, or it would set the copies straight again.
            outside = isinstance(steps[0], class_named("Deskew"))
            inner = make_pipeline(*steps[outside:])
            virtual = class_named("VirtualSVC")(inner, self.image, **VIRTUAL[self.virtual])
            return make_pipeline(*steps[:outside], virtual)
        return make_pipeline(*steps)

    @classmethod
    def cross_validate(cls, batch: Sequence[Self], trials: Trials, keep: Keep) -> list[Trial]:
        problem, first = trials.problem, batch[0]
        largest_pair = int(np.sort(np.bincount(problem.codes))[-2:].sum())
        most_steps, pipelines = _SPARE_STEPS + _STEPS_PER_ROW * largest_pair, []
        for each in batch:
            limit = {"max_iter": most_steps} if each.may_be_dropped else {}
            pipelines.append(each.pipeline(problem, each.estimator(problem).set_params(**limit)))
        keep = Keep.CLASS_SCORES if first.virtual else keep
        pairs = zip(batch, first._evaluator(trials).evaluate(pipelines, keep=keep), strict=True)
        return [each._trial(trials, outcomes, most_steps) for each, outcomes in pairs]

    def _evaluator(self, trials: Trials) -> Evaluator:
        """It evaluates pipelines through the checkpoint and the cluster."""
        if self.target not in trials.evaluators:
            problem, options = trials.problem, trials.problem.options
            # Probabilities come only from a stack, which is scored later.
            metric = problem.task.metric
            metric = METRICS["accuracy"] if metric.reads == "probabilities" else metric
            evaluator = Evaluator(
                problem.X,
                problem.transformed(self.target),
                problem.splits,
                scorers={metric.name: metric},
                sample_weight=problem.weights,
                weighs_steps=True,
                score_weights={} if problem.weights is None else {metric.name: problem.weights},
                n_jobs=options.threads,
                checkpoint=options.checkpoint,
                cluster=options.cluster,
            )
            trials.evaluators[self.target] = trials.enter_context(evaluator)
        return trials.evaluators[self.target]

    def _trial(self, trials: Trials, outcomes: Sequence[Outcome], most_steps: int) -> Trial:
        trial = Trial(self, trials, seconds=sum(o.fit_time + o.score_time for o in outcomes))
        if error := next((outcome.error for outcome in outcomes if outcome.error), None):
            return replace(trial, status="failed", reason=str(error) or type(error).__name__)
        if not all(outcome.converged for outcome in outcomes):
            if self.may_be_dropped:
                reason = f"A fit needed more than {most_steps:,} solver steps."
                return replace(trial, status="dropped", reason=reason)
            trial.status, trial.reason = "unconverged", "The solver stopped at its step limit."
        problem, name = trials.problem, trials.problem.task.metric.name
        trial.fold_scores = tuple(outcome.test_scores.get(name, np.nan) for outcome in outcomes)
        if outcomes[0].predictions is not None:
            parts = map(partial(self._scores, problem), outcomes, problem.splits)
            trial.scores = Scores.joined(list(parts))
        return trial

    def _scores(self, problem: Problem, outcome: Outcome, split: Split) -> Scores:
        """In the labels' own unit."""
        (train, held), predicted = split, np.asarray(outcome.predictions)
        if problem.task.classes:
            votes = {"margins": outcome.margins, "pairwise": outcome.pairwise}
            return problem.scores(held, labels=predicted, outputs=outcome.class_scores, **votes)
        if self.target:
            scale, seen = problem.target_scale(self.target), problem.transformed(self.target)[train]
            predicted = scale.backward(predicted, (seen.min(), seen.max()))
        return problem.scores(held, outputs=predicted[:, None])

    def fit(self, problem: Problem, trial: Trial | None, *, in_fold: bool = False) -> Pipeline:
        options, y, fold = problem.options, problem.transformed(self.target), None
        final = self.estimator(problem, problem.classes.tolist())
        if self.probability and problem.task.classes and self.gives == "votes":
            final.set_params(probability=True, random_state=options.seed)
        scored = trial.validation.problem if trial else None
        if scored and in_fold and problem.n_rows == len(scored.splits[-1][0]):
            fold = Fold(len(scored.splits) - 1, *scored.splits[-1])
        if trial and (fold or scored is problem):
            preprocessor = self._evaluator(trial.validation).preprocessor
        else:
            preprocessor = Preprocessor(problem.X, y, problem.weights, weighs_steps=True)
        # The user who names a cluster for a single fit wants it used, whatever the size.
        trainer = refit_trainer(options.cluster, problem.n_rows if trial else math.inf)
        labels = problem.classes if problem.task.classes else None
        try:
            model = preprocessor.refit(self.pipeline(problem, final), labels, trainer, fold)
        except InputError:
            raise
        except ValueError as error:
            raise problem.unfit(error) from error
        if not self.target:
            return model
        # An encoder reads only the labels' ranks, so it can stand before their transformation.
        steps, n_before = list(model), int(isinstance(model[0], TableEncoder))
        inner, scale = joined(steps[n_before:]), problem.target_scale(self.target)
        wrapper = TransformedTarget(clone(inner), scale.function, scale.origin)
        return make_pipeline(*steps[:n_before], wrapper._adopt(inner, y))
