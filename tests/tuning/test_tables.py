"""The default plan for tables."""

import html

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from widemargin import load_model, save_model, tune
from widemargin.columns import metric
from widemargin.data.fields import Overrides
from widemargin.data.in_memory import training_data
from widemargin.engine import cholesky
from widemargin.model.structure import Model
from widemargin.ridge import cells
from widemargin.tuning import members, tables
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
    assert clone(result.model).fit(X, y).score(X_test, y_test) == pytest.approx(
        result.test_score, abs=0.03
    )
    exec(result.python, scope := {"X": X, "y": y})
    assert np.array_equal(scope["model"].predict(X_test), expected)


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize("cv", [None, StratifiedKFold(3, shuffle=True, random_state=0)])
def test_no_fold_learns_from_the_rows_that_score_it(cv):
    X, y = noise(120, 60), np.arange(120) % 2
    result = tune(X, y, metric="roc_auc", cv=cv, family="table", view="smooth")
    assert roc_auc_score(y, result.model.predict_proba(X)[:, 1]) > 0.95
    assert result.cv_score < 0.65


@pytest.mark.parametrize(
    "X",
    [sparse.csr_array(noise(60, 4)), load_digits().data[:200], noise(900, 4500)],
    ids=["sparse", "images", "bulky"],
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


@pytest.mark.parametrize("shape", [(12, 3), (60, 5000), (900, 4500)])
def test_a_table_of_any_shape_is_one_if_a_column_decides(shape):
    X = noise(*shape)
    assert plan(X, X[:, 1] > 0) is not None


def waves(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 3)), columns=[*"abc"])
    X["kind"] = rng.choice([*"pqr"], n_rows)
    return X, np.sin(4 * X.a) * X.b + (X.kind == "p") + 0.1 * rng.normal(size=n_rows)


@pytest.fixture
def small_cells(monkeypatch, few_steps):
    for name, value in {"MOST_CELL_ROWS": 300, "_N_LANDMARKS": 30}.items():
        monkeypatch.setattr(cells, name, value)
    monkeypatch.setattr(members, "_FEWEST_RECORDED_ROWS", 300)


@pytest.mark.usefixtures("small_cells")
def test_a_long_table_reports_the_model_that_it_ships():
    result = tune(*waves(1500, 0), test=waves(3000, 1), metric="rmse")
    assert {each.n_rows for each in result.candidates} == {1500}
    assert result.test_score < 0.125
    assert result.cv_score == pytest.approx(result.test_score, rel=0.1)
    assert 0.87 < result.coverage.share < 0.95


@pytest.mark.usefixtures("small_cells")
def test_threads_change_no_prediction():
    (X, y), options = waves(700, 0), {"family": "table", "view": ["smooth", "thresholds"]}
    one, three = (tune(X, y, threads=count, **options).model.predict(X) for count in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.usefixtures("small_cells")
def test_a_run_resumes_at_the_cells_that_are_left(tmp_path, monkeypatch):
    options = {"family": "table", "view": "smooth", "checkpoint": tmp_path / "run.db", "threads": 1}
    (X, y), factorise, sizes, most = waves(700, 0), cholesky.solve, [], [np.inf]

    def counted(factor, columns):
        if len(sizes) == most[0]:
            raise KeyboardInterrupt
        sizes.append(len(factor))
        return factorise(factor, columns)

    monkeypatch.setattr(cholesky, "solve", counted)
    expected = tune(X, y, **options | {"checkpoint": None}).model.predict(X)
    n_cells, most[0] = len(sizes), len(sizes) + 5
    with pytest.raises(KeyboardInterrupt):
        tune(X, y, **options)
    most[0] = np.inf
    assert np.array_equal(tune(X, y, **options).model.predict(X), expected)
    assert len(sizes) == 2 * n_cells


def test_a_compact_model_is_small_holds_no_row_and_has_its_own_score(few_steps, tmp_path):
    (X, y), (X_test, y_test) = waves(900, 0), waves(2000, 1)
    result = tune(X, y, test=(X_test, y_test), metric="rmse", compact=True)
    save_model(result.model, tmp_path / "model.wm")
    machines = [leaf.estimator for leaf in Model.of(result.model).leaves()]
    assert all(
        len(each.ridge_.landmarks) <= 90 and not each.ridge_.points.size
        for each in machines
        if each.kernel
    )
    assert (tmp_path / "model.wm").stat().st_size < 100_000
    assert 0.8 * result.cv_score < result.test_score < min(0.2, 1.1 * result.cv_score)


def test_a_known_id_adds_its_offset_and_a_new_one_none(few_steps):
    rng = np.random.default_rng(0)
    offsets, (X, y) = 2 * rng.normal(size=40), waves(1600, 0)
    stores = rng.integers(40, size=1600)
    X, y = X.assign(store_id=[f"S{store:03}" for store in stores]), y + offsets[stores]
    result = tune(X[:600], y[:600])
    assert result.cv_score < 0.3 < 0.95 < result.known_groups_score
    assert result.model.score(X[600:], y[600:]) > 0.95
    assert (
        result.model.score(
            X[600:].assign(store_id="new"), (y - offsets[stores])[600:] + offsets.mean()
        )
        > 0.7
    )


def test_a_known_id_decides_a_class_although_no_new_one_can_be_told(few_steps):
    rng = np.random.default_rng(0)
    stores, X = rng.integers(40, size=1200), waves(1200, 0)[0]
    X, y = (
        X.assign(store_id=[f"S{store:03}" for store in stores]),
        (stores % 3 == 0) ^ (rng.random(1200) < 0.1),
    )
    assert tune(X[:600], y[:600]).model.score(X[600:], y[600:]) > 0.85


@pytest.mark.parametrize("has_category", [False, True])
def test_the_report_names_a_derived_column(few_steps, has_category, tmp_path):
    rng = np.random.default_rng(0)
    debt = np.exp(rng.normal(0, 2, 600))
    X = pd.DataFrame({"debt": debt, "assets": debt * rng.uniform(0.9, 1.1, 600)})
    X = X.assign(kind=rng.choice([*"pq"], 600)) if has_category else X
    tune(X, X.debt > X.assets, family="table").write_report(tmp_path / "report.html")
    assert "'debt' / 'assets'" in html.unescape((tmp_path / "report.html").read_text())


def test_the_metric_chooses_the_loss(few_steps):
    X, y = waves(500, 0)
    skewed = y + 5 * (np.random.default_rng(1).random(500) < 0.2)
    medians, means = (tune(X, skewed, metric=each).model.predict(X) for each in ("mae", "rmse"))
    assert abs(np.mean(medians - y)) < 0.2 < 0.8 < np.mean(means - y)
