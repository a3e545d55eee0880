"""The run of a checked job: search, refit the winner, and evaluate it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows
from widemargin.errors import InputError
from widemargin.model.pipeline import TunedPipeline
from widemargin.tuning.clock import Clock, ShowProgress
from widemargin.tuning.decision import decision_of, decision_warnings, with_test_counts
from widemargin.tuning.evaluation import (
    Answers,
    Evidence,
    coverage_of,
    evaluate,
    in_parts,
    margins_of_mistakes,
)
from widemargin.tuning.fit import refit_in_time, selected_features
from widemargin.tuning.importance import Labelled, column_importance
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Evaluation, Residuals, Status, TuneResult
from widemargin.tuning.result_warnings import result_warnings, shuffling_warnings
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.script import python_lines
from widemargin.tuning.selection import Selection, select_model
from widemargin.tuning.winner import Winner
from widemargin.validation.folds import Indices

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
    warnings: tuple[str, ...] = ()
    rows: Indices | None = None
    """For each label, where its row is in the user's data."""
    groups: Indices | None = None
    weights: NDArray[np.float64] | None = None
    is_holdout: bool = False

    @classmethod
    def within(cls, problem: Problem, rows: Indices, source: str) -> "TestSet":
        groups = None if problem.groups is None else problem.groups[rows]
        weights = None if problem.weights is None else problem.weights[rows]
        X, y = problem.X[rows], problem.labels.y[rows]
        return cls(X, y, source, (), (), problem.rows[rows], groups, weights, is_holdout=True)

    def labelled(self) -> "TestSet | None":
        """The rows that can be scored."""
        if self.y is None:
            return None
        return self if len(self.y) == self.X.shape[0] else replace(self, X=self.X[self.rows])

    def answers(self, model: TunedPipeline, predicted: NDArray[Any] | None) -> Answers:
        predicted = in_parts(model.predict, self.X) if predicted is None else predicted
        answers = Answers.of(model, self.X, np.asarray(self.y), predicted)
        return replace(answers, weights=self.weights)


@dataclass(frozen=True, eq=False)
class OuterFold:
    """Of nested cross-validation, which scores the whole search on rows that it never saw."""

    train: Indices
    test: Indices
    scheme: Scheme
    """For the search within `train`."""


@dataclass(frozen=True, eq=False)
class Job:
    """Work whose input has passed every check."""

    problem: Problem
    scheme: Scheme
    test: TestSet | None
    """The rows whose predictions the user wants."""
    scored: TestSet | None
    """The rows that give the test score: those same ones, or a holdout."""
    outer_folds: tuple[OuterFold, ...]
    time_limit: float | None
    warnings: tuple[str, ...]
    """What the user should hear before the work starts."""

    def run(
        self, show: ShowProgress, start: float | None = None
    ) -> tuple[TuneResult, NDArray[Any] | None]:
        """Return the result, and the predictions for the test rows if there are any.

        The time limit counts from `start`, a reading of `time.perf_counter`.
        """
        clock = Clock(show, self.time_limit, start)
        clock.searches_to_come = len(self.outer_folds)
        result, predictions = self._choose(clock), None
        if self.outer_folds:
            with timed(result.timings, "nested"):
                result = replace(result, nested_scores=tuple(self._nested_scores(clock)))
        if self.test is not None or self.scored is not None:
            with timed(result.timings, "test"), clock.stage("Predicting the test rows"):
                if self.test is not None:
                    predictions = in_parts(result.model.predict, self.test.X)
                if self.scored is not None:
                    known = predictions if self.scored is self.test else None
                    result = self._tested(result, self.scored, known)
        late = (*result.warnings, *result_warnings(result, self.scheme.metric))
        return replace(
            result, notes=result.notes + late, warnings=self.warnings + late
        ), predictions

    def _choose(self, clock: Clock) -> TuneResult:
        problem, scheme = self.problem, self.scheme
        timings: dict[str, float] = {}
        with timed(timings, "search"):
            selection = select_model(problem, scheme, clock)
            doubts = tuple(shuffling_warnings(selection.winner, scheme, clock))
        with timed(timings, "refit"):
            n_test_rows = sum(test.X.shape[0] for test in {self.test, self.scored} if test)
            model, n_fitted = refit_in_time(problem, selection, scheme, clock, n_test_rows)
        with timed(timings, "importance"):
            scored = self.scored
            test = Labelled(scored.X, scored.y, scored.weights) if scored else None
            importance = column_importance(model, test, selection, scheme, clock)
        winner = selection.winner
        decision = decision_of(winner)
        return TuneResult(
            model=model,
            candidates=selection.candidates,
            metric=scheme.metric.name,
            folds=scheme.folds.count,
            n_samples=problem.X.shape[0],
            n_features=problem.X.shape[1],
            baseline=scheme.metric.baseline(problem.labels.searched, problem.weights),
            evaluation=self._evaluate_folds(winner),
            test_score=None,
            timings=timings,
            notes=(*self.warnings, *self._data_notes(), *self._search_notes(selection, n_fitted)),
            image_shape=problem.apparent_image(),
            command=None,
            python=python_lines(
                model, weighted=problem.weights is not None, moves_labels=winner.moves_labels
            ),
            repeats=scheme.folds.repeats,
            selected_features=selected_features(model, problem.title),
            blend=winner.members,
            blend_scores=winner.fold_scores if winner.members else (),
            reference=selection.reference,
            importance=importance,
            label_name=problem.schema.label_name if problem.schema else None,
            feature_names=problem.schema.feature_titles if problem.schema else (),
            warnings=(*doubts, *decision_warnings(winner, decision)),
            decision=decision,
            model_scores=winner.fold_scores,
        )

    def _nested_scores(self, clock: Clock) -> Iterator[float]:
        for number, fold in enumerate(self.outer_folds, 1):
            clock.prefix = f"Outer fold {number} of {len(self.outer_folds)}. "
            clock.searches_to_come -= 1
            part, metric = self.problem.part(fold.train, self.problem.source), fold.scheme.metric
            selection = select_model(part, fold.scheme, clock, final=False)
            model, _ = refit_in_time(part, selection, fold.scheme, clock)
            test = TestSet.within(self.problem, fold.test, "An outer fold")
            if (score := test.answers(model, None).score(metric)) is None:
                raise InputError(f"{metric.name} is undefined on an outer fold. Use fewer folds.")
            yield score
        clock.prefix = ""

    def _tested(
        self, result: TuneResult, test: TestSet, predicted: NDArray[Any] | None
    ) -> TuneResult:
        metric, places = self.scheme.metric, np.arange(test.X.shape[0])
        answers = test.answers(result.model, predicted)
        rows = places if test.rows is None else test.rows
        evidence = Evidence("holdout" if test.is_holdout else "test", test.X, places, rows)
        margins = margins_of_mistakes(result.model, test.X, answers)
        return replace(
            result,
            evaluation=evaluate(answers, margins, evidence, self.scheme.aim.positive),
            decision=with_test_counts(result.decision, answers),
            coverage=coverage_of(result.model, answers),
            test_score=answers.score(metric),
            test_interval=answers.interval(metric, test.groups),
        )

    def _evaluate_folds(self, winner: Winner) -> Evaluation | Residuals:
        """From the first prediction of each row."""
        folds, problem = winner.out_of_fold, winner.scored_on
        first = folds.first_entries()
        places, predicted = folds.rows[first], folds.predicted[first]
        margins = np.zeros(len(first)) if folds.margins is None else folds.margins[first]
        classes, decisions = problem.traits().classes, None
        if len(classes) == 2 and folds.class_scores is not None:
            decisions = np.diff(folds.class_scores[first])[:, 0]
        probabilities = None if folds.probabilities is None else folds.probabilities[first]
        answers = Answers(folds.truth[first], predicted, classes, decisions, probabilities)
        evidence = Evidence("cross-validation", problem.X, places, problem.rows[places])
        return evaluate(answers, margins, evidence, winner.aim.positive)

    def _data_notes(self) -> Iterator[str]:
        groups = self.problem.groups
        yield from self.problem.notes()
        yield from self.test.notes if self.test else ()
        if self.problem.order is not None:
            yield "The later half of the rows is validated, each fold on all the rows before it."
        if groups is not None and not self.scheme.given_splits:
            yield f"The folds keep each of the {len(np.unique(groups)):,} groups whole."
        if self.scored and self.scored.is_holdout:
            yield (
                f"The holdout has {self.scored.X.shape[0]:,} rows. The model is chosen and fitted "
                f"on the other {self.problem.X.shape[0]:,}."
            )

    def _search_notes(self, selection: Selection, n_fitted: int) -> Iterator[str]:
        candidates, n_rows = selection.candidates, self.problem.X.shape[0]
        most, fewest = candidates[0].n_rows, min(candidate.n_rows for candidate in candidates)
        if most < n_rows:
            yield f"The model was chosen and scored on a sample of {most:,} of the {n_rows:,} rows."
        elif fewest < n_rows:
            finalists = sum(candidate.n_rows == n_rows for candidate in candidates)
            yield (
                f"The coarse stage ran on a sample of {fewest:,} rows, "
                f"and {finalists} of the {len(candidates)} candidates went on to all {n_rows:,}."
            )
        if (n_scored := len(selection.winner.fold_scores)) < self.scheme.folds.count:
            yield f"The table is large, so the scores come from {n_scored} of its folds."
        if selection.left_out:
            yield f"The time limit cut the search short. Left out: {selection.left_out}."
        if n_fitted < n_rows:
            yield f"The time limit allowed a final fit to {n_fitted:,} of the {n_rows:,} rows."
        statuses = Counter(candidate.status for candidate in candidates)
        for status, fate in _FATES.items():
            if count := statuses[status]:
                yield f"Candidates {fate}: {count} of {len(candidates)}."


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[stage] = time.perf_counter() - start
