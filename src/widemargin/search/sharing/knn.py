"""Nearest neighbours. One neighbour search, at the largest k, scores every k."""

from collections.abc import Hashable
from copy import copy
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from widemargin.model.steps import weight_argument
from widemargin.neighbors.base import checked_count
from widemargin.search.sharing.base import Fold, Stage, attempt
from widemargin.search.sharing.fits import Fitted, fold_by_fold


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    """A stage holds finite features, and arrays in a metric's parameters are not compared."""
    is_plain = estimator.metric not in ("precomputed", "nan_euclidean")
    if estimator.n_neighbors is None or estimator.metric_params or not is_plain:
        return None
    return repr([type(estimator), estimator.metric, estimator.p])


def _fit_fold(
    stage: Stage, fold: Fold, estimators: list[BaseEstimator]
) -> list[Fitted | Exception]:
    searcher, n_classes = copy(estimators[0]), len(np.unique(stage.y))
    weights = weight_argument(searcher, stage.weights(fold.train))
    searcher.fit(stage.rows[fold.train], stage.y[fold.train], **weights)
    most = min(max(estimator.n_neighbors for estimator in estimators), len(fold.train))
    distances, neighbors = searcher.kneighbors(stage.rows[fold.scored], most)

    def vote(estimator: BaseEstimator) -> Fitted:
        k, voter = checked_count(estimator.n_neighbors, len(fold.train)), copy(searcher)
        vars(voter).update(estimator.get_params(deep=False))
        nearest = distances[:, :k], neighbors[:, :k]
        responses = {"predict": voter._predictions(nearest)}
        if not is_classifier(voter):
            return Fitted(estimator, stage, fold, responses)
        shares = voter._probabilities(nearest)
        if shares.shape[1] == n_classes:
            responses["predict_proba"] = shares
        return Fitted(estimator, stage, fold, responses, margins=shares.max(axis=1))

    return [attempt(vote, estimator) for estimator in estimators]


fit_together = partial(fold_by_fold, _fit_fold)
