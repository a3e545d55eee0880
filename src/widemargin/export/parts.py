"""A fitted estimator or pipeline, taken apart into plain data."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.engine.parts import Parts, Projection, Ranges, UnexportableError
from widemargin.images import VirtualSVC
from widemargin.preprocessing import RangeScaler
from widemargin.svm.base import SupportVectorMachine


def take_apart(model: Any) -> Parts:
    *steps, svm = _flattened(model)
    if not isinstance(svm, SupportVectorMachine):
        raise UnexportableError(
            f"it holds a {type(svm).__name__}, and only SVMs can be exported. "
            "Train or tune with --kernel."
        )
    classes = getattr(svm, "classes_", np.empty(0, np.int64))
    if getattr(svm, "break_ties", False) and len(classes) > 2:
        raise UnexportableError(
            "it has break_ties=True, but an exported model gives a tied vote to the first class. "
            "Set break_ties=False and save it again."
        )
    return Parts(
        [_plain(step) for step in steps],
        svm._formulation,
        svm._fitted_machine(),
        classes,
        getattr(svm, "_sigmoids", None),
    )


def _flattened(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in _flattened(step)]
    if isinstance(model, VirtualSVC):
        if model.one_vs_rest:
            raise UnexportableError(
                "it is one-vs-rest, and exports vote one-vs-one. Fit it with one_vs_rest=False."
            )
        return _flattened(model.estimator_)
    return [] if model in (None, "passthrough") else [model]


def _plain(step: Any) -> Ranges | Projection:
    """Every scaler is stated by the values that it takes to two limits."""
    if isinstance(step, RangeScaler):
        columns = np.flatnonzero(step.data_min_ < step.data_max_)
        lower, upper = map(float, step.feature_range)
        ends = step.data_min_[columns], step.data_max_[columns]
        return Ranges(lower, upper, columns, *ends, clips=step.clip)
    if isinstance(step, StandardScaler | MaxAbsScaler) and not getattr(step, "clip", False):
        zeros = np.zeros(step.n_features_in_)
        centre = zeros + (step.mean_ if getattr(step, "with_mean", False) else 0)
        unit = zeros + (1 if step.scale_ is None else step.scale_)
        return Ranges(-1, 1, np.arange(len(zeros)), centre - unit, centre + unit)
    if isinstance(step, PCA):
        deviations = np.sqrt(step.explained_variance_) if step.whiten else np.ones(1)
        axes = step.components_.T / deviations.clip(min=np.finfo(deviations.dtype).eps)
        return Projection(step.mean_.astype(np.float64), axes.astype(np.float64))
    raise UnexportableError(
        f"neither format can hold its step {step!r}. Train without that step, or apply it "
        "yourself and export a model that is fitted to its output."
    )
