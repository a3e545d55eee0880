import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.metrics import confusion_matrix, get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import tune
from widemargin.errors import InputError

ONE_SETTING = {"kernel": "rbf", "C": 2, "gamma": 0.5, "scale": "standard"}


@pytest.fixture(scope="module")
def moons():
    return make_moons((90, 60), noise=0.3, random_state=0)


@pytest.fixture(scope="module")
def iris_result():
    return tune(*load_iris(return_X_y=True), family=["svm", "knn"])


def peer(**params):
    return make_pipeline(StandardScaler(), svm.SVC(C=2, gamma=0.5, **params))


def folds(seed=0):
    return StratifiedKFold(5, shuffle=True, random_state=seed)


def test_the_search_scores_four_families_and_ranks_them(iris_result):
    scored = [c for c in iris_result.candidates if c.status == "scored"]
    assert {c.family for c in scored} == {"linear", "poly", "rbf", "knn"}
    assert iris_result.cv_score == pytest.approx(max(c.score for c in scored))
    assert iris_result.cv_score > 0.95
    assert iris_result.best_params["scale"] == "range"
    assert iris_result.baseline == pytest.approx(1 / 3)


def test_the_python_lines_give_the_model(iris_result):
    X, y = load_iris(return_X_y=True)
    scope = {"X": X, "y": y}
    exec(iris_result.python, scope)
    points = np.random.default_rng(0).uniform(X.min(0), X.max(0), (500, 4))
    np.testing.assert_array_equal(scope["model"].predict(points), iris_result.model.predict(points))


def test_the_python_lines_take_the_rows_as_they_were_given(moons):
    X, y = sparse.csr_array(moons[0]), moons[1]
    result = tune(X, y, threads=1, **ONE_SETTING)
    exec(result.python, scope := {"X": X, "y": y})
    assert "n_jobs" not in result.python
    np.testing.assert_array_equal(scope["model"].predict(moons[0]), result.model.predict(moons[0]))


def test_a_result_shows_itself_briefly(iris_result):
    assert f"{100 * iris_result.cv_score:.2f}" in iris_result._repr_html_()
    assert len(repr(iris_result)) < 300


def test_runs_repeat_whatever_the_threads(moons):
    first, second = (tune(*moons, kernel="rbf", threads=n).candidates for n in (1, 2))
    assert [(c.params, c.fold_scores) for c in first] == [(c.params, c.fold_scores) for c in second]


@pytest.mark.parametrize(
    "metric", ["accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_weighted", "roc_auc"]
)
def test_scores_are_scikit_learns(moons, metric):
    X, y = moons
    X_test, y_test = make_moons(80, noise=0.3, random_state=1)
    names = np.array(["no", "yes"])
    result = tune(X, names[y], test=(X_test, names[y_test]), metric=metric, seed=3, **ONE_SETTING)
    expected = cross_val_score(peer(), X, y, cv=folds(3), scoring=metric)
    np.testing.assert_allclose(result.candidates[0].fold_scores, expected, atol=0.005)
    on_test = get_scorer(metric)(peer().fit(X, y), X_test, y_test)
    assert result.test_score == pytest.approx(on_test, abs=0.002)


def test_class_weights_reach_the_svm(moons):
    result = tune(*moons, class_weight="balanced", **ONE_SETTING)
    expected = cross_val_score(peer(class_weight="balanced"), *moons, cv=folds())
    np.testing.assert_allclose(result.candidates[0].fold_scores, expected)
    assert result.model[-1].class_weight == "balanced"


def test_without_test_rows_the_folds_are_evaluated(moons):
    X, y = moons
    evaluation = tune(X, y, **ONE_SETTING).evaluation
    predicted = cross_val_predict(peer(), X, y, cv=folds())
    assert evaluation.source == "cross-validation"
    np.testing.assert_array_equal(evaluation.confusion, confusion_matrix(y, predicted))
    assert {m.row for m in evaluation.mistakes} == set(np.flatnonzero(predicted != y))


def test_the_surest_test_mistakes_come_first(moons):
    X_test, y_test = make_moons(100, noise=0.4, random_state=2)
    result = tune(*moons, test=(X_test, y_test), **ONE_SETTING)
    rows = [mistake.row for mistake in result.evaluation.mistakes]
    sureness = np.abs(peer().fit(*moons).decision_function(X_test[rows]))
    assert len(rows) > 3
    assert np.all(np.diff(sureness) < 0.01)
    np.testing.assert_array_equal(result.evaluation.mistakes[0].features, X_test[rows[0]])


def test_a_class_that_only_the_test_rows_have_is_an_error_for_each(moons):
    X, y = moons
    with pytest.warns(UserWarning, match="'7', which the training data lacks"):
        result = tune(X, y, test=(X[:4], [7.0] * 4), **ONE_SETTING)
    assert result.test_score == 0
    assert result.evaluation.classes == ("0", "1", "7")


def test_data_frames_are_matched_by_name(moons):
    X, y = moons
    frame = pd.DataFrame(X, columns=["a", "b"])
    result = tune(frame, pd.Series(y), test=(frame[["b", "a"]], y), **ONE_SETTING)
    assert result.test_score == pytest.approx(peer().fit(X, y).score(X, y))


def test_pca_takes_counts_shares_and_none():
    X, y = load_iris(return_X_y=True)
    result = tune(X, y, pca=[1, 0.99, None], neighbors=3)
    assert {c.params.get("pca") for c in result.candidates} == {1, 0.99, None}


def test_wide_empty_data_stays_sparse_in_either_container():
    generator = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = (generator.random((60, 3000)) < 0.005) * generator.random((60, 3000))
    X[:, :8] = y[:, None]
    results = [tune(rows, y, kernel="linear", C=1) for rows in (X, sparse.csr_matrix(X))]
    for result in results:
        assert result.best_params["scale"] == "maxabs"
        assert sparse.issparse(result.model[-1].support_vectors_)
    assert results[0].cv_score == results[1].cv_score > 0.9


def test_narrow_sparse_data_gives_the_dense_result(moons):
    X, y = moons
    dense, packed = (tune(rows, y, neighbors=[1, 5]) for rows in (X, sparse.csr_array(X)))
    assert packed.best_params == dense.best_params
    assert packed.best_params["scale"] == "range"


def test_fractional_labels_stay_distinct():
    X, y = make_blobs(40, centers=[[0], [9]], random_state=0)
    result = tune(X, np.array([0.2, 0.7])[y], test=(X, np.array([0.2, 0.7])[y]), **ONE_SETTING)
    assert result.evaluation.classes == ("0.2", "0.7")
    assert result.test_score == 1


@pytest.mark.parametrize(("rare_rows", "n_folds"), [(3, 3), (2, 2), (1, 5)])
def test_a_small_class_runs_and_warns_once(rare_rows, n_folds):
    X, y = make_blobs([20, rare_rows], centers=[[0, 0], [9, 9]], random_state=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = tune(X, y, kernel="linear", neighbors=1)
    assert [str(warning.message) for warning in caught] == [result.notes[0]]
    assert result.folds == n_folds
    assert result.model.classes_.tolist() == [0, 1]


ROWS = np.arange(60.0).reshape(30, 2)
LABELS = np.arange(30) % 3


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        (ROWS, np.arange(30), {}, "regression or an id column"),
        (ROWS, np.arange(30) % 25 / 7, {"task": "classification"}, "regression or an id column"),
        (ROWS, np.zeros(30), {}, "one class only"),
        (ROWS[:3], LABELS[:3], {}, "single row of each class"),
        (ROWS, LABELS[:29], {}, "one label for each row"),
        (ROWS, None, {}, "no labels"),
        (np.where(ROWS == 5, np.inf, ROWS), LABELS, {}, "row 3, column 2: infinity"),
        ([[1], [2, 3]] * 15, LABELS, {}, "table"),
        (ROWS, LABELS, {"test": (ROWS[:, :1], LABELS)}, "has 1 features"),
        (ROWS, LABELS, {"test": ROWS}, "not a pair"),
        (ROWS, LABELS, {"folds": 1}, "folds cannot be 1"),
        (ROWS, LABELS, {"seed": -1}, "seed cannot be -1"),
        (ROWS, LABELS, {"threads": 0}, "threads cannot be 0"),
        (ROWS, LABELS, {"memory": 500}, "500MB or 2GB"),
        (ROWS, LABELS, {"metric": "luck"}, "balanced_accuracy"),
        (ROWS, LABELS, {"metric": "roc_auc"}, "needs two classes"),
        (ROWS, LABELS, {"pca": 3}, "at most 2"),
        (ROWS, LABELS, {"neighbors": 25}, "at most 24"),
    ],
)
def test_bad_input_names_its_cause(X, y, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(X, y, **options)
