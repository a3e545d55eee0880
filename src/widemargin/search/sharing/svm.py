"""Support vector machines. Folds and kernels share one Gram, and each C starts from the last."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from widemargin.data.grouping import grouped
from widemargin.engine.resources import room
from widemargin.engine.rows import variance
from widemargin.engine.tasks import portion
from widemargin.engine.training import Fit, Path, TrainingSet, train
from widemargin.search.sharing.base import Fold, Stage, attempt
from widemargin.search.sharing.fits import Batch, Fitted, Result, fit_alone
from widemargin.svm.base import checked_weights

# The fits of one call into the engine are all held until it ends.
_BATCH_BYTES = 2**29


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    return None if estimator._is_table else is_classifier(estimator)


def fit_together(stage: Stage, folds: Sequence[Fold], batch: Batch) -> Iterator[Result]:
    first = copy(batch[min(batch)])
    data = first._training_set(stage.gram, stage.y)
    classes, plans = getattr(first, "classes_", None), []
    for fold in folds:
        for path, numbers in _paths(stage, fold, batch, data):
            if isinstance(path, Exception):
                yield from ((number, fold, path) for number in numbers)
            else:
                plans.append((path, fold, numbers))

    largest = max((data.result_bytes(path) for path, *_ in plans), default=1)
    size = 1 + int(min(_BATCH_BYTES, room() / 4) / largest)
    for at in gen_batches(len(plans), size) if plans else ():
        with portion(at.start / len(plans), len(plans[at]) / len(plans)):
            fitted = train(data, [path for path, *_ in plans[at]], first.n_jobs, first.cache_size)
        for (path, fold, numbers), fits in zip(plans[at], fitted, strict=True):
            for number in numbers:
                fit = fits[path.costs.index(batch[number]._cost)]
                yield number, fold, attempt(_read, fit, classes, batch[number], stage, fold)


def _paths(
    stage: Stage, fold: Fold, batch: Batch, data: TrainingSet
) -> Iterator[tuple[Path | Exception, list[int]]]:
    """The candidates that differ only in C, with their path or the reason why they have none."""
    width, votes = data.X.shape[1], data.n_classes > 1
    spread = cache(lambda: variance(data.X[fold.train]))

    def weighting(number: int) -> str:
        return repr([getattr(batch[number], name, None) for name in ("class_weight", "nu")])

    for alike in grouped(batch, weighting).values():
        if isinstance(own := attempt(_weigh, copy(batch[alike[0]]), stage, fold), Exception):
            yield own, alike
            continue
        # A row that a split repeats has the sum of its weights.
        weights = np.bincount(fold.train, own, len(stage.y)).astype(float)
        for settings, path in grouped(alike, lambda n: batch[n]._settings(width, spread)).items():
            costs = sorted({batch[number]._cost for number in path})
            yield Path(settings, costs, weights, fold.scored, votes, certifies=False), path


def _weigh(estimator: BaseEstimator, stage: Stage, fold: Fold) -> Any:
    """Teach an estimator the fold's classes, and return the weights of its training rows."""
    labels, given = stage.y[fold.train], stage.weights(fold.train)
    data = estimator._training_set(None, labels)
    return estimator._row_weights(data, checked_weights(given, labels))


def _read(fit: Fit, classes: Any, estimator: BaseEstimator, stage: Stage, fold: Fold) -> Fitted:
    """`classes` are those of the whole stage, or None in regression."""
    fit.check()
    found = partial(Fitted, estimator, stage, fold, build=partial(_build, fit), seconds=fit.seconds)
    if classes is None:
        return found({"predict": fit.pairwise_decisions()[:, 0]}, fit.converged)
    winners, margins = fit.votes()
    # The engine's vote gives a tie to the first class.
    responses = {} if estimator.break_ties else {"predict": classes[winners]}
    if len(classes) == 2:
        responses["decision_function"] = np.where(winners == 1, margins, -margins)
    return found(responses, fit.converged, margins, fit.pairwise_decisions)


def _build(fit: Fit, candidate: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    """The estimator that a separate fit to the fold would give."""
    estimator, machine = copy(candidate), fit.machine()
    _weigh(estimator, stage, fold)
    if is_classifier(estimator) and (
        estimator._wants_probabilities or len(estimator.classes_) < len(machine.n_support)
    ):
        return fit_alone(candidate, stage, fold)
    places = np.empty(len(stage.y), np.int32)
    places[fold.train] = np.arange(len(fold.train))
    validate_data(estimator, stage.X, stage.y, skip_check_array=True)
    shape = (len(fold.train), estimator.n_features_in_)
    estimator._adopt(fit, replace(machine, support=places[machine.support]), shape)
    return estimator
