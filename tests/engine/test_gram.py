"""Rows are coded once, and whole kernel matrices follow the kernels' definitions."""

import pickle

import numpy as np
import pytest
from optimality import fit_exactly, floats, kernel_values
from problems import ENCODINGS, KERNELS, MACHINES, blobs, suited_to, targets_for

from widemargin import SVC, GridSearchCV, KNeighborsClassifier
from widemargin._core import HostGram
from widemargin.engine.gram import Gram, kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import KERNELS as DEFINITIONS

WEIGHTED = [name for name in KERNELS if DEFINITIONS[name].takes_column_weights]


@pytest.mark.parametrize("name", DEFINITIONS)
def test_the_core_knows_each_kernel_by_the_same_quantity(name):
    assert Kernel(name).native().quantity.name == DEFINITIONS[name].quantity


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_kernel_matrices(instruction_set, encoding, name):
    X = suited_to(name, ENCODINGS[encoding](np.random.default_rng(0), (150, 21)))
    power = 1 if name in ("laplacian", "chi2") else 2
    gamma = 1 / (abs(floats(X)) ** power).sum(axis=1).mean()
    if name in WEIGHTED and encoding in ("floats", "sparse", "bytes"):
        gamma = gamma * np.linspace(0, 2, X.shape[1])
    kernel = Kernel.of(name, gamma, 0.5, 3, X.shape[1])
    expected = kernel_values(name, floats(X), floats(X), gamma, 0.5)
    size = np.abs(expected).max()
    np.testing.assert_allclose(kernel_matrix(kernel, X), expected, 0, 1e-13 * size)
    np.testing.assert_allclose(kernel_matrix(kernel, X, X[:7]), expected[:, :7], 0, 1e-13 * size)
    np.testing.assert_allclose(kernel_matrix(kernel, X, dtype=np.float32), expected, 0, 1e-5 * size)


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("kernel", WEIGHTED)
def test_a_weight_for_each_column(machine, kernel):
    X, classes = blobs(spread=2)
    X, model = suited_to(kernel, X), machine(kernel=kernel, gamma=[0, 0.01, 0.1, 0.3, 1, 0.2])
    fit_exactly(model, X, targets_for(model, X, classes))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": [1, 2]}, "each of the 6 columns"),
        ({"gamma": [1, 1, 1, 1, 1, -1]}, "at least 0"),
        ({"gamma": [1] * 6, "kernel": "poly"}, "poly kernel takes one gamma"),
        ({"kernel": "chi2"}, "Negative values"),
    ],
)
def test_settings_that_do_not_suit_the_rows(settings, message):
    with pytest.raises(ValueError, match=message):
        SVC(**settings).fit(*blobs())


def test_a_negative_query_for_the_chi_squared_kernel():
    X, y = blobs()
    with pytest.raises(ValueError, match="Negative values"):
        SVC(kernel="chi2").fit(abs(X), y).predict(X)


def test_a_search_over_kernels_and_column_weights():
    X, y = blobs(spread=2)
    grid = {"kernel": ["rbf", "laplacian"], "gamma": [0.1, [0.1] * 6, [1, 0, 0, 0, 0, 0]]}
    scores = GridSearchCV(SVC(tol=1e-6), grid).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(scores[:2], scores[2:4])
    assert (scores[4:] < scores[:2]).all()


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="laplacian"), KNeighborsClassifier()])
def test_a_second_prediction_codes_nothing(model):
    X, y = blobs(200, 30)
    start = HostGram.codings()
    first = model.fit(X, y).predict(X)
    before = HostGram.codings()
    np.testing.assert_array_equal(model.predict(X), first)
    assert HostGram.codings() == before > start
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), first)


def test_fits_share_a_gram_across_kernels():
    X, y = blobs(200, 30)
    gram, before = Gram(X), HostGram.codings()
    for kernel in ("rbf", "poly", "linear", "matern"):
        SVC(kernel=kernel)._fit(gram, y)
    assert HostGram.codings() == before + 1
