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

from widemargin.engine.rows import Rows, is_sparse
from widemargin.engine.watch import reporting
from widemargin.errors import InputError
from widemargin.tuning.evaluation import (
    Comparison,
    evaluate,
    margins_of_mistakes,
    residuals,
    score_model,
    unseen_class_cautions,
)
from widemargin.tuning.features import check_features, stored
from widemargin.tuning.fit import fit_steps
from widemargin.tuning.folds import plan_folds
from widemargin.tuning.image_shape import guess_image_shape
from widemargin.tuning.labels import Classes, Targets, as_numbers, check_labels
from widemargin.tuning.metric import choose_metric
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Evaluation, Residuals, Status, TuneResult
from widemargin.tuning.scoreboard import Rules, ShowProgress
from widemargin.tuning.script import python_lines
from widemargin.tuning.search import Findings, search
from widemargin.tuning.setting import Resources

_FATES: dict[Status, str] = {
    "dropped": "dropped for needing too many solver steps",
    "unconverged": "stopped at the solver's step limit",
    "failed": "that failed",
}


@dataclass(frozen=True, eq=False)
class TestSet:
    X: Rows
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
    if y is None:
        return TestSet(X, None, source)
    labels = check_labels(y, X.shape[0], source)
    return TestSet(X, as_numbers(labels, source) if problem.target_unit else labels, source)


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
        # Probabilities cost no more than one further candidate, and change no prediction.
        steps = findings.trials[0].setting.steps(rules.folds.seed, probability=True)
        with timed(timings, "refit"):
            refitting = partial(show, "Refitting the best on all rows")
            refitting(None)
            model = fit_steps(problem, steps, rules.resources, refitting)

        predictions = test_score = evaluation = None
        if test is not None:
            with timed(timings, "test"), reporting(partial(show, "Predicting the test rows")):
                predictions = model.predict(test.X)
                if test.y is not None:
                    test_score, evaluation = self._evaluate_test(model, test.X, test.y, predictions)

        result = TuneResult(
            model=model,
            candidates=tuple(trial.candidate for trial in findings.trials),
            metric=rules.metric.name,
            folds=rules.folds.count,
            n_samples=problem.X.shape[0],
            n_features=problem.X.shape[1],
            baseline=rules.metric.baseline(problem.labels),
            evaluation=evaluation or self._evaluate_folds(findings),
            test_score=test_score,
            timings=timings,
            notes=(*self.cautions, *self._notes(findings)),
            image_shape=problem.image or guess_image_shape(problem.X),
            command=None,
            python=python_lines(steps),
        )
        return result, predictions

    def _evaluate_test(
        self, model: Any, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]
    ) -> tuple[float | None, Evaluation | Residuals]:
        rows, metric = np.arange(len(truth)), self.rules.metric
        if self.problem.target_unit:
            found = residuals("test", truth, predicted, X, rows)
            return found.scores[metric.name], found
        comparison = Comparison.of(model, truth, predicted)
        margins = margins_of_mistakes(model, X, comparison)
        evaluation = evaluate("test", comparison, margins, X, rows)
        return score_model(model, X, comparison, metric), evaluation

    def _evaluate_folds(self, findings: Findings) -> Evaluation | Residuals:
        X, labels, outcomes = self.problem.X, self.problem.labels, findings.outcomes
        rows = np.concatenate([validate for _, validate in findings.splits])
        predicted = np.concatenate([np.asarray(outcome.predictions) for outcome in outcomes])
        if isinstance(labels, Targets):
            return residuals("cross-validation", labels.y[rows], predicted, X, rows)
        margins = np.concatenate([np.asarray(outcome.margins) for outcome in outcomes])
        comparison = Comparison(labels.names, labels.codes[rows], predicted)
        return evaluate("cross-validation", comparison, margins, X, rows)

    def _notes(self, findings: Findings) -> Iterator[str]:
        candidates = [trial.candidate for trial in findings.trials]
        n_rows = self.problem.X.shape[0]
        yield from self.problem.notes()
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
    metric: str | None,
    seed: int,
    resources: Resources,
) -> Job:
    labels, source = problem.labels, problem.source
    rules = Rules(
        plan_folds(labels, folds, seed, source), choose_metric(metric, labels, source), resources
    )
    problem.require_rows(min(len(train) for train, _ in rules.folds.split(labels.codes)))
    cautions = [*problem.choices.cautions(), *rules.folds.cautions]
    if isinstance(labels, Classes) and test is not None and test.y is not None:
        cautions += unseen_class_cautions(labels.names, test.y, test.source)
    return Job(problem, test, rules, tuple(cautions))


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[stage] = time.perf_counter() - start
