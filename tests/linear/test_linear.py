"""Linear SVMs against scikit-learn's, and their duality gap against the objective itself."""

import numpy as np
import pytest
from problems import blobs
from scipy import optimize, sparse
from sklearn import model_selection, svm
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import GridSearchCV, KernelRidgeClassifier, LinearSVC, LinearSVR

# Under some shuffles, liblinear stops far from the optimum.
TIGHT = {"tol": 1e-9, "max_iter": 200_000, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:Liblinear failed to converge")


def problem(width, n_classes, store=np.asarray):
    X, y = blobs(120, width, n_classes, spread=3)
    X = X * (np.abs(X) > 2) / np.sqrt(width) / 3
    rng = np.random.default_rng(0)
    return store(X), y, rng.uniform(0.2, 3, len(y)) * (rng.random(len(y)) > 0.1)


def objectives(model, X, y, weights):
    values = (X @ model.coef_.T + model.intercept_).reshape(len(y), -1)
    if hasattr(model, "classes_"):
        signs = np.where(y[:, None] == model.classes_[-values.shape[1] :], 1, -1)
        excess = (1 - signs * values).clip(min=0)
    else:
        excess = (np.abs(y[:, None] - values) - model.epsilon).clip(min=0)
    losses = weights @ excess ** (2 if model.loss.startswith("squared") else 1)
    norms = (np.atleast_2d(model.coef_) ** 2).sum(axis=1) + model.intercept_**2
    return norms / 2 + model.C * losses


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("n_classes", [2, 3, 19])
@pytest.mark.parametrize(
    ("width", "store"), [(6, np.asarray), (110, np.asarray), (300, sparse.csr_matrix)]
)
@pytest.mark.parametrize("intercept", [{"fit_intercept": False}, {"intercept_scaling": 2}])
def test_the_classifier_is_scikit_learns(loss, n_classes, width, store, intercept):
    X, y, weights = problem(width, n_classes, store)
    settings = {"loss": loss, "class_weight": {0: 2, 1: 0.5}, **TIGHT, **intercept}
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (LinearSVC, svm.LinearSVC))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("width", [6, 300])
def test_the_regressor_is_scikit_learns(loss, epsilon, width):
    X, y, weights = problem(width, 5, sparse.csr_matrix)
    settings = {"loss": loss, "epsilon": epsilon, **TIGHT}
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (LinearSVR, svm.LinearSVR))
    assert ours.coef_.shape == theirs.coef_.shape
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
@pytest.mark.parametrize("tol", [0.1, 1e-2, 1e-4])
def test_the_gap_bounds_the_excess_of_the_objective(kind, tol):
    X, y, weights = problem(300, 4, sparse.csr_matrix)
    best = objectives(getattr(svm, kind.__name__)(C=3, **TIGHT).fit(X, y, weights), X, y, weights)
    model = kind(C=3, tol=tol).fit(X, y, weights)
    found = objectives(model, X, y, weights)
    assert ((found - best) / found <= model.duality_gap_ + 1e-9).all()
    assert 0 < model.duality_gap_.max() <= tol


@pytest.mark.parametrize(("tol", "error"), [(1e-4, 0.03), (1e-9, 1e-3)])
@pytest.mark.parametrize("n_classes", [2, 19])
@pytest.mark.parametrize("width", [6, 110, 300])
def test_a_path_gives_the_separate_fits(width, n_classes, tol, error):
    X, y, weights = problem(width, n_classes)
    costs, scored = [0.1, 1, 10], X[::-3] + X[::3]
    path = LinearSVC(tol=tol)._score_path(X, y, weights, costs, scored)
    for C, (values, converged) in zip(costs, path, strict=True):
        alone = LinearSVC(C=C, n_jobs=1, **TIGHT).fit(X, y, weights)
        np.testing.assert_allclose(values, alone.decision_function(scored), atol=error)
        assert converged


def test_float32_rows_are_solved_as_they_are():
    X, y, weights = problem(300, 19, lambda X: sparse.csr_array(X, dtype=np.float32))
    narrow, wide = (LinearSVC(**TIGHT).fit(rows, y, weights) for rows in (X, X.astype(float)))
    np.testing.assert_array_equal(narrow.coef_, wide.coef_)


@pytest.mark.parametrize("unit", [1e-45, 1e25, 1e45])
def test_rows_beyond_the_range_of_float32(unit):
    X, y, _ = problem(300, 3)
    plain = LinearSVC(fit_intercept=False, **TIGHT).fit(X, y)
    scaled = LinearSVC(C=unit**-2, fit_intercept=False, **TIGHT).fit(X * unit, y)
    np.testing.assert_allclose(scaled.coef_ * unit, plain.coef_, atol=1e-3)


def test_a_large_bias_does_not_slow_the_descent():
    X, y, _ = problem(300, 3)
    assert LinearSVC(intercept_scaling=100).fit(X, y).n_iter_ <= 3 * LinearSVC().fit(X, y).n_iter_


@pytest.mark.parametrize("C", [1, 10, 100])
@pytest.mark.parametrize(("unit", "offset"), [(0.05, 150), (0.01, 10_000)])
def test_short_rows_reach_a_far_intercept(C, unit, offset):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(0, unit, (400, 10)), np.ones(400)
    y = offset + 50 * (X[:, 0] / unit + rng.normal(size=400))
    ours, theirs = LinearSVR(C=C).fit(X, y), svm.LinearSVR(C=C, **TIGHT).fit(X, y)
    assert objectives(ours, X, y, weights) <= 1.0001 * objectives(theirs, X, y, weights)


@pytest.mark.parametrize("repeats", [1, 4])
def test_unscaled_columns_converge(repeats):
    X, y = load_breast_cancer(return_X_y=True)
    assert LinearSVC().fit(np.tile(X, repeats), y).duality_gap_ <= 1e-4


def unscaled(name):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(150, 4))
    y, X = Z.sum(axis=1) + rng.normal(size=150), Z * np.logspace(0, 4, 4)
    words = sparse.random_array((150, 2100), density=0.01, rng=rng)
    forms = {
        "units": X,
        "times": np.column_stack([Z, 1.7e9 + 1e7 * rng.random(150)]),
        "repeated": np.tile(X**2 * np.sign(X), 2),
        "text": sparse.hstack([words, X], format="csr"),
    }
    return forms[name], y, rng.integers(3, size=150)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["units", "times", "repeated", "text", "long text"])
def test_every_loss_reaches_its_optimum_on_unscaled_columns(name, monkeypatch):
    if name == "long text":
        monkeypatch.setattr("widemargin.linear.solver._MOST_ROTATED", 0)
    X, y, weights = unscaled(name.split()[-1])
    for model, labels in [
        (LinearSVR(epsilon=0.1), y),
        (LinearSVC(loss="hinge"), np.digitize(y, [-1, 1])),
        (LinearSVC(), y > 0),
    ]:
        assert model.fit(X, labels, weights).duality_gap_.max() <= model.tol


@pytest.mark.parametrize("C", [1, 1e5])
def test_no_linear_programme_finds_a_lower_objective(C):
    """The penalty's tangent at the fit lies below it, so that programme bounds the optimum."""
    X, y, weights = unscaled("units")
    model, rows = LinearSVR(C=C).fit(X, y, weights), np.column_stack([X, np.ones(len(y))])
    w, units, eye = np.append(model.coef_, model.intercept_), rows.max(axis=0), np.eye(len(y))
    bounds = [(-1e3, 1e3)] * len(w) + [(0, None)] * 2 * len(y)
    costs, equal = np.r_[w / units / C, weights, weights], np.hstack([rows / units, eye, -eye])
    bound = C * optimize.linprog(costs, A_eq=equal, b_eq=y, bounds=bounds).fun - w @ w / 2
    assert objectives(model, X, y, weights) == pytest.approx(bound, rel=1e-4)


def test_a_search_on_unscaled_columns_scores_the_optimum():
    X, y, _ = unscaled("units")
    ours, plain = (
        search(LinearSVR(), {"C": [1e-9, 1, 100]}, cv=2).fit(X, y).cv_results_["mean_test_score"]
        for search in (GridSearchCV, model_selection.GridSearchCV)
    )
    np.testing.assert_allclose(ours, plain, atol=1e-3)
    assert ours[-1] > 0.6


def test_a_fit_that_stops_early_warns():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        LinearSVC(loss="hinge", max_iter=3).fit(*load_breast_cancer(return_X_y=True))


@pytest.mark.parametrize("settings", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}])
def test_the_problems_that_scikit_learn_solves_for_us(settings):
    X, y, _ = problem(6, 3)
    ours, theirs = (k(random_state=0, **settings).fit(X, y) for k in (LinearSVC, svm.LinearSVC))
    np.testing.assert_array_equal(ours.decision_function(X), theirs.decision_function(X))


@parametrize_with_checks([LinearSVC(), LinearSVR(loss="squared_epsilon_insensitive")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [LinearSVC, KernelRidgeClassifier])
def test_balancing_passes_over_a_class_whose_rows_weigh_nothing(kind):
    X, y, _ = problem(5, 3)
    weights = 1.0 * (y != y[0])
    factors = {label: weights.sum() / 3 / np.sum(y == label) for label in np.unique(y)}
    found, expected = (kind(class_weight=w).fit(X, y, weights) for w in ("balanced", factors))
    np.testing.assert_allclose(found.decision_function(X), expected.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("kind", [LinearSVC, KernelRidgeClassifier])
@pytest.mark.parametrize("factor", [-1, np.nan, np.inf])
def test_an_unsound_class_weight_is_refused(kind, factor):
    X, y, _ = problem(5, 2)
    with pytest.raises(ValueError, match="class_weight must be"):
        kind(class_weight={y[0]: factor}).fit(X, y)
