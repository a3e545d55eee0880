"""Nearest neighbours. One neighbour search, at the largest k, scores every k."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier

from widemargin.engine.neighborhoods import Neighbors
from widemargin.engine.watch import portion
from widemargin.families.base import Family, Values
from widemargin.families.ranges import Axis, Extent, Value
from widemargin.families.sharing import Limits, Result, Stage, Trained, fit_alone, weight_argument
from widemargin.neighbors.base import checked_count
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.neighbors.regressor import KNeighborsRegressor

_NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)


class KNNFamily(Family):
    name = label = "knn"
    title = "Nearest neighbours"
    estimators = (KNeighborsClassifier, KNeighborsRegressor)
    parameters = ("neighbors",)
    path, path_argument = "neighbors", "n_neighbors"
    path_is_free = True
    takes_sample_weight = False

    @classmethod
    def with_each_kernel(cls) -> list[Self]:
        return [cls()]

    def defaults(self, target_unit: float | None) -> dict[str, Value]:
        return {"neighbors": 5}

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        counts = tuple(k for k in _NEIGHBORS if k <= extent.n_train)
        return {"neighbors": Axis(counts, counts[:8])}

    def complexity(self, values: Values) -> tuple[float, ...]:
        """Between the linear models and those with a kernel."""
        return 0.5, -float(values["neighbors"])

    def estimator(
        self, values: Mapping[str, Any], target_unit: float | None, *, behind_view: bool
    ) -> BaseEstimator:
        kind = KNeighborsRegressor if target_unit else KNeighborsClassifier
        return kind(n_neighbors=values["neighbors"])

    @classmethod
    def telling_arguments(cls, estimator: BaseEstimator) -> tuple[str, ...]:
        return "n_neighbors", "weights"

    @classmethod
    def sharing_key(cls, estimator: BaseEstimator) -> Hashable | None:
        """A stage holds finite features, and arrays in a metric's parameters are not compared."""
        is_plain = estimator.metric not in ("precomputed", "nan_euclidean")
        if estimator.n_neighbors is None or estimator.metric_params or not is_plain:
            return None
        return repr([type(estimator), estimator.metric, estimator.p])

    @classmethod
    def fit_together(
        cls, stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
    ) -> Iterator[Result]:
        rows, n_classes = stage.rows, len(np.unique(stage.y))
        most = max(estimator.n_neighbors for estimator in estimators)
        for done, fold in enumerate(stage.folds):
            start = perf_counter()
            searcher = copy(estimators[0]).set_params(n_jobs=limits.n_jobs)
            weights = weight_argument(searcher, stage.weights(fold.train))
            searcher.fit(rows[fold.train], stage.y[fold.train], **weights)
            with portion(done / len(stage.folds), 1 / len(stage.folds)):
                found = searcher.kneighbors(rows[fold.scored], min(most, len(fold.train)))
            seconds = (perf_counter() - start) / len(estimators)

            for position, estimator in enumerate(estimators):
                voter = copy(searcher)
                vars(voter).update(estimator.get_params(deep=False))
                try:
                    responses, margins = _respond(voter, found, n_classes)
                except ValueError as error:
                    yield position, fold, error
                    continue
                build = partial(fit_alone, estimator, stage, fold)
                yield position, fold, Trained(build, seconds, responses, margins)


def _respond(
    estimator: BaseEstimator, found: Neighbors, n_classes: int
) -> tuple[dict[str, NDArray[Any]], NDArray[np.float64] | None]:
    """A fitted estimator's responses and margins, given at least as many neighbours as it wants."""
    k = checked_count(estimator.n_neighbors, estimator.n_samples_fit_)
    found = found[0][:, :k], found[1][:, :k]
    responses = {"predict": estimator._predictions(found)}
    if not is_classifier(estimator):
        return responses, None
    shares = estimator._probabilities(found)
    if shares.shape[1] == n_classes:
        responses["predict_proba"] = shares
    return responses, shares.max(axis=1)
