"""The run of a checked job: search, refit the winner, and evaluate it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.memory import room
from widemargin.engine.rows import Rows, chunks, row_size
from widemargin.engine.watch import reporting
from widemargin.search.stages import Indices
from widemargin.tuning.evaluation import (
    Answers,
    Evidence,
    evaluate_classes,
    evaluate_values,
    margins_of_mistakes,
)
from widemargin.tuning.fit import fit_steps, selected_features
from widemargin.tuning.labels import Targets
from widemargin.tuning.nested import OuterFold, nested_scores
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Evaluation, Residuals, Status, TuneResult
from widemargin.tuning.scoreboard import Rules, ShowProgress
from widemargin.tuning.script import python_lines
from widemargin.tuning.search import Findings, search

_PREDICTED_VALUES = 2**24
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
    notes: tuple[str, ...] = ()
    rows: Indices | None = None
    """For a holdout, where its rows are in the user's data."""
    groups: Indices | None = None


@dataclass(frozen=True, eq=False)
class Job:
    """Work whose input has passed every check."""

    problem: Problem
    rules: Rules
    test: TestSet | None
    """The rows whose predictions the user wants."""
    scored: TestSet | None
    """The rows that give the test score: those same ones, or a holdout."""
    outer_folds: tuple[OuterFold, ...]
    cautions: tuple[str, ...]
    """What the user should hear before the work starts."""

    def run(self, show: ShowProgress) -> tuple[TuneResult, NDArray[Any] | None]:
        """Return the result, and the predictions for the test rows if there are any."""
        result, predictions = self._choose(show), None
        if self.outer_folds:
            with timed(result.timings, "nested"):
                scores = nested_scores(self.problem, self.outer_folds, show)
            result = replace(result, nested_scores=scores)
        if self.test is None and self.scored is None:
            return result, None
        with timed(result.timings, "test"), reporting(partial(show, "Predicting the test rows")):
            if self.test is not None:
                predictions = _predict(result.model, self.test.X)
            if self.scored is not None:
                known = predictions if self.scored is self.test else None
                result = self._tested(result, self.scored, known)
        return result, predictions

    def _choose(self, show: ShowProgress) -> TuneResult:
        problem, rules = self.problem, self.rules
        timings: dict[str, float] = {}
        with timed(timings, "search"):
            findings = search(problem, rules, show)
        # Probabilities cost no more than one further candidate, and change no prediction.
        steps = findings.trials[0].setting.steps(rules.folds.seed, probability=True)
        with timed(timings, "refit"):
            refitting = partial(show, "Refitting the best on all rows")
            refitting(None)
            model = fit_steps(problem, steps, rules.resources, refitting)
        return TuneResult(
            model=model,
            candidates=tuple(trial.candidate for trial in findings.trials),
            metric=rules.metric.name,
            folds=rules.folds.count,
            n_samples=problem.X.shape[0],
            n_features=problem.X.shape[1],
            baseline=rules.metric.baseline(problem.labels.searched),
            evaluation=self._evaluate_folds(findings),
            test_score=None,
            timings=timings,
            notes=(*self.cautions, *self._notes(findings)),
            image_shape=problem.apparent_image(),
            command=None,
            python=python_lines(steps),
            repeats=rules.folds.repeats,
            selected_features=selected_features(model, problem.title),
        )

    def _tested(
        self, result: TuneResult, test: TestSet, predicted: NDArray[Any] | None
    ) -> TuneResult:
        model, metric, places = result.model, self.rules.metric, np.arange(test.X.shape[0])
        predicted = _predict(model, test.X) if predicted is None else predicted
        answers = Answers.of(model, test.X, np.asarray(test.y), predicted)
        if test.rows is None:
            evidence = Evidence("test", test.X, places, places)
        else:
            evidence = Evidence("holdout", test.X, places, test.rows)
        return replace(
            result,
            evaluation=evaluate_classes(
                answers, margins_of_mistakes(model, test.X, answers), evidence
            )
            if answers.classes
            else evaluate_values(answers, evidence),
            test_score=answers.score(metric),
            test_interval=answers.interval(metric, test.groups),
        )

    def _evaluate_folds(self, findings: Findings) -> Evaluation | Residuals:
        """From the first repeat, in which each row is predicted once."""
        problem, labels, count = self.problem, self.problem.labels, self.rules.folds.count
        outcomes = findings.outcomes[:count]
        places = np.concatenate([validate for _, validate in findings.splits[:count]])
        evidence = Evidence("cross-validation", problem.X, places, problem.rows[places])
        predicted = np.concatenate([np.asarray(outcome.predictions) for outcome in outcomes])
        if isinstance(labels, Targets):
            return evaluate_values(Answers(labels.y[places], predicted), evidence)
        margins = np.concatenate([np.asarray(outcome.margins) for outcome in outcomes])
        can_rank = len(labels.names) == 2 and margins.any()
        decisions = np.where(predicted == 1, margins, -margins) if can_rank else None
        answers = Answers(labels.codes[places], predicted, labels.names, decisions)
        return evaluate_classes(answers, margins, evidence)

    def _notes(self, findings: Findings) -> Iterator[str]:
        candidates = [trial.candidate for trial in findings.trials]
        n_rows, groups = self.problem.X.shape[0], self.problem.groups
        yield from self.problem.notes()
        yield from self.test.notes if self.test else ()
        if groups is not None:
            yield f"The folds keep each of the {len(np.unique(groups)):,} groups whole."
        if self.scored and self.scored.rows is not None:
            yield (
                f"The holdout has {len(self.scored.rows):,} rows. The model is chosen and fitted "
                f"on the other {n_rows:,}."
            )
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


def _predict(model: Any, X: Rows) -> NDArray[Any]:
    """In parts, since scaling makes a wider copy of what it is given."""
    parts = chunks(X, min(_PREDICTED_VALUES, room() / 64) / (row_size(X) + 1) + 1000)
    return np.concatenate([model.predict(part) for part in parts])


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[stage] = time.perf_counter() - start
