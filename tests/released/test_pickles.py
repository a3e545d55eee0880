"""SVM, ridge, linear and neighbour estimators that a release pickled still load, answer and fit."""

import pickle
import zipfile

import numpy as np
import pytest
from released import observe
from sklearn.base import clone

# Other models are stored by `save_model`, and their pickles name private classes.
PROMISED = ("sv", "nu-", "one-class", "ridge", "linear", "neighbors", "knn")
RECORDS = {
    f"{release.name}-{member.name}": member.read_bytes()
    for release in observe.RELEASES
    for member in zipfile.Path(release / "pickles.zip").iterdir()
    if member.name.startswith(PROMISED)
}

# Steps that scikit-learn pickled say so, under any later release of it.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=RECORDS)
def record(request):
    return pickle.loads(RECORDS[request.param])


def assert_agree(found, expected):
    assert expected.keys() <= found.keys()
    for name, values in expected.items():
        if values and isinstance(values[0], float):
            # Kernels and image features are float32.
            np.testing.assert_allclose(found[name], values, 1e-4, 1e-4, err_msg=name)
        elif values is not None:
            assert found[name] == values, name


@pytest.mark.parametrize("state", ["fresh", "used"])
def test_it_gives_its_recorded_results(record, state):
    model, queries = pickle.loads(record[state]), record["data"][2]
    assert record["responses"]
    assert_agree(observe.responses(model, queries), record["responses"])
    assert_agree(observe.fitted_attributes(model), record["attributes"])
    again = pickle.loads(pickle.dumps(model))
    assert_agree(observe.responses(again, queries), record["responses"])


def test_it_fits_again_as_a_new_estimator_would(record):
    """A parameter that was added since must take its default."""
    model, (X, y, queries) = pickle.loads(record["used"]), record["data"]
    new = clone(model)
    assert repr(new) == repr(model)
    refitted, expected = (observe.responses(each.fit(X, y), queries) for each in (model, new))
    assert refitted.keys() == expected.keys() >= record["responses"].keys()
    if "predict[0]" in expected:
        assert_agree(refitted, {"predict[0]": expected["predict[0]"]})


@pytest.mark.parametrize(
    "name", [name for name in RECORDS if name.endswith(("-ridge", "ridge-outputs"))]
)
def test_a_ridge_model_gains_a_standard_deviation(name):
    record = pickle.loads(RECORDS[name])
    model, (X, y, queries) = pickle.loads(record["used"]), record["data"]
    expected = clone(model).fit(X, y).predict(queries, return_std=True)
    np.testing.assert_allclose(model.predict(queries, return_std=True), expected, atol=1e-9)
