"""The classes that a model file may hold, and their fitted state.

A file names a class only by a key of one table, so it can never choose what is imported.
"""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.errors import InputError
from widemargin.state import State, checked, restore_input

_MODULES = {
    name: module
    for module, names in {
        # Ours have `_fitted_state()` and `_restore(state)`.
        "widemargin": """SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR KernelRidge
            KernelRidgeClassifier KNeighborsClassifier KNeighborsRegressor NearestNeighbors
            TableEncoder KernelEncoder TextEncoder MetricLearner FeatureSelector RangeScaler""",
        "widemargin.images": "Deskew EqualLength GradientFeatures VirtualSVC",
        "widemargin.model.blend": "BlendClassifier BlendRegressor",
        "widemargin.model.pipeline": "TunedPipeline",
        "widemargin.model.several": "Targets TargetsPipeline",
        "widemargin.model.target": "TransformedTarget",
        "widemargin.ridge.table": "TableClassifier TableRegressor",
        "sklearn.decomposition": "PCA",
        "sklearn.feature_extraction.text": "CountVectorizer TfidfTransformer TfidfVectorizer",
        "sklearn.pipeline": "FeatureUnion",
        "sklearn.preprocessing": "MaxAbsScaler StandardScaler",
    }.items()
    for name in names.split()
}
CLASS_NAMES = tuple(_MODULES)

# The fitted attributes of scikit-learn's steps, with their shapes for d features and k components.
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


def class_named(name: str) -> Any:
    return getattr(import_module(_MODULES[name]), name)


def name_of(estimator: BaseEstimator, where: str) -> str:
    """It must be exactly one of the classes: not a subclass, nor scikit-learn's own SVC."""
    name = type(estimator).__name__
    if name in CLASS_NAMES and type(estimator) is class_named(name):
        return name
    if hasattr(estimator, "best_estimator_"):
        raise InputError(f"Cannot save {where}, which is a {name}: save its best_estimator_.")
    package = type(estimator).__module__.partition(".")[0]
    theirs = ", ".join(each for each in CLASS_NAMES if _MODULES[each].startswith("sklearn"))
    raise InputError(
        f"Cannot save {where}, which is {package}'s {name}. A model file holds widemargin's "
        f"estimators, and of scikit-learn's only Pipeline, {theirs}. Use those, or pickle."
    )


def fitted_state(estimator: BaseEstimator) -> Any:
    if hasattr(estimator, "_fitted_state"):
        return estimator._fitted_state()
    if own := _ATTRIBUTES.get(type(estimator).__name__):
        attributes = ("n_features_in_", "feature_names_in_", *own)
        return {key: getattr(estimator, key) for key in attributes if hasattr(estimator, key)}
    # The rest are text vectorisers. A union has no state but that of its parts.
    state = {"idf": getattr(estimator, "idf_", None)}
    if hasattr(estimator, "vocabulary_"):
        return state | {"terms": estimator.get_feature_names_out().tolist()}
    return state | {"n_features": getattr(estimator, "n_features_in_", None)}


def restore(estimator: BaseEstimator, state: State) -> None:
    """Make an estimator fitted. Raises ValueError if the state's sizes disagree."""
    if hasattr(estimator, "_restore"):
        estimator._restore(state)
    elif own := _ATTRIBUTES.get(type(estimator).__name__):
        width, names = state["n_features_in_"], state.get("feature_names_in_")
        restore_input(estimator, {"n_features": width, "feature_names": names})
        sizes = {"d": width, "k": state.get("n_components_")}
        for key, axes in own.items():
            setattr(estimator, key, value := state[key])
            if value is None and _is_unused(estimator, key):
                continue
            sound = np.asarray(value).dtype.kind in "iuf" and not np.isinf(value).any()
            if not sound or (axes is not None and np.shape(value) != tuple(map(sizes.get, axes))):
                raise ValueError(f"{type(estimator).__name__}.{key} has the wrong shape or type")
    else:
        _restore_vectorizer(estimator, state)


def _restore_vectorizer(estimator: BaseEstimator, state: State) -> None:
    if hasattr(estimator, "build_analyzer"):
        if estimator.input != "content":
            raise ValueError("its vectoriser would open files")
        # A fit under a fixed vocabulary learns nothing but the weights, which are replaced.
        given, width = estimator.vocabulary, len(state["terms"])
        estimator.set_params(vocabulary=[*map(str, state["terms"])]).fit([""])
        estimator.vocabulary, estimator.fixed_vocabulary_ = given, given is not None
    elif hasattr(estimator, "use_idf"):
        width = estimator.n_features_in_ = int(state["n_features"])
    if getattr(estimator, "use_idf", False):
        estimator.idf_ = np.array(checked(state, "idf", (width,)))


def _is_unused(estimator: BaseEstimator, key: str) -> bool:
    """StandardScaler leaves out the statistics that its options do not use."""
    if getattr(estimator, "with_std", True):
        return False
    return key in ("var_", "scale_") or (key == "mean_" and not estimator.with_mean)
