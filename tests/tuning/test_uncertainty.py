"""Standard deviations, intervals and quantiles of a tuned model of values."""

import numpy as np
import pandas as pd
import pytest

from widemargin import load_model, save_model, tune

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rows(n_rows, seed):
    """The noise is skewed, and grows with b."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (n_rows, 3)), columns=[*"abc"])
    X["kind"] = rng.choice(["p", "q"], n_rows)
    noise = np.exp(X.b / 2) * (rng.exponential(size=n_rows) - 1) / 2
    return X, (2 * X.a + 4 * (X.kind == "p") + noise).to_numpy()


@pytest.fixture(scope="module", params=[{}, {"kernel": "rbf", "C": 10, "gamma": 0.1}], ids=str)
def model(request):
    return tune(*rows(900, 0), **request.param).model


def test_quantiles_follow_the_noise_and_do_not_cross(model):
    X, y = rows(6000, 1)
    quantiles = model.predict_quantiles(X, [0.1, 0.5, 0.9])
    assert (np.diff(quantiles) > 0).all()
    for part in (X.b < -1, X.b > 1):
        assert np.mean(y[part] <= quantiles[part, 2]) == pytest.approx(0.9, abs=0.05)


def test_the_standard_deviation_is_that_of_the_errors(model):
    X, y = rows(6000, 1)
    predicted, std = model.predict(X, return_std=True)
    assert np.array_equal(predicted, model.predict(X))
    assert np.std((y - predicted) / std) == pytest.approx(1, abs=0.15)


def test_uncertainty_goes_on_growing_past_the_training_range(model):
    X = rows(50, 1)[0]
    spreads = [model.predict(X.assign(a=a), return_std=True)[1].mean() for a in (0, 3, 10, 100)]
    assert (np.diff(np.log(spreads)) > np.log(2)).all()


@pytest.mark.parametrize("change", [{"a": np.nan}, {"kind": "unheard of"}], ids=str)
def test_intervals_hold_where_a_cell_is_unlike_any_in_training(model, change):
    X, y = rows(1000, 1)
    low, high = model.predict_interval(X.assign(**change), 0.9).T
    assert np.mean((low <= y) & (y <= high)) > 0.85


def test_a_gap_within_the_range_is_less_certain_than_its_sides():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, (300, 1)) * rng.choice([-1, 1], (300, 1))
    model = tune(x, np.sin(3 * x[:, 0]) + 0.05 * rng.normal(size=300)).model
    side, middle = model.predict([[2.0], [0.0]], return_std=True)[1]
    assert middle > 1.5 * side


def test_a_stored_model_is_as_uncertain(model, tmp_path):
    save_model(model, tmp_path / "model.wm")
    X, loaded = rows(20, 1)[0].assign(a=5.0), load_model(tmp_path / "model.wm")
    np.testing.assert_allclose(*(m.predict_quantiles(X, [0.2, 0.7]) for m in (model, loaded)))
    np.testing.assert_allclose(*(m.predict(X, return_std=True) for m in (model, loaded)))


@pytest.mark.parametrize("seed", range(4))
def test_intervals_hold_where_the_folds_disagree_on_the_noise(seed):
    # Among copies, one fold may put the noise down to the groups and another may not.
    random = np.random.default_rng(seed)
    X = random.normal(size=(3200, 6)).round(3)
    y = X[:, 0] + X[:, 1] + 1.5 * random.normal(size=3200)
    twice = random.permutation(np.tile(np.arange(200), 2))
    low, high = tune(X[twice], y[twice]).model.predict_interval(X[200:], 0.9).T
    assert 0.84 < np.mean((low <= y[200:]) & (y[200:] <= high)) < 0.95
