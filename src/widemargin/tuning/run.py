"""A checked job and its run: search, refit the winner, and evaluate it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.engine.watch import reporting
from widemargin.errors import InputError
from widemargin.tuning.evaluation import (
    Comparison,
    evaluate,
    margins_of_mistakes,
    score_model,
    unseen_class_cautions,
)
from widemargin.tuning.features import Matrix, check_features, is_sparse, stored
from widemargin.tuning.fit import fit_setting
from widemargin.tuning.folds import plan_folds
from widemargin.tuning.image_shape import guess_image_shape
from widemargin.tuning.labels import check_labels
from widemargin.tuning.metric import choose_metric
from widemargin.tuning.problem import Problem
from widemargin.tuning.recipe import python_lines
from widemargin.tuning.result import Evaluation, Status, TuneResult
from widemargin.tuning.scoreboard import Rules, ShowProgress
from widemargin.tuning.search import Findings, search
from widemargin.tuning.setting import Resources

_FATES: dict[Status, str] = {
    "dropped": "dropped for needing too many solver steps",
    "unconverged": "stopped at the solver's step limit",
    "failed": "that failed",
}


@dataclass(frozen=True, eq=False)
class TestSet:
    X: Matrix
    y: NDArray[Any] | None
    source: str


def check_test_set(problem: Problem, X: Any, y: ArrayLike | None, source: str) -> TestSet:
    X = check_features(X, source)
    if X.shape[1] != problem.X.shape[1]:
        raise InputError(
            f"{source} has {X.shape[1]:,} features, but the training data has "
            f"{problem.X.shape[1]:,}. Give both the same columns."
        )
    X = stored(X, as_sparse=is_sparse(problem.X), source=source)
    return TestSet(X, None if y is None else check_labels(y, X.shape[0], source), source)


@dataclass(frozen=True, eq=False)
class Job:
    """Work whose input has passed every check."""

    problem: Problem
    test: TestSet | None
    rules: Rules
    cautions: tuple[str, ...]
    """What the user should hear before the work starts."""

    def run(self, show: ShowProgress) -> tuple[TuneResult, NDArray[Any] | None]:
        """Return the result, and the predictions for the test rows if there are any."""
        problem, test, rules = self.problem, self.test, self.rules
        timings: dict[str, float] = {}
        with timed(timings, "search"):
            findings = search(problem, rules, show)
        winner, seed = findings.trials[0].setting, rules.folds.seed
        with timed(timings, "refit"):
            refitting = partial(show, "Refitting the best on all rows")
            refitting(None)
            model = fit_setting(problem, winner, seed, rules.resources, refitting)

        predictions = test_score = evaluation = None
        if test is not None:
            with timed(timings, "test"), reporting(partial(show, "Predicting the test rows")):
                predictions = model.predict(test.X)
                if test.y is not None:
                    comparison = Comparison.of(model, test.y, predictions)
                    test_score = score_model(model, test.X, comparison, rules.metric)
                    margins = margins_of_mistakes(model, test.X, comparison)
                    rows = np.arange(len(predictions))
                    evaluation = evaluate("test", comparison, margins, test.X, rows)

        result = TuneResult(
            model=model,
            candidates=tuple(trial.candidate for trial in findings.trials),
            metric=rules.metric.name,
            folds=rules.folds.count,
            n_samples=problem.X.shape[0],
            n_features=problem.X.shape[1],
            baseline=rules.metric.baseline(problem.classes.codes),
            evaluation=evaluation or self._evaluate_folds(findings),
            test_score=test_score,
            timings=timings,
            notes=(*self.cautions, *self._notes(findings)),
            image_shape=guess_image_shape(problem.X),
            command=None,
            python=python_lines(winner, seed),
        )
        return result, predictions

    def _evaluate_folds(self, findings: Findings) -> Evaluation:
        classes, outcomes = self.problem.classes, findings.outcomes
        rows = np.concatenate([validate for _, validate in findings.splits])
        predicted = np.concatenate([np.asarray(outcome.predictions) for outcome in outcomes])
        margins = np.concatenate([np.asarray(outcome.margins) for outcome in outcomes])
        comparison = Comparison(classes.names, classes.codes[rows], predicted)
        return evaluate("cross-validation", comparison, margins, self.problem.X, rows)

    def _notes(self, findings: Findings) -> Iterator[str]:
        candidates = [trial.candidate for trial in findings.trials]
        n_rows = self.problem.X.shape[0]
        if is_sparse(self.problem.X):
            yield "The data is wide and nearly all zeros, so it stays sparse."
        if (fewest := min(candidate.n_rows for candidate in candidates)) < n_rows:
            finalists = sum(candidate.n_rows == n_rows for candidate in candidates)
            yield (
                f"The coarse stage ran on a sample of {fewest:,} rows, "
                f"and {finalists} of the {len(candidates)} candidates went on to all {n_rows:,}."
            )
        statuses = Counter(candidate.status for candidate in candidates)
        for status, fate in _FATES.items():
            if count := statuses[status]:
                yield f"Candidates {fate}: {count} of {len(candidates)}."


def plan_job(
    problem: Problem,
    test: TestSet | None,
    *,
    folds: int,
    metric: str,
    seed: int,
    resources: Resources,
) -> Job:
    classes, source = problem.classes, problem.source
    rules = Rules(
        plan_folds(classes, folds, seed, source), choose_metric(metric, classes, source), resources
    )
    problem.require_rows(min(len(train) for train, _ in rules.folds.split(classes.codes)))
    cautions = [*problem.choices.cautions(), *rules.folds.cautions]
    if test is not None and test.y is not None:
        cautions += unseen_class_cautions(classes.names, test.y, test.source)
    return Job(problem, test, rules, tuple(cautions))


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[stage] = time.perf_counter() - start
