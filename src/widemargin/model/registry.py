"""The classes that a model file may hold, and their fitted state.

A file names a class only by a key of these tables, so it can never choose what is imported.
"""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.errors import InputError
from widemargin.model import vectorizers
from widemargin.state import State

# These have `_fitted_state()` and `_restore(state)`.
_OURS = {
    name: f"widemargin.{module}"
    for module, names in {
        "columns.encoder": "TableEncoder",
        "columns.kernel_encoder": "KernelEncoder",
        "columns.metric": "MetricLearner",
        "columns.selector": "FeatureSelector",
        "columns.text": "TextEncoder",
        "images": "Deskew EqualLength GradientFeatures VirtualSVC",
        "linear.classifier": "LinearSVC",
        "linear.regressor": "LinearSVR",
        "model.blend": "BlendClassifier BlendRegressor",
        "ridge.table": "TableClassifier TableRegressor",
        "model.pipeline": "TunedPipeline",
        "model.target": "TransformedTarget",
        "neighbors.classifier": "KNeighborsClassifier",
        "neighbors.regressor": "KNeighborsRegressor",
        "neighbors.unsupervised": "NearestNeighbors",
        "preprocessing": "RangeScaler",
        "ridge.classifier": "KernelRidgeClassifier",
        "ridge.regressor": "KernelRidge",
        "svm.classifier": "SVC NuSVC",
        "svm.novelty": "OneClassSVM",
        "svm.regressor": "SVR NuSVR",
    }.items()
    for name in names.split()
}

_BORROWED = {
    "MaxAbsScaler": "sklearn.preprocessing",
    "PCA": "sklearn.decomposition",
    "StandardScaler": "sklearn.preprocessing",
} | vectorizers.CLASSES

# The fitted attributes of each borrowed class with their shapes, for d features and k components.
_ATTRIBUTES: dict[str, dict[str, str | None]] = {
    "MaxAbsScaler": {"scale_": "d", "max_abs_": "d", "n_samples_seen_": None},
    "PCA": {
        "n_components_": "",
        "n_samples_": "",
        "components_": "kd",
        "mean_": "d",
        "explained_variance_": "k",
        "explained_variance_ratio_": "k",
        "singular_values_": "k",
        "noise_variance_": "",
    },
    "StandardScaler": {"mean_": "d", "var_": "d", "scale_": "d", "n_samples_seen_": None},
}

CLASS_NAMES = (*_OURS, *_BORROWED)


def class_named(name: str) -> Any:
    return getattr(import_module((_OURS | _BORROWED)[name]), name)


def name_of(estimator: BaseEstimator, where: str) -> str:
    """It must be exactly one of the classes: not a subclass, nor scikit-learn's own SVC."""
    name = type(estimator).__name__
    if name in CLASS_NAMES and type(estimator) is class_named(name):
        return name
    package = type(estimator).__module__.partition(".")[0]
    raise InputError(
        f"Cannot save {where}, which is {package}'s {name}. A model file holds widemargin's "
        f"estimators, alone or in a Pipeline, from among {', '.join(CLASS_NAMES)}."
        + " For a search, save its best_estimator_."
        * hasattr(estimator, "best_estimator_")
    )


def fitted_state(estimator: BaseEstimator) -> Any:
    name = type(estimator).__name__
    if name in _OURS:
        return estimator._fitted_state()
    if name in vectorizers.CLASSES:
        return vectorizers.fitted_state(estimator)
    attributes = ("n_features_in_", "feature_names_in_", *_ATTRIBUTES[name])
    return {key: getattr(estimator, key) for key in attributes if hasattr(estimator, key)}


def restore(estimator: BaseEstimator, state: State) -> None:
    """Make an estimator fitted. Raises ValueError if the state's sizes disagree."""
    name = type(estimator).__name__
    if name in _OURS:
        estimator._restore(state)
        return
    if name in vectorizers.CLASSES:
        vectorizers.restore(estimator, state)
        return
    sizes = {"d": state["n_features_in_"], "k": state.get("n_components_")}
    for key, axes in _ATTRIBUTES[name].items():
        value = state[key]
        if not (value is None and _may_be_none(estimator, key)):
            sound = np.asarray(value).dtype.kind in "iuf" and not np.isinf(value).any()
            if not sound or (axes is not None and np.shape(value) != tuple(map(sizes.get, axes))):
                raise ValueError(f"{name}.{key} has the wrong shape or type")
        setattr(estimator, key, value)
    estimator.n_features_in_ = sizes["d"]
    if "feature_names_in_" in state:
        if np.shape(state["feature_names_in_"]) != (sizes["d"],):
            raise ValueError(f"{name} has the wrong number of feature names")
        estimator.feature_names_in_ = state["feature_names_in_"]


def _may_be_none(estimator: BaseEstimator, key: str) -> bool:
    """StandardScaler leaves out the statistics that its options do not use."""
    if getattr(estimator, "with_std", True):
        return False
    return key in ("var_", "scale_") or (key == "mean_" and not estimator.with_mean)
