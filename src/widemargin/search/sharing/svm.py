"""Support vector machines. Folds and kernels share one Gram, and each C starts from the last."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import validate_data

from widemargin.engine.memory import room
from widemargin.engine.rows import Floats, variance
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, train
from widemargin.engine.watch import portion
from widemargin.search.sharing.base import Fitted, Fold, Limits, Result, Stage, fit_alone
from widemargin.svm.base import checked_weights

# The fits of one call into the engine are all held until it ends.
_BATCH_BYTES = 2**29


def sharing_key(estimator: BaseEstimator) -> Hashable | None:
    return None if estimator._is_table else is_classifier(estimator)


def fit_together(
    stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
) -> Iterator[Result]:
    labeller = copy(estimators[0])
    data = labeller._training_set(stage.features.gram, stage.y)
    classes = getattr(labeller, "classes_", None)
    plans: list[_Plan] = []
    for fold in stage.folds:
        yield from _plan_fold(stage, data, fold, estimators, plans)

    done = 0
    for batch in _batches(plans, data):
        paths = [plan.path(votes=data.n_classes > 1) for plan in batch]
        with portion(done / len(plans), len(batch) / len(plans)):
            fitted = train(data, paths, limits.n_jobs, limits.cache_size)
        done += len(batch)
        for plan, path, fits in zip(batch, paths, fitted, strict=True):
            for cost, fit in zip(path.costs, fits, strict=True):
                for position in plan.positions[cost]:
                    result = _read(fit, estimators[position], classes, stage, plan.fold)
                    yield position, plan.fold, result


@dataclass(eq=False)
class _Plan:
    """The estimators that differ only in C, on one fold."""

    fold: Fold
    settings: Settings
    weights: Floats
    positions: dict[float, list[int]] = field(default_factory=dict)
    """By C."""

    def path(self, votes: bool) -> Path:
        costs = sorted(self.positions)
        return Path(self.settings, costs, self.weights, self.fold.scored, votes, certifies=False)


def _plan_fold(
    stage: Stage,
    data: TrainingSet,
    fold: Fold,
    estimators: Sequence[BaseEstimator],
    plans: list[_Plan],
) -> Iterator[Result]:
    """Add the fold's plans to `plans`, and yield the estimators that cannot be fitted."""
    spread = cache(lambda: variance(data.X[fold.train]))
    weights: dict[Any, Floats] = {}
    by_key: dict[Any, _Plan] = {}
    for position, estimator in enumerate(estimators):
        weighting = repr([getattr(estimator, name, None) for name in ("class_weight", "nu")])
        try:
            if weighting not in weights:
                # A row that a split repeats has the sum of its weights.
                own = _weigh(copy(estimator), stage, fold)
                weights[weighting] = np.bincount(fold.train, own, len(stage.y)).astype(float)
        except ValueError as error:
            yield position, fold, error
            continue
        settings = estimator._settings(data.X.shape[1], spread)
        plan = by_key.setdefault((settings, weighting), _Plan(fold, settings, weights[weighting]))
        plan.positions.setdefault(estimator._cost, []).append(position)
    plans += by_key.values()


def _weigh(estimator: BaseEstimator, stage: Stage, fold: Fold) -> Floats:
    """Teach an estimator the fold's classes, and return the weights of its training rows."""
    labels = stage.y[fold.train]
    weights: Floats = estimator._row_weights(
        estimator._training_set(None, labels), checked_weights(stage.weights(fold.train), labels)
    )
    return weights


def _batches(plans: Sequence[_Plan], data: TrainingSet) -> Iterator[list[_Plan]]:
    batch: list[_Plan] = []
    size, most = 0, min(_BATCH_BYTES, room() / 4)
    for plan in plans:
        batch.append(plan)
        size += data.result_bytes(plan.path(votes=False))
        if size > most or plan is plans[-1]:
            yield batch
            batch, size = [], 0


def _read(
    fit: Fit, estimator: BaseEstimator, classes: Any, stage: Stage, fold: Fold
) -> Fitted | Exception:
    """`classes` are those of the whole stage, or None in regression."""
    try:
        fit.check()
    except ValueError as error:
        return error
    build = partial(_build, estimator, stage, fold, fit)
    if classes is None:
        return Fitted(
            stage,
            fold,
            build,
            fit.seconds,
            {"predict": fit.pairwise_decisions()[:, 0]},
            converged=fit.converged,
        )
    winners, margins = fit.votes()
    # The engine's vote gives a tie to the first class.
    responses = {} if estimator.break_ties else {"predict": classes[winners]}
    if len(classes) == 2:
        responses["decision_function"] = np.where(winners == 1, margins, -margins)
    return Fitted(
        stage, fold, build, fit.seconds, responses, margins, fit.pairwise_decisions, fit.converged
    )


def _build(candidate: BaseEstimator, stage: Stage, fold: Fold, fit: Fit) -> BaseEstimator:
    """The estimator that a separate fit to the fold would give."""
    estimator = copy(candidate)
    _weigh(estimator, stage, fold)
    machine = fit.machine()
    if is_classifier(estimator) and (
        estimator._wants_probabilities or len(estimator.classes_) < len(machine.n_support)
    ):
        return fit_alone(candidate, stage, fold)
    places = np.empty(len(stage.y), np.int32)
    places[fold.train] = np.arange(len(fold.train))
    validate_data(estimator, stage.features.X, stage.y, skip_check_array=True)
    shape = (len(fold.train), estimator.n_features_in_)
    estimator._adopt(fit, replace(machine, support=places[machine.support]), shape)
    return estimator
