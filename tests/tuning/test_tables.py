"""The default plan for tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from widemargin import load_model, save_model, tune
from widemargin.columns import metric
from widemargin.data.fields import Overrides
from widemargin.data.in_memory import training_data
from widemargin.tuning import tables
from widemargin.tuning.options import Options
from widemargin.tuning.posing import pose

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def noise(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def plan(X, y):
    return tables.table_plan(pose(training_data(X, y, Overrides()), Options()))


def shops(n_rows, seed):
    """Sales follow a threshold, a gap and one of 40 towns, beside three columns of noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(0, 2, (n_rows, 5)), columns=[*"abcde"])
    towns, has_gap = random.integers(40, size=n_rows), random.random(n_rows) < 0.3
    frame["b"], frame["town"] = frame["b"].mask(has_gap), [f"town {town}" for town in towns]
    logs = 1.0 * (frame["a"] > 0.5) + has_gap + towns % 2 / 2 + random.normal(0, 0.1, n_rows)
    return frame, np.exp(logs.to_numpy())


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(metric, "_FEWEST_STEPS", 8)


def test_a_table_is_learnt_better_than_by_a_search_and_its_model_is_an_ordinary_one(tmp_path):
    (X, y), (X_test, y_test) = shops(120, 0), shops(300, 1)
    result = tune(X, y, test=(X_test, y_test), folds=2)
    searched = tune(X, y, test=(X_test, y_test), folds=2, kernel="rbf", C=[1, 10, 100])
    assert 1 - result.test_score < (1 - searched.test_score) / 2
    assert {each.params.get("target") for each in result.candidates} == {None, "log"}

    expected = result.model.predict(X_test)
    save_model(result.model, tmp_path / "model.wm")
    assert np.array_equal(load_model(tmp_path / "model.wm").predict(X_test), expected)
    assert clone(result.model).fit(X, y).predict(X_test) == pytest.approx(expected, rel=1e-6)


@pytest.mark.usefixtures("few_steps")
def test_no_fold_learns_from_the_rows_that_score_it(monkeypatch):
    monkeypatch.setattr(tables, "_MOST_ROWS_WITH_EQUAL_WEIGHTS", 0)
    X, y = noise(90, 60), np.arange(90) % 2
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    result = tune(X, y, metric="roc_auc", cv=folds, blend=False)
    assert roc_auc_score(y, result.model.predict_proba(X)[:, 1]) > 0.95
    assert result.cv_score < 0.65
    # The refit has its own alpha, which moves a fold's score a little.
    refitted = cross_val_score(clone(result.model), X, y, cv=folds, scoring="roc_auc")
    assert refitted.mean() == pytest.approx(result.best.score, abs=0.03)


@pytest.mark.parametrize(
    "X",
    [noise(30, 4), sparse.csr_array(noise(60, 4)), load_digits().data[:200], noise(50, 5000)],
    ids=["few rows", "sparse", "images", "very wide"],
)
def test_other_data_is_searched(X):
    assert plan(X, np.arange(X.shape[0]) % 2) is None


@pytest.mark.parametrize(
    ("y", "targets"),
    [
        (noise(200, 1), set()),
        (np.exp(noise(200, 1)), {"log"}),
        (np.maximum(noise(200, 1), 0) ** 2, {"sqrt"}),
    ],
)
def test_only_a_skewed_target_is_transformed(y, targets):
    assert {each.target for each in plan(noise(200, 2), y[:, 0]).settings} == {None, *targets}


@pytest.mark.parametrize(("period", "alpha"), [(2, 1), (5, 2), (50, 3)])
def test_a_rarer_class_gets_a_larger_penalty(period, alpha):
    settings = plan(noise(200, 2), np.arange(200) % period == 0).settings
    assert {each["alpha"] for each in settings if each.view} == {alpha}


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize("regression", [False, True])
def test_the_longest_tables_are_chosen_on_a_sample_and_fitted_by_svms(regression, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_RIDGE_ROWS", 100)
    monkeypatch.setattr(tables, "_MOST_SCORED_ROWS", 90)
    X = noise(400, 3)
    y = X[:, 0] + X[:, 1] / 10 if regression else X[:, 0] > 0
    result = tune(X[:200], y[:200], test=(X[200:], y[200:]), folds=2)
    assert {each.family for each in result.candidates} == {"laplacian", "matern", "rbf"}
    assert result.best.n_rows < 100
    assert result.test_score > 0.93
