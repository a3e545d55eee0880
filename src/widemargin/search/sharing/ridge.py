"""Kernel ridge. In each fold, one kernel matrix serves every alpha."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from numbers import Real

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.engine.gram import Gram, kernel_matrix
from widemargin.engine.kernels import KERNELS
from widemargin.engine.resources import cache_bytes
from widemargin.engine.rows import written_out
from widemargin.ridge.solver import MOST_FACTORISED_ROWS
from widemargin.search.sharing.base import Fold, Stage, for_fold
from widemargin.search.sharing.fits import (
    Batch,
    Fitted,
    Result,
    fit_each,
    fold_by_fold,
    responses_from,
)


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    kernel, degree = estimator.kernel, estimator.degree
    is_ours = isinstance(kernel, str) and kernel in KERNELS and KERNELS[kernel].quantity != "given"
    if not (is_ours and isinstance(degree, Real) and float(degree).is_integer()):
        return None
    return repr([kernel, degree, estimator.coef0, np.array(estimator.gamma, object).tolist()])


def fit_together(stage: Stage, folds: Sequence[Fold], batch: Batch) -> Iterator[Result]:
    most_rows = max(len(fold.train) for fold in folds)
    # The shared matrix, the solver's copy and its factor, and the scored rows' values.
    need = 8 * most_rows * (2 * most_rows + len(stage.y))
    if most_rows > MOST_FACTORISED_ROWS or cache_bytes(batch[min(batch)].cache_size, need) < need:
        return fit_each(stage, folds, batch)
    return fold_by_fold(_fit_fold, stage, folds, batch)


def _fit_fold(stage: Stage, fold: Fold, estimators: list[BaseEstimator]) -> Iterator[Fitted]:
    gram, queries = Gram(written_out(stage.rows[fold.train])), written_out(stage.rows[fold.scored])
    first = for_fold(estimators[0], stage, fold)
    first.n_features_in_ = gram.X.shape[1]
    kernel = first._engine_kernel()
    values = kernel_matrix(kernel, gram, None, np.float64, first.n_jobs)
    scored = kernel_matrix(kernel, gram, queries, np.float64, first.n_jobs).T
    if not np.isfinite(values.sum()):
        raise kernel.overflow()
    for estimator in estimators:
        model = for_fold(estimator, stage, fold).set_params(kernel="precomputed")
        with warnings.catch_warnings(action="ignore"):
            model.fit(values, stage.y[fold.train], stage.weights(fold.train))
        responses = responses_from(scored @ model.dual_coef_ + model.intercept_, model, stage)
        yield Fitted(estimator, stage, fold, responses, model._has_converged)
