"""Kernel ridge against scikit-learn's, and against the linear system in NumPy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from optimality import kernel_values
from problems import KERNELS, blobs, suited_to
from scipy import sparse
from sklearn import kernel_ridge, linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import KernelRidge, KernelRidgeClassifier, load_model, save_model
from widemargin.ridge import iterative, solver


def problem(height=120, n_targets=3):
    rng = np.random.default_rng(0)
    X = rng.random((height + 30, 5))
    y = 3 + np.sin(X @ rng.normal(size=(5, n_targets))) + rng.normal(0, 0.1, (len(X), n_targets))
    weights = rng.uniform(0.2, 3, height) * (rng.random(height) > 0.1)
    return X[:height], y[:height], weights, X[height:]


def by_numpy(kernel, gamma, alpha, X, y, weights, queries):
    """With an intercept, as one bordered system."""
    X, y, weights = (each[weights > 0] for each in (X, y, weights))
    system = np.ones((len(X) + 1, len(X) + 1))
    system[:-1, :-1] = kernel_values(kernel, X, X, gamma, 1) + np.diag(alpha / weights)
    system[-1, -1] = 0
    solved = np.linalg.solve(system, np.vstack([y, np.zeros(y.shape[1])]))
    return kernel_values(kernel, queries, X, gamma, 1) @ solved[:-1] + solved[-1]


@pytest.mark.parametrize(
    "settings",
    [{"kernel": name} for name in ("linear", "rbf", "laplacian", "poly", "polynomial", "cosine")]
    + [
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "poly", "degree": 1.5},
        {"kernel": "rbf", "alpha": [3, 0.01, 3]},
        {"kernel": lambda x, z, power: (x @ z) ** power, "kernel_params": {"power": 2}},
    ],
)
def test_it_is_scikit_learns(settings):
    X, y, weights, queries = problem(60)
    ours, theirs = (
        kind(**settings).fit(X, y, weights) for kind in (KernelRidge, kernel_ridge.KernelRidge)
    )
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-9)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-9)


def test_a_precomputed_kernel_and_sparse_rows():
    X, y, weights, queries = problem()
    expected = KernelRidge(kernel="matern", gamma=1).fit(X, y[:, 0], weights).predict(queries)
    given = KernelRidge(kernel="precomputed").fit(kernel_values("matern", X, X), y[:, 0], weights)
    np.testing.assert_allclose(given.predict(kernel_values("matern", queries, X)), expected)
    stored = KernelRidge(kernel="matern", gamma=1).fit(sparse.csr_array(X), y[:, 0], weights)
    np.testing.assert_allclose(stored.predict(queries), expected)


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name != "sigmoid"])
@pytest.mark.parametrize("method", ["float64", "float32", "iterative", "iterative without room"])
def test_every_method_solves_the_same_system(monkeypatch, kernel, method):
    X, y, weights, queries = problem(100 if method == "float64" else 700)
    if method.startswith("iterative"):
        monkeypatch.setattr(solver, "MOST_FACTORISED_ROWS", 0)
        monkeypatch.setattr(iterative, "_BLOCK_ROWS", 256)
        monkeypatch.setattr(iterative, "_MOST_LANDMARKS", 100)
    gamma = np.linspace(0, 2, 5) if kernel in ("laplacian", "matern") else 0.7
    model = KernelRidge(0.1, kernel=kernel, gamma=gamma, fit_intercept=True, tol=1e-9)
    model.set_params(cache_size=0.1 if method.endswith("room") else "auto").fit(X, y, weights)
    expected = by_numpy(kernel, gamma, 0.1, X, y, weights, queries)
    np.testing.assert_allclose(model.predict(queries), expected, atol=1e-6)
    assert model.residual_ <= 1e-9


def test_a_residual_that_cannot_be_reached_is_reported(monkeypatch):
    monkeypatch.setattr(solver, "MOST_FACTORISED_ROWS", 0)
    X, y, _, _ = problem()
    with pytest.warns(ConvergenceWarning, match="residual"):
        model = KernelRidge(kernel="rbf", tol=1e-30).fit(X, y)
    system = kernel_values("rbf", X, X, 0.2) + np.eye(len(X))
    assert np.abs(system @ model.dual_coef_ - y).max() < 1e-10


def test_an_indefinite_kernel_gets_least_squares():
    X, y, _, queries = problem()
    settings = {"kernel": "sigmoid", "gamma": 3, "coef0": -4, "alpha": 1e-3}
    with pytest.warns(UserWarning, match="least-squares"):
        ours, theirs = (k(**settings).fit(X, y) for k in (KernelRidge, kernel_ridge.KernelRidge))
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*least-squares")
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("height", [7, 60])
def test_without_a_penalty_it_is_weighted_least_squares(fit_intercept, height):
    X, y, weights, queries = problem(height)
    weights += 0.1
    ours = KernelRidge(0, fit_intercept=fit_intercept, leave_one_out=True).fit(X, y, weights)
    theirs = linear_model.LinearRegression(fit_intercept=fit_intercept)
    np.testing.assert_allclose(ours.predict(queries), theirs.fit(X, y, weights).predict(queries))
    without_first = theirs.fit(X[1:], y[1:], weights[1:]).predict(X[:1])
    np.testing.assert_allclose(ours.leave_one_out_[:1], without_first)


@pytest.mark.filterwarnings("ignore:.*least-squares")
def test_without_a_penalty_a_repeated_row_gets_its_weighted_mean():
    X, y, _, _ = problem(20, 1)
    model = KernelRidge(0, kernel="laplacian").fit([*X, X[0]], [*y, y[0] + 4], [1] * 20 + [3])
    values, stds = model.predict(X, return_std=True)
    np.testing.assert_allclose(values, [y[0] + 3, *y[1:]])
    assert stds.max() < 1e-5


def gaussian_process(kernel, noise, X, y, queries):
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    return process.fit(X, y).predict(queries, return_std=True)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(
    ("settings", "kernel"),
    [
        ({"kernel": "rbf", "gamma": 2}, kernels.RBF(0.5)),
        ({"kernel": "matern", "gamma": [1, 4, 1, 1, 1]}, kernels.Matern([1, 0.5, 1, 1, 1])),
        ({"kernel": "linear"}, kernels.DotProduct(0, "fixed")),
        ({"kernel": lambda x, z: (1 + x @ z) ** 2}, kernels.DotProduct(1) ** 2),
    ],
    ids=["rbf", "matern", "linear", "function"],
)
def test_its_standard_deviation_is_a_gaussian_processs(settings, kernel, fit_intercept):
    X, y, weights, queries = problem(40)
    alphas, kept, queries = [0.3, 0.01, 0.3], weights > 0, np.vstack([queries, 3 * queries])
    model = KernelRidge(alphas, fit_intercept=fit_intercept, **settings).fit(X, y, weights)
    found = np.array(model.predict(queries, return_std=True))
    # A constant of huge variance stands for the intercept.
    kernel = kernel + 1e6 if fit_intercept else kernel
    for target, alpha in enumerate(alphas):
        expected = gaussian_process(
            kernel, alpha / weights[kept], X[kept], y[kept, target], queries
        )
        np.testing.assert_allclose(found[..., target], expected, rtol=1e-4, atol=1e-5)


def test_its_standard_deviation_outlasts_storage_and_follows_a_new_fit(tmp_path):
    X, y, weights, queries = problem()
    model = KernelRidge(kernel="rbf").fit(X[:9], y[:9, 0])
    model.predict(queries, return_std=True)
    expected = clone(model).fit(X, y[:, 0], weights).predict(queries, return_std=True)
    np.testing.assert_array_equal(model.fit(X, y[:, 0], weights).predict(queries, True), expected)
    save_model(model, tmp_path / "model.wm")
    pickled = pickle.dumps(model)
    assert len(pickled) < 8 * len(X) ** 2 / 2
    for again in load_model(tmp_path / "model.wm"), pickle.loads(pickled):
        np.testing.assert_array_equal(again.predict(queries, return_std=True), expected)


def test_its_standard_deviation_keeps_to_the_budget(monkeypatch):
    monkeypatch.setattr(solver, "_TRIFLE", 0)
    monkeypatch.setattr(iterative, "_BLOCK_ROWS", 256)
    monkeypatch.setattr(iterative, "_MOST_LANDMARKS", 100)
    X, y, _, queries = problem(900, 1)
    model = KernelRidge(0.1, kernel="rbf", gamma=0.5, cache_size=3).fit(X, y[:, 0])
    tracemalloc.start()
    _, found = model.predict(queries, return_std=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(found, gaussian_process(kernels.RBF(1), 0.1, X, y, queries)[1], 1e-5)
    assert peak < 3.3 * 2**20 < 8 * len(X) ** 2


@pytest.mark.filterwarnings("ignore:.*least-squares")
@pytest.mark.parametrize(
    ("kernel", "cause"), [("precomputed", "with itself"), ("sigmoid", "not positive definite")]
)
def test_kernels_that_give_no_standard_deviation(kernel, cause):
    X, y, _, _ = problem(30)
    model = KernelRidge(1e-3, kernel=kernel, gamma=0.3, coef0=-4).fit(X @ X.T, y)
    with pytest.raises(ValueError, match=cause):
        model.predict(X @ X.T, return_std=True)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_leaving_one_out_is_refitting(fit_intercept):
    X, y, weights, _ = problem(25)
    model = KernelRidge(0.3, kernel="laplacian", fit_intercept=fit_intercept)
    refits = [
        clone(model).fit(X, y, weights * (np.arange(25) != i)).predict(X)[i] for i in range(25)
    ]
    found = model.set_params(leave_one_out=True).fit(X, y, weights).leave_one_out_
    np.testing.assert_allclose(found, refits, atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_linear_classifier_is_scikit_learns(n_classes):
    X, y = blobs(n_classes=n_classes, spread=2)
    options = {"alpha": 2, "class_weight": {0: 3, 1: 0.5}}
    ours = KernelRidgeClassifier(kernel="linear", **options).fit(X, y)
    theirs = linear_model.RidgeClassifier(**options).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kernel", KERNELS[2:])
def test_saving(tmp_path, kernel):
    X, y = blobs()
    X = suited_to(kernel, X)
    model = KernelRidgeClassifier(alpha=50, kernel=kernel).fit(X, y)
    save_model(model, tmp_path / "model.wm")
    found = load_model(tmp_path / "model.wm").decision_function(X)
    np.testing.assert_array_equal(found, model.decision_function(X))


@parametrize_with_checks([KernelRidge(), KernelRidgeClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
