"""What the code that fits estimators together gives back, and the loops that it needs."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from widemargin.engine.machine import winners
from widemargin.engine.rows import Floats
from widemargin.engine.tasks import in_threads
from widemargin.model.steps import by_class, class_scores, weight_argument
from widemargin.search.sharing.base import Fold, Stage, attempt, for_fold, per_fold

Batch = Mapping[int, BaseEstimator]
"""Estimators by their candidates' numbers."""


def fit_alone(estimator: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    weights = weight_argument(estimator, stage.weights(fold.train))
    own = clone(for_fold(estimator, stage, fold) if per_fold(estimator) else estimator)
    return own.fit(stage[fold.train], stage.y[fold.train], **weights)


@dataclass(eq=False)
class Fitted:
    """A final estimator after its fit to one fold. What shared work left out is found on demand."""

    unfitted: BaseEstimator
    stage: Stage
    fold: Fold
    responses: Mapping[str, NDArray[Any]]
    """What its methods, such as `predict`, give for the fold's scored rows."""
    converged: bool = True
    margins: NDArray[Any] | None = None
    """How sure each of those predictions is."""
    pairwise: Callable[[], Floats] | None = None
    """Gives each scored row's decision values for its true class against each class."""
    build: Callable[[BaseEstimator, Stage, Fold], BaseEstimator] = fit_alone
    """Makes the fitted estimator itself, for those who need more than the responses."""
    seconds: float = 0.0

    @cached_property
    def estimator(self) -> BaseEstimator:
        return self.build(self.unfitted, self.stage, self.fold)

    @cached_property
    def predictions(self) -> NDArray[Any]:
        if "predict" in self.responses:
            return self.responses["predict"]
        return np.asarray(self.estimator.predict(self.stage[self.fold.scored]))

    def class_scores(self, classes: NDArray[Any]) -> Floats:
        """A column for each of these classes, though the fold's training rows may lack some."""
        for method in ("decision_function", "predict_proba"):
            if method in self.responses:
                return by_class(self.responses[method])
        known = class_scores(self.estimator, self.stage[self.fold.scored])
        scores = np.full((len(known), len(classes)), known.min())
        scores[:, classes.searchsorted(self.estimator.classes_)] = known
        return scores


Result = tuple[int, Fold, Fitted | Exception]
"""With the candidate's number."""
Fitter = Callable[[Stage, Sequence[Fold], Batch], Iterator[Result]]
"""Fits each estimator to each fold. They all have the search's `n_jobs` and `cache_size`."""


def fold_by_fold(
    fit: Callable[[Stage, Fold, list[BaseEstimator]], Iterable[Fitted | Exception]],
    stage: Stage,
    folds: Sequence[Fold],
    *batches: Batch,
    n_jobs: int = 1,
) -> Iterator[Result]:
    """For estimators that share work only within a fold. They share its time and its failure."""

    def timed(batch: Batch, fold: Fold) -> list[Result]:
        start, found = perf_counter(), attempt(lambda: [*fit(stage, fold, [*batch.values()])])
        results = [found] * len(batch) if isinstance(found, Exception) else found
        for each in results:
            if isinstance(each, Fitted):
                each.seconds = (perf_counter() - start) / len(batch)
        return [(number, fold, each) for number, each in zip(batch, results, strict=True)]

    return chain.from_iterable(in_threads(timed, list(product(batches, folds)), n_jobs))


def fit_each(stage: Stage, folds: Sequence[Fold], batch: Batch) -> Iterator[Result]:
    """For estimators that share nothing but the stage."""
    return fold_by_fold(_fit_one, stage, folds, *({number: batch[number]} for number in batch))


def _fit_one(stage: Stage, fold: Fold, estimators: list[BaseEstimator]) -> list[Fitted]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = fit_alone(estimators[0], stage, fold)
    converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
    return [Fitted(estimators[0], stage, fold, {}, converged, build=lambda *_: fitted)]


def responses_from(values: Floats, model: BaseEstimator, stage: Stage) -> dict[str, NDArray[Any]]:
    """From a regressor's predictions, or the decision values of each class against the rest."""
    if not hasattr(model, "classes_"):
        return {"predict": values}
    responses = {"predict": model.classes_[winners(values)]}
    has_every_class = len(model.classes_) == len(np.unique(stage.y))
    return responses | {"decision_function": values} if has_every_class else responses
