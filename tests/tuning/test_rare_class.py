"""Least squares scores a rare class in proportion to its chance, and not to its log-odds."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from widemargin import explain, load_model, save_model, tune

pytestmark = pytest.mark.filterwarnings("ignore:The classes are strongly imbalanced")


def chances(X):
    return expit(4 * np.abs(X[:, 0]) + X[:, 1] - 9)


def rare(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    return X, random.random(n_rows) < chances(X)


@pytest.fixture(scope="module")
def model():
    return tune(*rare(1900, 0)).model


def test_its_probabilities_are_near_the_true_ones(model):
    X, y = rare(20_000, 1)
    ratio = log_loss(y, model.predict_proba(X)) / log_loss(y, chances(X))
    assert ratio < 1.085  # It is 1.106 without the link.


@pytest.mark.parametrize("positive", [True, False])
def test_an_explanation_adds_up_to_the_log_odds(model, positive, tmp_path):
    save_model(model, tmp_path / "model.wm")
    stored, (X, _) = load_model(tmp_path / "model.wm").set_params(positive=positive), rare(20, 2)
    found = explain(stored, X)
    assert stored[-1].power
    assert not found.is_exact
    assert found.score == pytest.approx(logit(model.predict_proba(X)[:, int(positive)]))
    assert found.base + found.contributions.sum(axis=1) == pytest.approx(found.score)
