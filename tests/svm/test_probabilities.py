import numpy as np
import pytest
from problems import blobs
from scipy import optimize, sparse, special
from sklearn.metrics import log_loss

from widemargin import SVC, NuSVC
from widemargin.engine.probability import Sigmoids


def model_of(X, y, machine=SVC, seed=0, **options):
    return machine(probability=True, random_state=seed).fit(X, y, **options)


@pytest.mark.parametrize("machine", [SVC, NuSVC])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_probabilities_are_nearly_as_good_as_the_true_ones(machine, n_classes, store):
    X, y = blobs(2000, 4, n_classes, spread=1.3)
    centres = np.array([X[y == label].mean(axis=0) for label in range(n_classes)])
    truth = special.softmax(-((X[600:, None] - centres) ** 2).sum(axis=2) / (2 * 1.3**2), axis=1)
    model = model_of(store(X[:600]), y[:600], machine)
    found = model.predict_proba(store(X[600:]))
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_log_proba(X[600:]), np.log(found))
    assert log_loss(y[600:], found) < log_loss(y[600:], truth) + 0.15


def test_the_sigmoids_never_see_training_values():
    """A model that has learnt noise by heart is sure of its training rows, and of nothing else."""
    X, y = blobs(400, 10, n_classes=2, spread=1000)
    model = SVC(C=1e4, probability=True, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.2


def test_the_seed_decides_the_folds_and_leaves_the_machine_alone():
    X, y = blobs()
    first, again, other = (model_of(X, y, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert (first.probA_ != other.probA_).all()
    np.testing.assert_array_equal(first.dual_coef_, SVC().fit(X, y).dual_coef_)


@pytest.mark.parametrize("machine", [SVC, NuSVC])
@pytest.mark.parametrize("y", [[0, 1], [1, 0], [0, 1, 2], [0, 0, 1, 1, 2, 2]])
def test_classes_too_small_to_cross_validate(machine, y):
    X = np.array(y, float)[:, None]
    assert model_of(X, y, machine).predict_proba(X).argmax(axis=1).tolist() == y


def test_a_class_with_no_weight_keeps_its_column():
    X, y = blobs(spread=0.3)
    found = model_of(X, y, sample_weight=y > 0).predict_proba(X[y > 0])
    assert found.shape[1] == 3
    assert found[:, 0].max() < 0.1
    np.testing.assert_array_equal(found.argmax(axis=1), y[y > 0])


def test_probabilities_must_be_asked_for():
    assert not hasattr(SVC().fit(*blobs()), "predict_proba")


@pytest.mark.parametrize("n_classes", [3, 6])
def test_coupling_minimises_its_objective(n_classes):
    first, second = np.triu_indices(n_classes, 1)
    values = np.random.default_rng(0).normal(0, 2, (5, len(first)))
    sigmoids = Sigmoids(np.full(len(first), -1.0), np.zeros(len(first)))
    for found, r in zip(
        sigmoids.probabilities(values, n_classes), special.expit(values), strict=True
    ):
        best = optimize.minimize(
            lambda p, r=r: (((1 - r) * p[first] - r * p[second]) ** 2).sum(),
            np.full(n_classes, 1 / n_classes),
            constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
            tol=1e-12,
        )
        np.testing.assert_allclose(found, best.x, atol=0.005)
