"""Many k-NN classifiers on one stage: one search, at the largest k, scores them all."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any

from widemargin.engine.watch import portion
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.search.stages import Stage
from widemargin.search.trained import Result, Trained, fit_plainly


def can_share(estimator: Any) -> bool:
    return type(estimator) is KNeighborsClassifier and estimator.n_neighbors is not None


def fit_neighbors(
    stage: Stage, estimators: Sequence[Any], n_jobs: int | None, cache_size: float | str
) -> Iterator[Result]:
    """The estimators all have the same metric."""
    rows = stage.rows()
    for done, fold in enumerate(stage.folds):
        start = perf_counter()
        options = {} if stage.sample_weight is None else {"sample_weight": stage.sample_weight}
        searcher = copy(estimators[0]).set_params(n_jobs=n_jobs)
        searcher.fit(rows[fold.train], stage.y[fold.train], **options)
        most = min(max(estimator.n_neighbors for estimator in estimators), len(fold.train))
        with portion(done / len(stage.folds), 1 / len(stage.folds)):
            distances, neighbors = searcher.kneighbors(rows[fold.scored], most)
        seconds = (perf_counter() - start) / len(estimators)

        for position, estimator in enumerate(estimators):
            k = estimator.n_neighbors
            searcher.weights, searcher.tie_break = estimator.weights, estimator.tie_break
            try:
                searcher._check_count(k, len(fold.train))
                found = distances[:, :k], neighbors[:, :k]
                shares = searcher._shares(found)
            except ValueError as error:
                yield position, fold, error
                continue
            responses = {"predict": searcher._labels(found, shares)}
            build = partial(fit_plainly, estimator, stage, fold)
            yield position, fold, Trained(responses, shares.max(axis=1), build, seconds)
