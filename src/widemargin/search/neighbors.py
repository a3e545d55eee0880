"""Many k-NN estimators on one stage: one search, at the largest k, scores them all."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from widemargin.engine.neighborhoods import Neighbors
from widemargin.engine.watch import portion
from widemargin.neighbors.base import checked_count
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.neighbors.regressor import KNeighborsRegressor
from widemargin.search.stages import Stage
from widemargin.search.trained import Result, Trained, fit_plainly


def can_share(estimator: Any) -> bool:
    """A stage holds finite features, and arrays among a metric's parameters are not compared."""
    return (
        type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        and estimator.n_neighbors is not None
        and estimator.metric not in ("precomputed", "nan_euclidean")
        and not estimator.metric_params
    )


def fit_neighbors(
    stage: Stage, estimators: Sequence[Any], n_jobs: int | None, cache_size: float | str
) -> Iterator[Result]:
    """The estimators all have the same class and metric."""
    rows, n_classes = stage.rows(), len(np.unique(stage.y))
    options = {} if stage.sample_weight is None else {"sample_weight": stage.sample_weight}
    most = max(estimator.n_neighbors for estimator in estimators)
    for done, fold in enumerate(stage.folds):
        start = perf_counter()
        searcher = copy(estimators[0]).set_params(n_jobs=n_jobs)
        searcher.fit(rows[fold.train], stage.y[fold.train], **options)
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
            build = partial(fit_plainly, estimator, stage, fold)
            yield position, fold, Trained(responses, margins, build, seconds)


def _respond(estimator: Any, found: Neighbors, n_classes: int) -> tuple[dict[str, Any], Any]:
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
