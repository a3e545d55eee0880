"""Fits and scores candidates on splits, and shares all the work that it honestly can."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from widemargin.engine.watch import portion
from widemargin.search import machines, neighbors, plain
from widemargin.search.outcome import Outcome
from widemargin.search.scoring import Judge, Part, Scorer
from widemargin.search.stages import (
    Failure,
    Fold,
    Indices,
    Stage,
    Steps,
    preprocess,
    same,
    split_pipeline,
)
from widemargin.search.trained import Result, Trained

Fitter = Callable[[Stage, Sequence[Any], int | None, float | str], Iterator[Result]]


def shares_work(candidate: Any) -> bool:
    final = split_pipeline(candidate)[1]
    return machines.can_share(final) or neighbors.can_share(final)


@dataclass(eq=False)
class _Group:
    """The candidates behind one preprocessing."""

    steps: Steps
    teams: dict[tuple[Fitter, str], dict[int, Any]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """The final estimators by candidate number, for each call that fits several together."""


class Evaluator:
    """Cross-validates on fixed rows and splits. Nothing fitted ever sees its validation rows.

    `sample_weight` goes to each final estimator, and `score_weights` to the scorers that it names.
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        splits: Sequence[tuple[ArrayLike, ArrayLike]],
        *,
        scorers: Mapping[str, Scorer] | None = None,
        sample_weight: NDArray[Any] | None = None,
        score_weights: Mapping[str, NDArray[Any]] | None = None,
        train_scores: bool = False,
        n_jobs: int | None = None,
        cache_size: float | str = "auto",
    ) -> None:
        X, labels = indexable(X, y)
        y = np.asarray(labels)
        self.n_jobs, self.cache_size = n_jobs, cache_size
        scorers = scorers or {"accuracy": get_scorer("accuracy")}
        self._judge = Judge(
            X, labels if hasattr(labels, "iloc") else y, scorers, score_weights or {}
        )
        self._parts: list[tuple[Part, Part | None]] = []
        folds = []
        for number, split in enumerate(splits):
            train, test = (np.arange(len(y))[np.asarray(side)] for side in split)
            scored = np.union1d(test, train if train_scores else test)
            folds.append(Fold(number, train, scored))
            test_part, train_part = (
                Part(rows, scored.searchsorted(rows)) for rows in (test, train)
            )
            self._parts.append((test_part, train_part if train_scores else None))
        self._stage = Stage(X, y, sample_weight, folds)
        self.inputs = (X, y, sample_weight, scorers, score_weights or {}, train_scores)
        """With a split and a candidate, all that an outcome depends on."""

    @property
    def n_splits(self) -> int:
        return len(self._parts)

    def split(self, number: int) -> tuple[Indices, Indices]:
        return self._stage.folds[number].train, self._parts[number][0].rows

    @property
    def n_rows(self) -> int:
        return len(self._stage.y)

    def evaluate(
        self, candidates: Sequence[Any], *, keep_predictions: bool = False
    ) -> list[list[Outcome]]:
        """The outcomes, as [candidate][split]. A fit that fails spares the others."""
        outcomes = [[Outcome()] * self.n_splits for _ in candidates]
        for number, split, outcome in self.run(candidates, range(self.n_splits), keep_predictions):
            outcomes[number][split] = outcome
        return outcomes

    def run(
        self,
        candidates: Sequence[Any],
        splits: Sequence[int],
        keep_predictions: bool,
        *,
        split_by_split: bool = False,
    ) -> Iterator[tuple[int, int, Outcome]]:
        """Each candidate's number, a split and their outcome, as soon as that is known.

        Splits that could share a store also finish together, unless `split_by_split`.
        """
        groups: list[_Group] = []
        for number, candidate in enumerate(candidates):
            if error := _enrol(number, candidate, groups):
                yield from ((number, split, Outcome(error=error)) for split in splits)

        done, total = 0, len(candidates) * len(splits)
        for stage, fitter, team in self._tasks(groups, splits, split_by_split):
            numbers, finals = list(team), list(team.values())
            size = len(team) * len(stage.folds)
            with portion(done / total, size / total):
                found = [
                    (
                        numbers[at],
                        fold.number,
                        self._outcome(
                            candidates[numbers[at]], finals[at], fold, result, keep_predictions
                        ),
                    )
                    for at, fold, result in self._run(fitter, stage, finals)
                ]
            yield from found
            done += size

    def _tasks(
        self, groups: list[_Group], splits: Sequence[int], split_by_split: bool
    ) -> Iterator[tuple[Stage | Failure, Fitter, dict[int, Any]]]:
        start = replace(self._stage, folds=[self._stage.folds[split] for split in splits])
        for group in groups:
            for stage in preprocess(start, group.steps):
                for folds in [[fold] for fold in stage.folds] if split_by_split else [stage.folds]:
                    for (fitter, _), team in group.teams.items():
                        yield replace(stage, folds=folds), fitter, team

    def _run(self, fitter: Fitter, stage: Stage | Failure, finals: list[Any]) -> Iterator[Result]:
        """A fitter's results. If it fails as a whole, so does every fit that it still owed."""
        owed = {(at, fold) for at in range(len(finals)) for fold in stage.folds}
        try:
            if isinstance(stage, Failure):
                raise stage.error
            for at, fold, result in fitter(stage, finals, self.n_jobs, self.cache_size):
                owed.remove((at, fold))
                yield at, fold, result
        except Exception as error:
            for at, fold in owed:
                yield at, fold, error

    def _outcome(
        self, candidate: Any, final: Any, fold: Fold, result: Trained | Exception, keep: bool
    ) -> Outcome:
        if isinstance(result, Exception):
            return Outcome(error=result)
        model = result.estimator
        if final is not candidate:
            model = partial(_fitted_pipeline, candidate, fold, result)
        return self._judge.outcome(final, result, model, self._parts[fold.number], keep)


def _enrol(number: int, candidate: Any, groups: list[_Group]) -> Exception | None:
    """Put a candidate with those that it can share work with, or return why it is unsound."""
    steps, final = split_pipeline(candidate) if shares_work(candidate) else ((), candidate)
    key: tuple[Fitter, str] = plain.fit_each, ""
    if machines.can_share(final):
        key = machines.fit_machines, str(is_classifier(final))
    elif neighbors.can_share(final):
        key = (
            neighbors.fit_neighbors,
            repr([type(final), final.metric, final.p, final.metric_params]),
        )
    if key[1]:
        try:
            final._validate_params()
        except ValueError as error:
            return error
    group = next((group for group in groups if same(group.steps, steps)), None)
    if group is None:
        groups.append(group := _Group(steps))
    group.teams[key][number] = final
    return None


def _fitted_pipeline(candidate: Pipeline, fold: Fold, trained: Trained) -> Pipeline:
    fitted = dict(fold.steps) | {candidate.steps[-1][0]: trained.estimator()}
    return Pipeline([(name, fitted.get(name, step)) for name, step in candidate.steps])
