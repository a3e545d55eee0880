"""Checks everything about a job, so that bad input is refused before the work starts."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from widemargin.data.frames import TableLike
from widemargin.data.summary import Novelties
from widemargin.engine.rows import is_sparse
from widemargin.errors import InputError
from widemargin.model.pipeline import model_rows
from widemargin.tuning.aims import AimOptions, positive_warnings
from widemargin.tuning.choices import Choices
from widemargin.tuning.diagnostics import (
    imbalance_warnings,
    is_imbalanced,
    overlap_warnings,
    unseen_class_warnings,
)
from widemargin.tuning.features import later_rows, stored
from widemargin.tuning.labels import Classes, as_numbers, check_labels, label_text, respelled
from widemargin.tuning.options import USUAL_FOLDS, checked
from widemargin.tuning.order import later_test_warnings
from widemargin.tuning.problem import Problem
from widemargin.tuning.resources import Resources, require_room
from widemargin.tuning.run import Job, OuterFold, TestSet
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.tables import table_plan
from widemargin.validation.aim import Aim
from widemargin.validation.folds import (
    Folds,
    Split,
    given_splits,
    hold_out,
    ordered_splits,
    plan_folds,
    plan_ordered_folds,
)
from widemargin.validation.metrics import Metric


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How the user wants models to be judged, and for how long."""

    metric: str | Callable[..., float] | None = None
    aim: AimOptions = AimOptions()  # noqa: RUF009
    time: float | None = None
    blend: bool = True
    folds: int = USUAL_FOLDS
    repeats: int = 1
    cv: object = None
    holdout: float | None = None
    nested: bool = False
    seed: int = 0

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Validation":
        cv = given.get("cv")
        if isinstance(cv, Integral):
            given, cv = {**given, "folds": cv}, None
        validation = cls(cv=cv, aim=AimOptions.parse(given), **checked("validation", given))
        if validation.nested and validation.time:
            raise InputError(
                "A nested search cannot keep to a time limit. Leave out one of the two."
            )
        has_own_folds = validation.folds is not USUAL_FOLDS or validation.repeats > 1
        if cv is not None and (has_own_folds or validation.nested):
            raise InputError("cv gives the splits, so leave out folds, repeats and nested.")
        return validation


def check_test_set(problem: Problem, X: TableLike, y: ArrayLike | None, source: str) -> TestSet:
    novelties = Novelties(problem.schema)
    novelties.add(X := later_rows(X, problem.schema, problem.X.shape[1], source))
    X = stored(model_rows(X, problem.means), as_sparse=is_sparse(problem.X), source=source)
    labels = rows = None
    if y is not None:
        labels, rows = check_labels(y, X.shape[0], source)
        classes = problem.traits().classes
        labels = respelled(labels, classes) if classes else as_numbers(labels, source)
    notes, warnings = (
        tuple(f"{source}: {text}" for text in texts)
        for texts in (novelties.notes(), novelties.warnings())
    )
    return TestSet(X, labels, source, notes, warnings, rows)


def plan_job(
    problem: Problem, test: TestSet | None, validation: Validation, resources: Resources
) -> Job:
    has_own_splits = validation.cv is not None or problem.groups is not None
    if problem.order is not None and (has_own_splits or validation.repeats > 1):
        raise InputError("The order decides the folds, so leave out groups, repeats and cv.")
    scored = test and test.labelled()
    if validation.holdout is not None:
        if scored is not None:
            raise InputError(
                f"{scored.source} has labels, so it gives the test score. Leave out the holdout."
            )
        problem, scored = _set_aside(problem, validation.holdout, validation.seed)
    if not problem.models(None):
        raise InputError("Nearest neighbours take no sample_weight. Leave out one of the two.")
    aim = validation.aim.aim(validation.metric, problem)
    scheme, facts = _plan_scheme(problem, validation, aim, resources)
    models = [s.model for s in scheme.plan.settings] if scheme.plan else problem.models(None)
    require_room(problem, models, resources.threads)
    labels = problem.labels
    if isinstance(labels, Classes):
        facts += imbalance_warnings(labels, scheme.metric.name)
        facts += positive_warnings(aim, validation.aim, labels)
        problem = problem if scheme.plan else _with_weights_to_try(problem, labels, scheme.metric)

    warnings = [*problem.warnings(), *([" ".join(facts)] if facts else [])]
    warnings += test.warnings if test else ()
    if test and problem.order is None and validation.cv is None:
        warnings += later_test_warnings(problem.X, test.X, test.source)
    if scored is not None and scored.y is not None:
        warnings += overlap_warnings(problem.X, scored.X, scored.source)
        if isinstance(labels, Classes):
            warnings += unseen_class_warnings(
                labels.names, Counter(label_text(scored.y).tolist()), scored.source
            )
    outer = _outer_folds(problem, scheme, validation) if validation.nested else ()
    return Job(problem, scheme, test, scored, outer, validation.time, tuple(warnings))


def _plan_scheme(
    problem: Problem, validation: Validation, aim: Aim, resources: Resources
) -> tuple[Scheme, list[str]]:
    labels, groups, source, metric = problem.labels, problem.groups, problem.source, aim.metric
    plan = None if problem.choices.values or problem.image else table_plan(problem)
    if plan and validation.folds is not USUAL_FOLDS:
        plan = replace(plan, folds=validation.folds, scored_folds=None)
    count = int(plan.folds if plan else validation.folds)
    needs_every_class = metric.two_classes or metric.reads == "decisions"
    folds, facts = Folds(count, validation.seed, validation.repeats, needs_every_class), list[str]()
    splits: list[Split] = []
    if problem.order is not None:
        folds, facts = plan_ordered_folds(folds, labels.codes, problem.order, source)
    elif validation.cv is None:
        folds, facts = plan_folds(folds, labels.codes, problem.traits().classes, groups, source)
    elif problem.n_unlabelled:
        raise InputError("cv counts every row, but some have no label. Remove those first.")
    else:
        own = given_splits(validation.cv, labels.searched, groups)
        splits = [(problem.rows[train], problem.rows[validate]) for train, validate in own]
        folds = replace(folds, count=len(splits))
    scheme = Scheme(folds, aim, resources, plan, bool(plan and validation.blend), splits)
    problem.require_rows(min(len(train) for train, _ in scheme.splits(problem)))
    return scheme, facts


def _set_aside(problem: Problem, share: float, seed: int) -> tuple[Problem, TestSet]:
    if problem.order is None:
        train, held = hold_out(problem.labels.codes, problem.groups, share, seed)
    else:
        [(train, held)] = ordered_splits(problem.order, 1, share) or [
            (problem.rows, problem.rows[:0])
        ]
    if not len(held):
        raise InputError(
            f"A holdout of {share:g} is no row of {problem.source}. Give a larger fraction."
        )
    rest = problem.part(train, f"{problem.source}, less the holdout,")
    return rest, TestSet.within(problem, held, "The holdout")


def _with_weights_to_try(problem: Problem, classes: Classes, metric: Metric) -> Problem:
    """Weights usually help a metric that counts rare classes in full, so they are candidates."""
    values = problem.choices.values
    can_weigh = any("class_weight" in model.switches for model in problem.choices.models)
    may_help = metric.name != "accuracy" and metric.reads != "probabilities"
    if "class_weight" in values or not (can_weigh and may_help and is_imbalanced(classes)):
        return problem
    return replace(problem, choices=Choices({**values, "class_weight": ("none", "balanced")}))


def _outer_folds(problem: Problem, scheme: Scheme, validation: Validation) -> tuple[OuterFold, ...]:
    inner, source = replace(validation, repeats=1), f"{problem.source}, less an outer fold,"
    return tuple(
        OuterFold(
            train,
            test,
            _plan_scheme(problem.part(train, source), inner, scheme.aim, scheme.resources)[0],
        )
        for train, test in scheme.all_splits(problem)
    )
