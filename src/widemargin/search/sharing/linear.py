"""Linear SVMs that keep their weights, for wide or very many rows. Each C starts from the last."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import partial

from sklearn.base import BaseEstimator

from widemargin.engine.resources import thread_count
from widemargin.search.sharing.base import Fold, Stage
from widemargin.search.sharing.fits import Batch, Fitted, Result, fold_by_fold, responses_from

_MOST_COPIED_VALUES = 2**25
"""In all the folds that are fitted at once."""


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    if not estimator._uses_our_solver:
        return None
    return repr([type(estimator), estimator.get_params() | {"C": None}])


def fit_together(stage: Stage, folds: Sequence[Fold], batch: Batch) -> Iterator[Result]:
    rising = dict(sorted(batch.items(), key=lambda item: item[1].C))
    threads = thread_count(batch[min(batch)].n_jobs, 1000 * stage.rows.size)
    # A fit has work for one thread in every sixteen classes, so folds run side by side.
    n_jobs = max(min(threads, len(folds), _MOST_COPIED_VALUES // (stage.rows.size + 1)), 1)
    return fold_by_fold(partial(_fit_fold, threads // n_jobs), stage, folds, rising, n_jobs=n_jobs)


def _fit_fold(
    threads: int, stage: Stage, fold: Fold, estimators: list[BaseEstimator]
) -> Iterator[Fitted]:
    solver, costs = copy(estimators[0]).set_params(n_jobs=threads), [each.C for each in estimators]
    X, y, scored = stage.rows[fold.train], stage.y[fold.train], stage.rows[fold.scored]
    path = solver._score_path(X, y, stage.weights(fold.train), costs, scored)
    for estimator, (values, converged) in zip(estimators, path, strict=True):
        yield Fitted(estimator, stage, fold, responses_from(values, solver, stage), converged)
