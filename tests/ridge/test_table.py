"""A member of the table model, against float64 NumPy in the distance that it has learnt."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeCV

from widemargin import load_model, save_model
from widemargin.ridge import cells
from widemargin.ridge.table import TableClassifier, TableRegressor


def wavy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 3))
    return X, np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1]) + 0.1 * rng.normal(size=n_rows)


def every_third(n_rows):
    return np.where(np.arange(n_rows) % 3, -1, np.arange(n_rows))


def covariance(model, A, B):
    return np.exp(-cdist(model.points(A), model.points(B), "cityblock")) + 1


@pytest.fixture
def small_cells(monkeypatch):
    for name, value in {"MOST_CELL_ROWS": 300, "_N_LANDMARKS": 20}.items():
        monkeypatch.setattr(cells, name, value)


def test_a_short_table_is_exact_kernel_ridge():
    (X, y), weights = wavy(200), np.random.default_rng(1).uniform(0.5, 2, 200)
    model, (queries, _) = TableRegressor().fit(X, y, weights), wavy(50, 1)
    system = covariance(model, X, X) + np.diag(model.metric_.alpha_ * weights.mean() / weights)
    centre = np.average(y, weights=weights)
    expected = centre + covariance(model, queries, X) @ np.linalg.solve(system, y - centre)
    np.testing.assert_allclose(model.predict(queries), expected, atol=1e-3)


@pytest.mark.parametrize("size", [1, 4, 120], ids=["rows", "groups", "together"])
def test_held_out_rows_are_predicted_without_their_group(size):
    X, y = wavy(120)
    held = np.where(np.arange(120) < 80, -1, np.arange(120) // size)
    model = TableRegressor()
    found = model.cross_fit(X, y, np.ones(120), None, held)[:, 0]
    system, centre = covariance(model, X, X) + model.metric_.alpha_ * np.eye(120), y[:80].mean()
    for row, value in enumerate(found, 80):
        rest = held != held[row]
        coef = np.linalg.solve(system[rest][:, rest], y[rest] - centre)
        assert value == pytest.approx(centre + system[row, rest] @ coef, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"derive": True}, {"loss": "absolute"}, {"linear": True}])
def test_a_held_out_label_has_no_say_in_its_own_prediction(options):
    (X, y), held = wavy(330), every_third(330)
    before, after = (
        TableRegressor(**options).cross_fit(X, labels, np.ones(330), None, held)
        for labels in (y, y + 3 * (np.arange(330) == 0))
    )
    assert after[0] == pytest.approx(before[0], abs=2e-3)
    assert np.abs(after - before).max() > 0.005


def test_the_offsets_are_those_of_a_mixed_model():
    (X, y), ids = wavy(240), np.arange(240) % 12
    y = y + np.random.default_rng(2).normal(size=12)[ids]
    model = TableRegressor(has_ids=True).fit(np.c_[X, ids], y)
    shared = model.metric_.group_variance_ * (ids[:, None] == ids)
    system = covariance(model, X, X) + shared + model.metric_.alpha_ * np.eye(240)
    coef = np.linalg.solve(system, y - y.mean())
    known, unknown = (model.predict(np.c_[X, each]) for each in (ids, np.full(240, -1)))
    np.testing.assert_allclose(known - unknown, shared @ coef, atol=5e-3)
    assert np.std(known - unknown) > 0.5


def test_cells_fit_what_landmarks_leave(small_cells):
    (X, y), (queries, truth) = wavy(2000), wavy(1000, 1)
    model = TableRegressor()
    left_out = model.cross_fit(X, y, np.ones(2000), None, every_third(2000))[:, 0]
    ridge, error = model.ridge_, np.std(model.predict(queries) - truth)
    assert np.diff(ridge.starts).max() <= 300
    assert sorted(ridge.rows) == list(range(2000))
    divided = {cell: rows.tolist() for cell, rows in ridge.cuts.divided(ridge.points)}
    assert divided == {cell: [*range(*ends)] for cell, ends in enumerate(pairwise(ridge.starts))}
    assert error < 0.13
    assert np.std(left_out - y[::3]) == pytest.approx(error, rel=0.1)
    assert [model.predict(row[None])[0] for row in queries[:5]] == model.predict(queries)[
        :5
    ].tolist()


def test_rows_that_are_all_alike_still_make_small_cells(small_cells):
    X, y = np.repeat([[0.0], [1.0]], 700, axis=0), np.repeat([0, 1], 700)
    model = TableClassifier().fit(X, y)
    assert np.diff(model.ridge_.starts).max() <= 300
    assert model.predict(X).tolist() == y.tolist()


def test_a_compact_member_holds_no_row():
    X, y = wavy(600)
    model = TableRegressor(kernel="matern", compact=10_000).fit(X, y)
    assert (len(model.ridge_.points), len(model.ridge_.landmarks)) == (0, 60)
    assert cdist(model.ridge_.landmarks, model.points(X)).min() > 1e-4
    assert model.score(*wavy(500, 1)) > 0.8


def test_a_telling_ratio_becomes_a_column():
    rng = np.random.default_rng(0)
    X = np.exp(2 * rng.normal(size=(900, 6)))
    y = np.abs(np.log(X[:, 1] / X[:, 4])) < 0.5
    plain, derived = (TableClassifier(derive=each).fit(X[:500], y[:500]) for each in (False, True))
    assert [1, 1, 4] in derived.derived_.tolist()
    assert derived.score(X[500:], y[500:]) > max(0.97, plain.score(X[500:], y[500:]))


def test_the_absolute_loss_fits_the_median():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 2))
    y = 5 * X[:, 0] + 20 * (rng.random(600) < 0.2) + 0.1 * rng.normal(size=600)
    errors = TableRegressor(loss="absolute").fit(X, y).predict(X) - 5 * X[:, 0]
    assert np.abs(errors).mean() < 0.3


@pytest.mark.parametrize(
    "options", [{"kernel": None}, {"linear": True, "trends": (0,), "mix": True}]
)
def test_a_member_comes_back_from_its_file(options, small_cells, tmp_path):
    X, y = wavy(700)
    model = TableClassifier(**options).fit(X, np.digitize(y, [-0.3, 0.3]))
    save_model(model, tmp_path / "m.wm")
    assert np.array_equal(
        load_model(tmp_path / "m.wm").decision_function(X), model.decision_function(X)
    )


@pytest.mark.parametrize("shape", [(200, 5), (30, 60)])
def test_the_linear_part_is_ridge_at_the_least_left_out_error(shape):
    random = np.random.default_rng(0)
    X, weights = random.uniform(size=shape), random.uniform(0.2, 3, shape[0])
    y = 4 * X[:, 0] - 2 * X[:, 1] + random.normal(size=len(X))
    standard, peer = (X - X.mean(axis=0)) / X.std(axis=0), RidgeCV(np.logspace(-4, 6, 21))
    expected = peer.fit(standard, y, weights / weights.mean()).predict(standard)
    assert 1e-4 < peer.alpha_ < 1e6
    assert TableRegressor(kernel=None).fit(X, y, weights).predict(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n_rows", "n_rare", "is_cut"), [(600, 30, 0), (600, 300, 1), (601, 30, 1)]
)
def test_a_scarce_class_keeps_more_rows_in_one_cell(n_rows, n_rare, is_cut, small_cells):
    X, y = wavy(n_rows)
    model = TableClassifier().fit(X, y > np.sort(y)[-n_rare - 1])
    assert (len(model.ridge_.intercepts) > 1) == is_cut
