import numpy as np
import pytest


@pytest.fixture(scope="session")
def responses():
    """What each of a model's methods gives for some rows."""

    def respond(model, X):
        methods = ["predict", "decision_function", "predict_proba", "transform"]
        found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
        if hasattr(model, "kneighbors"):
            found["distances"], found["neighbors"] = model.kneighbors(X)
        if getattr(model, "conformal_", None):
            method = "predict_set" if hasattr(model, "classes_") else "predict_interval"
            found[method] = getattr(model, method)(X, 0.7)
        assert found
        return {name: np.asarray(value) for name, value in found.items()}

    return respond
