"""Fits and scores candidates on splits, and shares all the work that it honestly can."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import indexable

from widemargin.engine.tasks import portion
from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import Preprocessor, entry, split_pipeline
from widemargin.search.scoring import Scorer, Scorers
from widemargin.search.sharing import sharing_of
from widemargin.search.sharing.base import Fold, Stage, Steps, per_fold
from widemargin.search.sharing.fits import Batch, Fitter, fit_each
from widemargin.validation.metrics import METRICS

Found = tuple[tuple[int, int], Outcome]
"""A candidate's number and a split, with their outcome."""
Batches = dict[tuple[Fitter, Hashable], dict[int, BaseEstimator]]
"""The final estimators behind one preprocessing, as they are fitted together."""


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
        self.n_rows, self._limits = len(y), {"n_jobs": n_jobs, "cache_size": cache_size}
        self.splits = [[np.arange(len(y))[np.asarray(side)] for side in each] for each in splits]
        self.preprocessor = Preprocessor(X, y, sample_weight, weighs_steps)
        self.inputs = (X, y, sample_weight, scorers, score_weights, train_scores)
        """With a split and a candidate, all that an outcome depends on."""
        self._scorers = Scorers(X, labels if hasattr(labels, "iloc") else y, scorers, score_weights)
        self._folds, self._parts = [], []
        for number, (train, test) in enumerate(self.splits):
            sides = [test, train] if train_scores else [test]
            self._folds.append(fold := Fold(number, train, np.union1d(test, sides[-1])))
            self._parts.append([(rows, fold.scored.searchsorted(rows)) for rows in sides])

    def for_one_thread(self, cache_size: float | str) -> Self:
        """A copy that shares nothing mutable. A cache size of its own goes before this one."""
        twin, own = copy(self), self._limits["cache_size"]
        twin._limits = {"n_jobs": 1, "cache_size": cache_size if own == "auto" else own}
        twin.preprocessor = copy(self.preprocessor)
        return twin

    def evaluate(
        self, candidates: Sequence[BaseEstimator], *, keep: Keep = Keep.NOTHING
    ) -> list[list[Outcome]]:
        """The outcomes, as [candidate][split]. A fit that fails spares the others."""
        splits = range(len(self.splits))
        found = dict(self.run(dict(enumerate(candidates)), splits, keep))
        return [[found[number, split] for split in splits] for number in range(len(candidates))]

    def run(
        self, candidates: Batch, splits: Sequence[int], keep: Keep, *, split_by_split: bool = False
    ) -> Iterator[Found]:
        """Each outcome as soon as it is known.

        Splits that could share a Gram also finish together, unless `split_by_split`.
        """
        groups: list[tuple[Steps, Batches]] = []
        for number, candidate in candidates.items():
            try:
                steps, key, final = self._prepared(candidate)
                entry(groups, steps, lambda: defaultdict(dict))[key][number] = final
            except ValueError as error:
                yield from (((number, split), Outcome(error=error)) for split in splits)

        done, total = 0, len(candidates) * len(splits)
        for steps, batches in groups:
            for stage, alike in self.preprocessor.stages(steps, [self._folds[n] for n in splits]):
                together = [[fold] for fold in alike] if split_by_split else [alike]
                for folds, ((fitter, _), batch) in product(together, batches.items()):
                    with portion(done / total, len(batch) * len(folds) / total):
                        found = self._outcomes(fitter, stage, folds, batch, candidates, keep)
                    yield from found.items()
                    done += len(found)

    def _prepared(
        self, candidate: BaseEstimator
    ) -> tuple[Steps, tuple[Fitter, Hashable], BaseEstimator]:
        """Its steps, its batch and its final estimator. Raises ValueError if that is unsound."""
        steps, final = split_pipeline(candidate)
        if not (sharing := sharing_of(final)):
            return (), (fit_each, None), candidate
        copy(final).set_params(**dict.fromkeys(per_fold(final), 1.0))._validate_params()
        final = copy(final)
        vars(final).update({name: self._limits[name] for name in self._limits.keys() & vars(final)})
        return steps, (sharing.fit_together, sharing.key(final)), final

    def _outcomes(
        self,
        fitter: Fitter,
        stage: Stage | Exception,
        folds: Sequence[Fold],
        batch: Batch,
        candidates: Batch,
        keep: Keep,
    ) -> dict[tuple[int, int], Outcome]:
        """If the stage or the fitter fails as a whole, so does every fit that is still owed."""
        found = {}
        try:
            if isinstance(stage, Exception):
                raise stage
            for number, fold, fit in fitter(stage, folds, batch):
                candidate, parts = candidates[number], self._parts[fold.number]
                found[number, fold.number] = self._scorers.outcome(candidate, fit, parts, keep)
        except Exception as error:
            return {(n, fold.number): Outcome(error=error) for n in batch for fold in folds} | found
        return found
