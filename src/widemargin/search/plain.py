"""Candidates that share no work."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from time import perf_counter
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from widemargin.engine.watch import portion
from widemargin.search.stages import Fold, Stage
from widemargin.search.trained import Result, Trained, fit_plainly


def fit_each(
    stage: Stage, estimators: Sequence[Any], n_jobs: int | None, cache_size: float | str
) -> Iterator[Result]:
    total = len(estimators) * len(stage.folds)
    for done, (position, fold) in enumerate(product(range(len(estimators)), stage.folds)):
        with portion(done / total, 1 / total):
            result = _fit(estimators[position], stage, fold)
        yield position, fold, result


def _fit(estimator: Any, stage: Stage, fold: Fold) -> Trained | Exception:
    start = perf_counter()
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            fitted = fit_plainly(estimator, stage, fold)
    except Exception as error:
        return error
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Trained({}, None, lambda: fitted, perf_counter() - start, converged)
