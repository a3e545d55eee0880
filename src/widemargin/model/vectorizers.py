"""The fitted state of scikit-learn's text vectorisers. A union has none but that of its parts."""

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.state import State, checked


def takes_documents(step: BaseEstimator) -> bool:
    """Whether its input is a list of texts, and no table."""
    parts = [part for _, part in getattr(step, "transformer_list", getattr(step, "steps", ()))]
    return takes_documents(parts[0]) if parts else hasattr(step, "build_analyzer")


def fitted_state(estimator: BaseEstimator) -> State:
    state = {"idf": getattr(estimator, "idf_", None)}
    if hasattr(estimator, "vocabulary_"):
        return state | {"terms": estimator.get_feature_names_out().tolist()}
    return state | {"n_features": getattr(estimator, "n_features_in_", None)}


def restore(estimator: BaseEstimator, state: State) -> None:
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
