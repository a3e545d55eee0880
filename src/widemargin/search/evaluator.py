"""Fits and scores candidates on splits, and shares all the work that it honestly can."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import indexable

from widemargin.engine.watch import portion
from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import Failure, Preprocessor, same, split_pipeline
from widemargin.search.scoring import Part, Scorer, Scorers
from widemargin.search.sharing import Fitter, sharing_of
from widemargin.search.sharing.base import Fold, Limits, Stage, Steps, fit_each, per_fold
from widemargin.validation.folds import Split
from widemargin.validation.metrics import METRICS

Batch = dict[int, BaseEstimator]
"""The final estimators that one call fits together, by their candidates' numbers."""


@dataclass(eq=False)
class _Group:
    """The candidates behind one preprocessing."""

    steps: Steps
    batches: dict[tuple[Fitter, Hashable], Batch] = field(default_factory=lambda: defaultdict(dict))


class Evaluator:
    """Cross-validates on fixed rows and splits. Nothing fitted ever sees its validation rows.

    `sample_weight` goes to each final estimator, and if `weighs_steps` to a learnt metric too.
    `score_weights` go to the scorers that it names.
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
        weighs_steps: bool = False,
        train_scores: bool = False,
        n_jobs: int | None = None,
        cache_size: float | str = "auto",
    ) -> None:
        X, labels = indexable(X, y)
        y = np.asarray(labels)
        scorers, score_weights = scorers or {"accuracy": METRICS["accuracy"]}, score_weights or {}
        self.n_rows, self.n_splits = len(y), len(splits)
        self.limits = Limits(n_jobs, cache_size)
        self.preprocessor = Preprocessor(X, y, sample_weight, weighs_steps)
        self.inputs = (X, y, sample_weight, scorers, score_weights, train_scores)
        """With a split and a candidate, all that an outcome depends on."""
        self._scorers = Scorers(X, labels if hasattr(labels, "iloc") else y, scorers, score_weights)
        self._folds: list[Fold] = []
        self._parts: list[tuple[Part, Part | None]] = []
        for number, split in enumerate(splits):
            train, test = (np.arange(len(y))[np.asarray(side)] for side in split)
            scored = np.union1d(test, train if train_scores else test)
            self._folds.append(Fold(number, train, scored))
            tested, trained = (Part(rows, scored.searchsorted(rows)) for rows in (test, train))
            self._parts.append((tested, trained if train_scores else None))

    def split(self, number: int) -> Split:
        return self._folds[number].train, self._parts[number][0].rows

    def within(self, limits: Limits) -> Self:
        """A copy that shares nothing mutable, for another thread."""
        twin = copy(self)
        twin.limits, twin.preprocessor = limits, copy(self.preprocessor)
        return twin

    def evaluate(
        self, candidates: Sequence[BaseEstimator], *, keep: Keep = Keep.NOTHING
    ) -> list[list[Outcome]]:
        """The outcomes, as [candidate][split]. A fit that fails spares the others."""
        outcomes = [[Outcome()] * self.n_splits for _ in candidates]
        for number, split, outcome in self.run(candidates, range(self.n_splits), keep):
            outcomes[number][split] = outcome
        return outcomes

    def run(
        self,
        candidates: Sequence[BaseEstimator],
        splits: Sequence[int],
        keep: Keep,
        *,
        split_by_split: bool = False,
    ) -> Iterator[tuple[int, int, Outcome]]:
        """Each candidate's number, a split and their outcome, as soon as that is known.

        Splits that could share a Gram also finish together, unless `split_by_split`.
        """
        groups: list[_Group] = []
        for number, candidate in enumerate(candidates):
            if error := _enrol(number, candidate, groups):
                yield from ((number, split, Outcome(error=error)) for split in splits)

        done, total = 0, len(candidates) * len(splits)
        for stage, fitter, batch in self._calls(groups, splits, split_by_split):
            size = len(batch) * len(stage.folds)
            with portion(done / total, size / total):
                found = list(self._outcomes(stage, fitter, batch, candidates, keep))
            yield from found
            done += size

    def _calls(
        self, groups: list[_Group], splits: Sequence[int], split_by_split: bool
    ) -> Iterator[tuple[Stage | Failure, Fitter, Batch]]:
        for group in groups:
            for stage in self.preprocessor.stages(group.steps, [self._folds[n] for n in splits]):
                for folds in [[fold] for fold in stage.folds] if split_by_split else [stage.folds]:
                    for (fitter, _), batch in group.batches.items():
                        yield replace(stage, folds=folds), fitter, batch

    def _outcomes(
        self,
        stage: Stage | Failure,
        fitter: Fitter,
        batch: Batch,
        candidates: Sequence[BaseEstimator],
        keep: Keep,
    ) -> Iterator[tuple[int, int, Outcome]]:
        """If the fitter fails as a whole, so does every fit that it still owed."""
        numbers = list(batch)
        owed = {(number, fold.number) for number in numbers for fold in stage.folds}
        try:
            if isinstance(stage, Failure):
                raise stage.error
            for at, fold, result in fitter(stage, list(batch.values()), self.limits):
                number = numbers[at]
                if isinstance(result, Exception):
                    outcome = Outcome(error=result)
                else:
                    parts = self._parts[fold.number]
                    outcome = self._scorers.outcome(candidates[number], result, *parts, keep)
                owed.remove((number, fold.number))
                yield number, fold.number, outcome
        except Exception as error:
            for number, split in owed:
                yield number, split, Outcome(error=error)


def _enrol(number: int, candidate: BaseEstimator, groups: list[_Group]) -> Exception | None:
    """Put a candidate with those that it can share work with, or return why it is unsound."""
    steps: Steps = ()
    key: tuple[Fitter, Hashable] = fit_each, None
    final = candidate
    if sharing := sharing_of(split_pipeline(candidate)[1]):
        steps, final = split_pipeline(candidate)
        key = sharing.fit_together, sharing.key(final)
        try:
            copy(final).set_params(**dict.fromkeys(per_fold(final), 1.0))._validate_params()
        except ValueError as error:
            return error
    group = next((group for group in groups if same(group.steps, steps)), None)
    if group is None:
        groups.append(group := _Group(steps))
    group.batches[key][number] = final
    return None
