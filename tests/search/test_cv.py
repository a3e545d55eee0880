"""What the searches share, and what they do when fits go wrong."""

import pickle

import numpy as np
import pytest
from conformance import assert_conforms
from optimality import kkt_errors
from problems import blobs
from sklearn import model_selection
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.pipeline import make_pipeline

import widemargin
from widemargin import SVC, SVR, GridSearchCV, KNeighborsClassifier, NuSVC, _core
from widemargin.engine.tasks import reporting
from widemargin.search import sharing

X, Y = blobs(90, spread=2)


@pytest.mark.parametrize(
    ("kind", "model", "options"),
    [("GridSearchCV", SVC(), {}), ("RandomizedSearchCV", SVR(), {"n_iter": 2, "random_state": 0})],
)
def test_check_estimator(kind, model, options):
    ours, peer = (
        getattr(home, kind)(model, {"C": [1, 2]}, cv=2, error_score="raise", **options)
        for home in (widemargin, model_selection)
    )
    assert_conforms(ours, peer)


@pytest.mark.parametrize(
    ("model", "grid", "function", "calls"),
    [
        (SVC(), {"C": [1, 2, 4], "kernel": ["poly", "rbf"], "gamma": [0.1, "scale"]}, "train", 1),
        (KNeighborsClassifier(), {"n_neighbors": range(1, 15)}, "nearest", 5),
    ],
)
def test_work_is_shared(monkeypatch, model, grid, function, calls):
    native, seen = getattr(_core, function), []
    monkeypatch.setattr(_core, function, lambda *given: seen.append(given) or native(*given))
    GridSearchCV(model, grid, refit=False).fit(*blobs(90, 30))
    assert len(seen) == calls


@pytest.mark.parametrize("machine", [SVC, SVR])
def test_every_fit_along_a_path_is_exact(machine):
    X, y = blobs(300, spread=2)
    train = np.random.default_rng(0).permutation(200)

    def check(model, rows, labels):
        found = kkt_errors(model, X[train], y[train])
        assert found.max() <= 2 * model.tol
        assert (found[:, 0] <= model.kkt_gap_).all()
        return len(model.support_)

    grid = {"C": np.logspace(-2, 3, 8), "kernel": ["linear", "poly", "rbf", "sigmoid"]}
    options = {"cv": [(train, np.arange(200, 300))], "scoring": check, "error_score": "raise"}
    assert GridSearchCV(machine(), grid, **options).fit(X, y).best_score_ > 100


def test_fits_in_several_batches(compare, monkeypatch):
    monkeypatch.setattr(sharing, "_BATCH_BYTES", 20_000)
    compare(SVC(tol=1e-8), {"C": [0.1, 1], "gamma": [0.01, 0.1, 1]}, X, Y)


@pytest.mark.parametrize("error_score", [np.nan, -7])
@pytest.mark.parametrize(
    ("model", "grid", "reason"),
    [
        (SVC(), {"C": [-1, 1]}, "'C' parameter"),
        (SVC(kernel="poly", gamma=1), {"degree": [900, 2]}, "poly kernel overflows"),
        (SVC(), {"class_weight": [{0: 0, 1: 0}, None]}, "same class"),
        (NuSVC(), {"nu": [1.5, 0.7]}, "'nu' parameter"),
        (make_pipeline(PCA(), SVC()), {"pca__n_components": [99, 2]}, "n_components=99"),
    ],
)
def test_a_failed_candidate_spares_the_others(compare, model, grid, reason, error_score):
    compare(model, grid, X, Y, error_score=error_score, return_train_score=True, tolerance=0.04)
    with pytest.warns(FitFailedWarning, match=f"(?s)5 fits failed out of a total of 10.*{reason}"):
        assert GridSearchCV(model, grid, error_score=0).fit(X, Y).best_index_ == 1
    with pytest.raises(ValueError, match=reason):
        GridSearchCV(model, grid, error_score="raise").fit(X, Y)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_more_neighbours_than_rows():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 60, 61]}, cv=3)
    with pytest.warns(FitFailedWarning, match="n_neighbors = 61, n_samples_fit = 60"):
        scores = search.fit(X, Y).cv_results_["mean_test_score"]
    assert np.isnan(scores).tolist() == [False, False, True]


def test_a_fold_with_one_class(compare):
    splits = [(np.flatnonzero(Y == 0), np.arange(9)), (np.arange(60), np.arange(60, 90))]
    compare(SVC(tol=1e-8), {"C": [1, 10]}, X, Y, cv=splits, error_score=0)


def test_all_fits_failing_is_an_error():
    with pytest.raises(ValueError, match=r"(?s)All the 10 fits failed.*NaN"):
        GridSearchCV(SVC(), {"C": [1, 2]}).fit(X * np.nan, Y)


def test_a_failing_scorer_spares_the_others(compare):
    scoring = {"sound": "accuracy", "unsound": "roc_auc"}
    compare(SVC(tol=1e-8), {"C": [1, 10]}, X, Y, scoring=scoring, refit=False, error_score=-1)


def test_a_scorer_must_return_a_number():
    with pytest.raises(ValueError, match="must return a number"):
        GridSearchCV(SVC(), {"C": [1]}, scoring=lambda *_: "good", error_score="raise").fit(X, Y)


def test_weights_of_the_wrong_length():
    with pytest.raises(ValueError, match="sample_weight"):
        GridSearchCV(SVC(), {"C": [1]}).fit(X, Y, sample_weight=[1, 2])


def test_unconverged_fits_warn_once():
    with pytest.warns(ConvergenceWarning, match="5 of 10 fits") as caught:
        GridSearchCV(SVC(), {"max_iter": [2, -1]}, refit=False).fit(X, Y)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_callers_objects_are_left_alone():
    given = SVC()
    pipeline = make_pipeline(PCA(2), SVC())
    search = GridSearchCV(pipeline, {"svc": [given], "svc__C": [2]}, n_jobs=2).fit(X, Y)
    assert vars(given) == vars(pipeline[1]) == vars(SVC())
    assert vars(pipeline[0]) == vars(PCA(2))
    assert search.best_estimator_[1].get_params() == SVC(C=2).get_params()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_progress_only_rises():
    fractions = []
    with reporting(fractions.append):
        grid = {"pca__n_components": [1, 2]}
        GridSearchCV(make_pipeline(PCA(), SVC()), grid, refit=False).fit(X, Y)
    assert fractions == sorted(fractions)
    assert 0.8 < fractions[-1] <= 1
