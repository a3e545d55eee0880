"""Linear SVMs that keep their weights, for wide or very many rows. Each C starts from the last."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain
from time import perf_counter

from sklearn.base import BaseEstimator

from widemargin.engine.resources import thread_count
from widemargin.engine.tasks import in_threads
from widemargin.engine.watch import portion
from widemargin.search.sharing.base import (
    Fitted,
    Fold,
    Limits,
    Result,
    Stage,
    fit_alone,
    responses_from,
)

_MOST_COPIED_VALUES = 2**25
"""In all the folds that are fitted at once."""


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    if not estimator._uses_our_solver:
        return None
    return repr([type(estimator), estimator.get_params() | {"C": None}])


def fit_together(
    stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
) -> Iterator[Result]:
    threads, folds = thread_count(limits.n_jobs, 1000 * stage.rows.size), stage.folds
    # A fit has work for one thread in every sixteen classes, so folds run side by side.
    size = max(min(threads, _MOST_COPIED_VALUES // (stage.rows.size + 1)), 1)
    for first in range(0, len(folds), size):
        some = folds[first : first + size]
        jobs = [(stage, fold, estimators, threads // len(some)) for fold in some]
        with portion(first / len(folds), len(some) / len(folds)):
            results = list(in_threads(_fit_fold, jobs, len(jobs)))
        yield from chain(*results)


def _fit_fold(
    stage: Stage, fold: Fold, estimators: Sequence[BaseEstimator], threads: int
) -> list[Result]:
    positions = sorted(range(len(estimators)), key=lambda at: estimators[at].C)
    costs = [estimators[at].C for at in positions]
    solver, start = copy(estimators[0]).set_params(n_jobs=threads), perf_counter()
    X, y, scored = stage.rows[fold.train], stage.y[fold.train], stage.rows[fold.scored]
    try:
        path = solver._score_path(X, y, stage.weights(fold.train), costs, scored)
    except ValueError as error:
        return [(at, fold, error) for at in positions]
    seconds = (perf_counter() - start) / len(costs)
    results: list[Result] = []
    for at, (values, converged) in zip(positions, path, strict=True):
        build = partial(fit_alone, estimators[at], stage, fold)
        responses = responses_from(values, solver, stage)
        results.append(
            (at, fold, Fitted(stage, fold, build, seconds, responses, converged=converged))
        )
    return results
