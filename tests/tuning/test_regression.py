import numpy as np
import pytest
from sklearn import neighbors, svm
from sklearn.datasets import make_friedman1
from sklearn.metrics import get_scorer, mean_absolute_error, r2_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import tune
from widemargin.errors import InputError
from widemargin.tuning import ranges

X, Y = make_friedman1(100, n_features=5, noise=0.5, random_state=0)
FOLDS = KFold(5, shuffle=True, random_state=0)
ONE_SETTING = {"kernel": "rbf", "C": 30, "gamma": 0.1, "epsilon": 0.4, "scale": "standard"}
PEER = make_pipeline(StandardScaler(), svm.SVR(C=30, gamma=0.1, epsilon=0.4))


@pytest.fixture(scope="module")
def result():
    return tune(X, Y, family=["svm", "knn"])


def test_continuous_labels_choose_regression_and_every_family(result):
    assert (result.task, result.metric) == ("regression", "r2")
    assert {c.family for c in result.candidates if c.fold_scores} == {
        "linear",
        "poly",
        "rbf",
        "knn",
    }
    assert result.cv_score > 0.9
    assert result.baseline == pytest.approx(0)
    assert "regression" in result.notes[0]
    assert "always guessing the mean" in result._repr_html_()


def test_the_python_lines_give_the_model(result):
    scope = {"X": X, "y": Y}
    exec(result.python, scope)
    np.testing.assert_array_equal(scope["model"].predict(X), result.model.predict(X))


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("r2", "r2"), ("rmse", "neg_root_mean_squared_error"), ("mae", "neg_mean_absolute_error")],
)
def test_scores_are_scikit_learns(metric, scoring):
    knn = make_pipeline(StandardScaler(), neighbors.KNeighborsRegressor(3))
    found = tune(X, Y, metric=metric, neighbors=3, **ONE_SETTING)
    for candidate, peer in zip(found.candidates, (PEER, knn), strict=True):
        expected = np.abs(cross_val_score(peer, X, Y, cv=FOLDS, scoring=scoring))
        np.testing.assert_allclose(candidate.fold_scores, expected, atol=0.01)


def test_the_residuals_are_out_of_fold_or_on_the_test_rows():
    evaluation = tune(X, Y, **ONE_SETTING).evaluation
    predicted = cross_val_predict(PEER, X, Y, cv=FOLDS)
    assert evaluation.scores["r2"] == pytest.approx(r2_score(Y, predicted), abs=0.001)
    assert evaluation.mistakes[0].row == np.abs(Y - predicted).argmax()

    tested = tune(X[:70], Y[:70], test=(X[70:], Y[70:]), metric="mae", **ONE_SETTING)
    expected = mean_absolute_error(Y[70:], PEER.fit(X[:70], Y[:70]).predict(X[70:]))
    assert tested.test_score == pytest.approx(expected, abs=0.01)
    assert tested.baseline == pytest.approx(np.abs(Y[:70] - np.median(Y[:70])).mean())


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_labels_unit_and_origin_make_no_difference(unit, offset):
    options = {"kernel": "rbf", "gamma": 0.25, "metric": "rmse"}
    plain, moved = tune(X, Y, **options), tune(X, unit * Y + offset, **options)
    assert moved.best_params["C"] == pytest.approx(unit * plain.best_params["C"])
    assert moved.cv_score == pytest.approx(unit * plain.cv_score, rel=0.01)
    assert moved.cv_score == min(c.score for c in moved.candidates if c.fold_scores)


def test_large_data_is_ranked_on_a_sample(monkeypatch):
    monkeypatch.setattr(ranges, "SAMPLE_ROWS", 40)
    found = tune(X, Y, kernel="rbf", gamma=0.25)
    assert {c.n_rows for c in found.candidates} == {40, 100}
    assert len(found.evaluation.truth) == 100


def test_the_task_overrules_the_labels():
    grades = np.digitize(Y, [10, 15, 20])
    assert tune(X, grades, neighbors=1, folds=2).task == "classification"
    assert tune(X, grades, neighbors=1, task="regression").task == "regression"
    many = np.arange(100) % 25 / 7
    assert len(tune(X, many, neighbors=1, folds=4, task="classification").model.classes_) == 25


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (Y, {"task": "classification"}, "regression or an id column"),
        (Y, {"task": "ranking"}, "task cannot be"),
        (["a", "b"] * 50, {"task": "regression"}, "'a' in row 1"),
        (np.ones(100), {"task": "regression"}, "nothing to predict"),
        (Y * 1e200, {"task": "regression"}, "another unit"),
        (Y, {"metric": "accuracy"}, "r2, rmse, mae"),
        (Y, {"class_weight": "balanced"}, "is for classes"),
        (Y, {"epsilon": -1}, "from 0"),
        (Y, {"test": (X[:1], ["high"])}, "needs numbers"),
        (Y > 15, {"epsilon": 1}, "is for regression"),
        (Y[:3], {"task": "regression"}, "too few"),
    ],
)
def test_bad_input_names_its_cause(y, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(X[: len(y)], y, **options)


def test_a_logarithmic_error_sees_no_negative_prediction():
    y, scorer = np.exp(Y / 3), get_scorer("neg_mean_squared_log_error")
    result = tune(X[:70], y[:70], test=(X[70:], y[70:]), metric=scorer, family="linear", C=1)
    assert result.test_score == pytest.approx(scorer(result.model, X[70:], y[70:]))


def test_a_tables_r2_is_not_ruined_by_folds_that_hardly_vary():
    result = tune(X, np.exp(Y / 2), family="table")
    pooled = r2_score(result.evaluation.truth, result.evaluation.predicted)
    assert result.cv_score == pytest.approx(pooled)
