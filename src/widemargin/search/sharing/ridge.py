"""Kernel ridge. In each fold, one kernel matrix serves every alpha."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import partial
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from widemargin.engine.gram import Gram, kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import KERNELS
from widemargin.engine.memory import cache_bytes
from widemargin.engine.rows import written_out
from widemargin.engine.watch import portion
from widemargin.ridge.solver import MOST_FACTORISED_ROWS
from widemargin.search.sharing.base import (
    Fitted,
    Fold,
    Limits,
    Result,
    Stage,
    fit_alone,
    fit_each,
    for_fold,
    responses_from,
)


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    is_ours = isinstance(estimator.kernel, str) and estimator.kernel in KERNELS
    is_whole = isinstance(estimator.degree, Real) and float(estimator.degree).is_integer()
    return "" if is_ours and is_whole and KERNELS[estimator.kernel].quantity != "given" else None


def fit_together(
    stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
) -> Iterator[Result]:
    most_rows = max(len(fold.train) for fold in stage.folds)
    # The shared matrix, the solver's copy and its factor, and the scored rows' values.
    need = 8 * most_rows * (2 * most_rows + len(stage.y))
    if most_rows > MOST_FACTORISED_ROWS or cache_bytes(limits.cache_size, need) < need:
        yield from fit_each(stage, estimators, limits, partial(_fit_alone, limits))
        return
    for done, fold in enumerate(stage.folds):
        with portion(done / len(stage.folds), 1 / len(stage.folds)):
            results = list(_fit_fold(stage, fold, estimators, limits))
        yield from results


def _fit_alone(limits: Limits, estimator: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    own = for_fold(estimator, stage, fold).set_params(**vars(limits))
    return fit_alone(own, stage, fold)


def _fit_fold(
    stage: Stage, fold: Fold, estimators: Sequence[BaseEstimator], limits: Limits
) -> Iterator[Result]:
    gram, queries = Gram(written_out(stage.rows[fold.train])), written_out(stage.rows[fold.scored])
    paths: dict[Kernel, dict[int, BaseEstimator]] = defaultdict(dict)
    for position, estimator in enumerate(estimators):
        own = for_fold(estimator, stage, fold).set_params(**vars(limits))
        own.n_features_in_ = gram.X.shape[1]
        try:
            paths[own._engine_kernel()][position] = own
        except ValueError as error:
            yield position, fold, error

    for done, (kernel, path) in enumerate(paths.items()):
        with portion(done / len(paths), 1 / len(paths)):
            start = perf_counter()
            try:
                values = kernel_matrix(kernel, gram, None, np.float64, limits.n_jobs)
                scored = kernel_matrix(kernel, gram, queries, np.float64, limits.n_jobs).T
                if not np.isfinite(values.sum()):
                    raise kernel.overflow()
                results = [
                    _fit_to_matrix(own, values, scored, stage, fold) for own in path.values()
                ]
            except ValueError as error:
                yield from ((position, fold, error) for position in path)
                continue
        seconds = (perf_counter() - start) / len(path)
        for (position, own), (responses, converged) in zip(path.items(), results, strict=True):
            build = partial(fit_alone, own, stage, fold)
            yield (
                position,
                fold,
                Fitted(stage, fold, build, seconds, responses, converged=converged),
            )


def _fit_to_matrix(
    estimator: BaseEstimator, values: NDArray[Any], scored: NDArray[Any], stage: Stage, fold: Fold
) -> tuple[dict[str, NDArray[Any]], bool]:
    """The responses to the scored rows, and whether the system was solved to its tolerance."""
    model = copy(estimator).set_params(kernel="precomputed")
    with warnings.catch_warnings(action="ignore"):
        model.fit(values, stage.y[fold.train], stage.weights(fold.train))
    responses = responses_from(scored @ model.dual_coef_ + model.intercept_, model, stage)
    return responses, model._has_converged
