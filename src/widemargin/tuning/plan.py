"""Checks everything about a job, so that bad input is refused before the work starts."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from numpy.typing import ArrayLike

from widemargin.engine.rows import is_sparse
from widemargin.errors import InputError
from widemargin.tuning.cautions import (
    imbalance_cautions,
    is_imbalanced,
    overlap_cautions,
    unseen_class_cautions,
)
from widemargin.tuning.cells import NewRows
from widemargin.tuning.choices import Choices
from widemargin.tuning.features import check_features, stored
from widemargin.tuning.labels import Classes, as_numbers, check_labels
from widemargin.tuning.nested import OuterFold
from widemargin.tuning.problem import Problem
from widemargin.tuning.resources import Resources, require_room
from widemargin.tuning.run import Job, TestSet
from widemargin.tuning.scoreboard import Rules
from widemargin.validation.folds import Folds, hold_out, plan_folds
from widemargin.validation.metrics import choose_metric

_MOST_REPEATS = 1000


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How the user wants models to be judged."""

    metric: str | None = None
    folds: int = 5
    repeats: int = 1
    holdout: float | None = None
    nested: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        wholes = {"folds": (2, 2**31 - 1), "repeats": (1, _MOST_REPEATS), "seed": (0, 2**32 - 1)}
        for name, (low, high) in wholes.items():
            value = getattr(self, name)
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                raise InputError(
                    f"{name} cannot be {value!r}. Give a whole number from {low} to {high:,}."
                )
        share = self.holdout
        if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
            raise InputError(
                f"holdout cannot be {share!r}. Give a fraction between 0 and 1, such as 0.2."
            )


def check_test_set(problem: Problem, X: Any, y: ArrayLike | None, source: str) -> TestSet:
    X = check_features(X, source)
    if X.shape[1] != problem.X.shape[1]:
        raise InputError(
            f"{source} has {X.shape[1]:,} features, but the training data has "
            f"{problem.X.shape[1]:,}. Give both the same columns."
        )
    new = NewRows(problem.encoder, problem.means, problem.title)
    X = stored(new.prepare(X, source), as_sparse=is_sparse(problem.X), source=source)
    labels = None if y is None else check_labels(y, X.shape[0], source)
    if labels is not None and problem.target_unit:
        labels = as_numbers(labels, source)
    return TestSet(X, labels, source, tuple(f"{source}: {note}" for note in new.notes()))


def plan_job(
    problem: Problem, test: TestSet | None, validation: Validation, resources: Resources
) -> Job:
    require_room(problem, resources.threads)
    scored = test if test is not None and test.y is not None else None
    if validation.holdout is not None:
        if scored is not None:
            raise InputError(
                f"{scored.source} has labels, so it gives the test score. Leave out the holdout."
            )
        problem, scored = _set_aside(problem, validation.holdout, validation.seed)
    rules, facts = _plan_rules(problem, validation, resources)
    labels = problem.labels
    if isinstance(labels, Classes):
        facts += imbalance_cautions(labels, rules.metric.name)
        problem = _with_weights_to_try(problem, labels, rules)

    cautions = [*problem.choices.cautions(), *([" ".join(facts)] if facts else [])]
    if scored is not None and scored.y is not None:
        cautions += overlap_cautions(problem.X, scored.X, scored.source)
        if isinstance(labels, Classes):
            cautions += unseen_class_cautions(labels.names, scored.y, scored.source)
    outer = _outer_folds(problem, rules, validation) if validation.nested else ()
    return Job(problem, rules, test, scored, outer, tuple(cautions))


def _plan_rules(
    problem: Problem, validation: Validation, resources: Resources
) -> tuple[Rules, list[str]]:
    labels, groups, source = problem.labels, problem.groups, problem.source
    metric = choose_metric(validation.metric, labels.task, labels.codes, source)
    asked = Folds(
        int(validation.folds), int(validation.seed), int(validation.repeats), metric.two_classes
    )
    folds, facts = plan_folds(asked, labels.codes, getattr(labels, "names", ()), groups, source)
    problem.require_rows(min(len(train) for train, _ in folds.split(labels.codes, groups)))
    return Rules(folds, metric, resources), facts


def _set_aside(problem: Problem, share: float, seed: int) -> tuple[Problem, TestSet]:
    groups = problem.groups
    train, held = hold_out(problem.labels.codes, groups, share, seed)
    if not len(held):
        raise InputError(
            f"A holdout of {share:g} is no row of {problem.source}. Give a larger fraction."
        )
    X, y, groups = problem.X[held], problem.labels.y[held], None if groups is None else groups[held]
    rest = problem.part(train, f"{problem.source}, less the holdout,")
    return rest, TestSet(X, y, "The holdout", rows=held, groups=groups)


def _with_weights_to_try(problem: Problem, classes: Classes, rules: Rules) -> Problem:
    """Weights usually help a metric that counts rare classes in full, so they are candidates."""
    values = problem.choices.values
    if rules.metric.name == "accuracy" or "class_weight" in values or not is_imbalanced(classes):
        return problem
    if problem.choices.families == ("knn",):
        return problem
    return replace(problem, choices=Choices({**values, "class_weight": ("none", "balanced")}))


def _outer_folds(problem: Problem, rules: Rules, validation: Validation) -> tuple[OuterFold, ...]:
    inner = replace(validation, repeats=1)
    source = f"{problem.source}, less an outer fold,"
    return tuple(
        OuterFold(train, test, _plan_rules(problem.part(train, source), inner, rules.resources)[0])
        for train, test in rules.folds.split(problem.labels.codes, problem.groups)
    )
