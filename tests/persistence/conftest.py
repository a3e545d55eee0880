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
        assert found
        return {name: np.asarray(value) for name, value in found.items()}

    return respond
