"""Nested cross-validation: the whole search is scored, on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from widemargin.errors import InputError
from widemargin.search.stages import Indices
from widemargin.tuning.evaluation import Answers
from widemargin.tuning.fit import fit_steps
from widemargin.tuning.problem import Problem
from widemargin.tuning.scoreboard import Rules, ShowProgress
from widemargin.tuning.search import search


@dataclass(frozen=True, eq=False)
class OuterFold:
    train: Indices
    test: Indices
    rules: Rules
    """For the search within `train`."""


def nested_scores(
    problem: Problem, folds: Sequence[OuterFold], show: ShowProgress
) -> tuple[float, ...]:
    return tuple(
        _score(problem, fold, partial(_show_within, show, f"Outer fold {number} of {len(folds)}"))
        for number, fold in enumerate(folds, 1)
    )


def _score(problem: Problem, fold: OuterFold, show: ShowProgress) -> float:
    part, rules = problem.part(fold.train, problem.source), fold.rules
    steps = search(part, rules, show).trials[0].setting.steps(rules.folds.seed)
    model = fit_steps(part, steps, rules.resources, partial(show, "Refitting"))
    X = problem.X[fold.test]
    score = Answers.of(model, X, problem.labels.y[fold.test], model.predict(X)).score(rules.metric)
    if score is None:
        raise InputError(f"{rules.metric.name} is undefined on an outer fold. Use fewer folds.")
    return score


def _show_within(show: ShowProgress, outer: str, stage: str, fraction: float | None) -> None:
    show(f"{outer}. {stage}", fraction)
