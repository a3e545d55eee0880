"""Many SVMs on one stage: one store of dot products, and one path for all values of C."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import validate_data

from widemargin.engine.memory import room
from widemargin.engine.rows import variance
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, train
from widemargin.engine.watch import portion
from widemargin.search.stages import Fold, Stage
from widemargin.search.trained import Result, Trained, fit_plainly
from widemargin.svm.base import Floats, checked_weights
from widemargin.svm.classifier import SVC, NuSVC
from widemargin.svm.regressor import SVR, NuSVR

# The fits of one call into the engine are all held until it ends.
_BATCH_BYTES = 2**29


def can_share(estimator: Any) -> bool:
    return type(estimator) in (SVC, NuSVC, SVR, NuSVR) and not estimator._is_table


@dataclass(eq=False)
class _Plan:
    """The estimators that differ only in C, on one fold."""

    fold: Fold
    settings: Settings
    weights: Floats
    positions: dict[float, list[int]] = field(default_factory=dict)
    """By C."""

    def path(self, votes: bool) -> Path:
        return Path(self.settings, sorted(self.positions), self.weights, self.fold.scored, votes)


def fit_machines(
    stage: Stage, estimators: Sequence[Any], n_jobs: int | None, cache_size: float | str
) -> Iterator[Result]:
    """The estimators are all classifiers, or all regressors."""
    labeller = copy(estimators[0])
    data = labeller._training_set(stage.rows(), stage.y)
    classes = getattr(labeller, "classes_", None)
    plans: list[_Plan] = []
    for fold in stage.folds:
        yield from _plan_fold(stage, data, fold, estimators, plans)

    done = 0
    for batch in _batches(plans, data):
        paths = [plan.path(votes=data.n_classes > 1) for plan in batch]
        with portion(done / len(plans), len(batch) / len(plans)):
            fitted = train(data, paths, n_jobs, cache_size)
        done += len(batch)
        for plan, path, fits in zip(batch, paths, fitted, strict=True):
            for cost, fit in zip(path.costs, fits, strict=True):
                for position in plan.positions[cost]:
                    result = _read(fit, estimators[position], classes, stage, plan.fold)
                    yield position, plan.fold, result


def _plan_fold(
    stage: Stage, data: TrainingSet, fold: Fold, estimators: Sequence[Any], plans: list[_Plan]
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


def _weigh(estimator: Any, stage: Stage, fold: Fold) -> Floats:
    """Teach an estimator the fold's classes, and return the weights of its training rows."""
    labels = stage.y[fold.train]
    given = None if stage.sample_weight is None else stage.sample_weight[fold.train]
    weights: Floats = estimator._row_weights(
        estimator._training_set(None, labels), checked_weights(given, labels)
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


def _read(fit: Fit, estimator: Any, classes: Any, stage: Stage, fold: Fold) -> Trained | Exception:
    """`classes` are those of the whole stage, or None in regression."""
    try:
        fit.check()
    except ValueError as error:
        return error
    build = partial(_build, estimator, stage, fold, fit)
    if classes is None:
        return Trained({"predict": fit.duels()[:, 0]}, None, build, fit.seconds, fit.converged)
    winners, margins = fit.verdicts()
    # The engine's vote gives a tie to the first class.
    responses = {} if estimator.break_ties else {"predict": classes[winners]}
    if len(classes) == 2:
        responses["decision_function"] = np.where(winners == 1, margins, -margins)
    return Trained(responses, margins, build, fit.seconds, fit.converged)


def _build(candidate: Any, stage: Stage, fold: Fold, fit: Fit) -> Any:
    """The estimator that a separate fit to the fold would give."""
    estimator = copy(candidate)
    _weigh(estimator, stage, fold)
    machine = fit.machine()
    if is_classifier(estimator) and (
        estimator._wants_probabilities or len(estimator.classes_) < len(machine.n_support)
    ):
        return fit_plainly(candidate, stage, fold)
    places = np.empty(len(stage.y), np.int32)
    places[fold.train] = np.arange(len(fold.train))
    validate_data(estimator, stage.X, stage.y, skip_check_array=True)
    shape = (len(fold.train), estimator.n_features_in_)
    estimator._adopt(fit, replace(machine, support=places[machine.support]), shape)
    return estimator
