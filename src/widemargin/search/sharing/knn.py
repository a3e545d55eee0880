"""Nearest neighbours. One neighbour search, at the largest k, scores every k."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier

from widemargin.engine.neighborhoods import Neighbors
from widemargin.engine.watch import portion
from widemargin.model.steps import weight_argument
from widemargin.neighbors.base import checked_count
from widemargin.search.sharing.base import Fitted, Limits, Result, Stage, fit_alone


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    """A stage holds finite features, and arrays in a metric's parameters are not compared."""
    is_plain = estimator.metric not in ("precomputed", "nan_euclidean")
    if estimator.n_neighbors is None or estimator.metric_params or not is_plain:
        return None
    return repr([type(estimator), estimator.metric, estimator.p])


def fit_together(
    stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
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
            yield position, fold, Fitted(stage, fold, build, seconds, responses, margins)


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
