"""Inputs on which other SVM tools have hung, crashed or answered wrongly."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from optimality import assert_exact, fit_exactly
from problems import MACHINES, blobs, outputs, targets_for
from scipy import sparse
from sklearn import model_selection
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import minmax_scale

from widemargin import SVC, GridSearchCV, NuSVC


def column(*values):
    return np.array(values, float)[:, None]


def warns_of_scaling(model, X, y):
    """Fit, and say whether the solver gave up. If so, it must have given advice."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    for warning in caught:
        assert warning.category is ConvergenceWarning
        assert "scaling the features, or a smaller C" in str(warning.message)
    assert model.fit_status_ == len(caught)
    return bool(caught)


def test_a_huge_cost_on_inseparable_rows():
    X, y, model = column(0, 1, 2, 3), [0, 1, 0, 1], SVC(kernel="linear", C=1e10)
    if not warns_of_scaling(model, X, y):
        assert_exact(model, X, y)


def test_a_polynomial_of_a_huge_constant_column():
    X, y, model = [[1, 99999], [2, 99999]], [0, 1], SVC(kernel="poly", degree=2, gamma="auto")
    if not warns_of_scaling(model, X, y):
        assert model.predict(X).tolist() == y


def test_a_polynomial_beyond_float32():
    X, y = np.array([[255, 0], [0, 255], [255, 255], [1, 1]]), [0, 0, 1, 1]
    model = fit_exactly(SVC(kernel="poly", degree=9, gamma=1), X, y)
    assert model.predict(X).tolist() == y


def test_a_polynomial_beyond_float64_names_the_overflow():
    X, y = [[255, 0], [0, 255], [255, 255], [1, 1]], [0, 0, 1, 1]
    with pytest.raises(ValueError, match="poly kernel overflows"):
        SVC(kernel="poly", degree=90, gamma=1).fit(X, y)
    with pytest.raises(ValueError, match="poly kernel overflows"):
        SVC(kernel="poly", degree=9).fit(X, y).predict([[1e200, 1e200]])


@pytest.mark.parametrize(("gamma", "coef0"), [(1, 1), (10, -3), (0.1, 2)])
def test_an_indefinite_sigmoid(gamma, coef0):
    X, y = blobs()
    assert np.linalg.eigvalsh(np.tanh(gamma * X @ X.T + coef0))[0] < -0.01
    fit_exactly(SVC(kernel="sigmoid", gamma=gamma, coef0=coef0, C=10), X, y)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("distinct", [1, 20])
def test_equal_rows_with_opposite_labels(kernel, distinct):
    X = np.resize(blobs(distinct)[0], (40, 6))
    model = fit_exactly(SVC(kernel=kernel, C=100), X, np.arange(40) // 20)
    assert len(model.support_) == 40


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_infinite_cost_on_separable_rows(kernel):
    X, y = blobs(spread=0.3)
    assert fit_exactly(SVC(kernel=kernel, C=np.inf), X, y).score(X, y) == 1


def test_an_infinite_cost_on_inseparable_rows_is_never_silent():
    with warnings.catch_warnings(action="error"), pytest.raises((ValueError, ConvergenceWarning)):
        SVC(kernel="linear", C=np.inf, max_iter=10**5).fit(column(0, 1, 2, 3), [0, 1, 0, 1])


@pytest.mark.parametrize("machine", MACHINES)
def test_an_offset_changes_no_rbf_model(machine):
    X, classes = blobs()
    y = targets_for(machine(), X, classes)
    centred = machine(gamma=0.2, tol=1e-6).fit(X, y)
    offset = fit_exactly(machine(gamma=0.2, tol=1e-6), X + 1e6, y)
    np.testing.assert_array_equal(offset.support_, centred.support_)
    np.testing.assert_allclose(outputs(offset, X + 1e6), outputs(centred, X), atol=1e-4)


@pytest.mark.parametrize("machine", MACHINES)
def test_the_step_limit_warns(machine):
    X, classes = blobs()
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model = machine(max_iter=3).fit(X, targets_for(machine(), X, classes))
    assert model.fit_status_ == 1
    assert np.max(model.n_iter_) == 3
    assert model.kkt_gap_.max() > model.tol


def test_a_class_with_no_weight():
    X, y = column(0, 1, 10, 11, 20, 21), [0, 0, 1, 1, 2, 2]
    model = SVC(kernel="linear").fit(X, y, sample_weight=[0, 0, 1, 1, 1, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1, 2, 2]
    assert model.decision_function(X).argmax(axis=1).tolist() == [1, 1, 1, 1, 2, 2]


def test_support_counts_the_rows_with_no_weight():
    model = SVC(kernel="linear", C=10).fit(column(0, 1, 2, 3), [0, 0, 1, 1], [0, 1, 1, 1])
    assert model.support_.tolist() == [1, 2]


@pytest.mark.parametrize("machine", MACHINES)
def test_a_weight_acts_as_repeated_rows(machine):
    X, classes = blobs(90)
    counts = np.random.default_rng(0).integers(0, 4, 90)
    rows, y = np.arange(90).repeat(counts), targets_for(machine(), X, classes)
    weighted = machine(gamma=0.2, tol=1e-8).fit(X, y, sample_weight=counts)
    repeated = machine(gamma=0.2, tol=1e-8).fit(X[rows], None if y is None else y[rows])
    np.testing.assert_allclose(outputs(weighted, X), outputs(repeated, X), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "y", "weights", "message"),
    [
        (SVC(), [0, 0, 0, 0], None, "got 1 class"),
        (SVC(), [0.2, 0.7, 0.2, 0.7], None, "continuous"),
        (SVC(), [0, 0, 1, 1], [0, 0, 0, 0], "weights"),
        (SVC(), [0, 0, 1, 1], [1, 1, 0, 0], "same class"),
        (SVC(C=0), [0, 0, 1, 1], None, "'C' parameter"),
        (SVC(n_jobs=0), [0, 0, 1, 1], None, "n_jobs"),
        (SVC(kernel="precomputed"), [0, 0, 1, 1], None, "square"),
        (NuSVC(nu=0.9), [0, 0, 0, 1], None, "at most 0.5"),
    ],
)
def test_bad_input_is_named(model, y, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(column(0, 1, 2, 3), y, weights)


@pytest.mark.parametrize("kernel", ["poly", "sigmoid", "linear"])
@pytest.mark.parametrize("store", [np.asarray, np.sign])
def test_a_huge_value_in_a_column_that_was_zero(kernel, store):
    X = store(np.c_[np.random.default_rng(0).normal(size=(200, 40)), np.zeros(200)])
    y, queries = X[:, 0] + X[:, 1] > 0, X + 999_999_999 * (np.arange(41) == 40)
    model = SVC(kernel=kernel, gamma=0.03).fit(X, y)
    np.testing.assert_array_equal(model.predict(queries), model.predict(X))
    np.testing.assert_allclose(model.decision_function(queries), model.decision_function(X))

    split = [(np.arange(200), np.arange(200, 400))]
    search = GridSearchCV(model, {"kernel": ["rbf", kernel]}, cv=split, refit=False)
    scores = search.fit(np.vstack([X, queries]), np.tile(y, 2)).cv_results_["mean_test_score"]
    assert scores[1] == model.score(X, y)


def test_timestamps_beside_flags():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((400, 201)) < 0.3)
    y = X[:, :20].sum(axis=1) > 6
    X[:, -1] = np.where(rng.random(400) < 0.3, 1.7e9 + rng.integers(5, size=400), 0)
    fit_exactly(SVC(gamma=0.01, C=10), X, y)


def test_balanced_weights_give_a_search_the_intercepts_of_separate_fits():
    X, y = load_wine(return_X_y=True)
    grid = {"C": [0.01, 0.1, 1], "gamma": [0.001, 0.01, 0.1]}
    shared, separate = (
        search(SVC(class_weight="balanced", tol=1e-9), grid).fit(minmax_scale(X), y)
        for search in (GridSearchCV, model_selection.GridSearchCV)
    )
    np.testing.assert_allclose(
        *(each.cv_results_["mean_test_score"] for each in (shared, separate))
    )


def test_repeated_entries_in_a_sparse_row_are_summed():
    words = (np.random.default_rng(0).zipf(1.5, 3000) % 50).astype(np.int32)
    raw = sparse.csr_matrix((np.ones(3000), words, np.arange(101) * 30), (100, 50))
    summed, y = sparse.csr_matrix(raw.toarray()), np.arange(100) % 2
    np.testing.assert_array_equal(*(SVC().fit(X, y).decision_function(X) for X in (raw, summed)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_many_classes_stay_within_the_cache():
    code = """
import numpy as np, resource, widemargin
X, model = np.random.default_rng(0).normal(size=(800, 16)), widemargin.SVC(cache_size=5, n_jobs=1)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.fit(X, np.arange(800) % 200)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10)
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 25


@pytest.mark.filterwarnings("error")
def test_a_variance_that_overflows_is_named():
    with pytest.raises(ValueError, match="variance of these rows overflows"):
        SVC().fit(column(0, 1, 2, np.finfo(float).max), [0, 0, 1, 1])
