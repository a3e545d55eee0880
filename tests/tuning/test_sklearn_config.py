"""scikit-learn's global settings change no result of `tune`."""

import pytest
from problems import blobs
from sklearn import config_context

from widemargin import tune


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_transformers_that_give_frames(container):
    X, y = blobs(60, spread=2)

    def run():
        result = tune(X, y, kernel="rbf", C=[1, 4], scale="standard", pca=2, folds=2)
        return result.cv_score, result.model.predict(X).tolist()

    with config_context(transform_output=container):
        found = run()
    assert found == run()
