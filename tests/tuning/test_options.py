"""Options that reach beyond the grid: splits, weights, scorers and the time limit."""

import inspect
import itertools

import numpy as np
import pytest
from problems import blobs
from sklearn import svm
from sklearn.datasets import make_moons
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score, fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import (
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin
from widemargin import tune
from widemargin.errors import InputError
from widemargin.tuning import clock, ranges, winner
from widemargin.tuning.options import OPTIONS, parse_seconds

ONE_SETTING = {"kernel": "rbf", "C": 2, "gamma": 0.5, "scale": "standard"}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
X, CODES = make_moons((60, 100), noise=0.35, random_state=0)
Y = np.array(["ill", "well"])[CODES]


def peer(**params):
    return make_pipeline(StandardScaler(), svm.SVC(C=2, gamma=0.5, **params))


def test_the_function_takes_every_option_that_is_not_about_files():
    wanted = {name for name, option in OPTIONS.items() if option.group != "reading"}
    assert wanted - {"scheduler"} <= inspect.signature(tune).parameters.keys()


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), [(range(100), range(100, 160))]], ids=repr)
def test_the_users_splits(cv):
    arrays = [tuple(map(np.asarray, split)) for split in check_cv(cv).split(X)]
    expected = cross_val_score(peer(), X, Y, cv=arrays)
    assert tune(X, Y, cv=cv, **ONE_SETTING).best.fold_scores == pytest.approx(expected)


def test_sample_weights_count_in_fits_and_scores():
    weights = np.random.default_rng(0).exponential(size=len(Y))
    expected = [
        peer().fit(X[a], Y[a], svc__sample_weight=weights[a]).score(X[b], Y[b], weights[b])
        for a, b in FOLDS.split(X, Y)
    ]
    result = tune(X, Y, sample_weight=weights, **ONE_SETTING)
    whole = peer().fit(X, Y, svc__sample_weight=weights)
    assert result.fold_scores == pytest.approx(expected)
    np.testing.assert_allclose(
        result.model.decision_function(X), whole.decision_function(X), atol=0.01
    )


@pytest.mark.parametrize("given", [{"ill": 5}, "ill=5", ["ill=5", "well=1"]], ids=repr)
def test_class_weights_by_name(given):
    result = tune(X, Y, class_weight=given, **ONE_SETTING)
    expected = cross_val_score(peer(class_weight={"ill": 5}), X, Y, cv=FOLDS)
    assert result.fold_scores == pytest.approx(expected)
    assert result.model[-1].class_weight_.tolist() == [5, 1]


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(fbeta_score, beta=2, pos_label="ill"),
        get_scorer("roc_auc"),
        lambda model, X, y: np.mean(model.predict(X) == y),
    ],
    ids=["f2", "auc", "function"],
)
def test_a_scorer_sees_the_users_labels(scorer):
    result = tune(X, Y, metric=scorer, **ONE_SETTING)
    expected = cross_val_score(peer(), X, Y, cv=FOLDS, scoring=scorer)
    assert result.best.fold_scores == pytest.approx(expected, abs=0.005)


def test_average_precision_is_that_of_the_rarer_class():
    scorer = make_scorer(
        average_precision_score, response_method="decision_function", pos_label="ill"
    )
    result = tune(X, Y, metric="average_precision", **ONE_SETTING)
    expected = cross_val_score(peer(), X, Y, cv=FOLDS, scoring=scorer)
    assert result.best.fold_scores == pytest.approx(expected, abs=0.005)
    assert result.evaluation.ranking.positive == 0


def test_probabilities_cost_no_further_fit(monkeypatch):
    rows, labels = blobs(300, spread=2)
    inner = make_pipeline(
        StandardScaler(), widemargin.SVC(C=2, gamma=0.5, probability=True, random_state=0)
    )
    expected = inner.fit(rows, labels).predict_proba(rows)
    monkeypatch.setattr(widemargin.svm.classifier, "train_with_folds", None)
    found = tune(rows, labels, **ONE_SETTING).model.predict_proba(rows)
    assert np.abs(found - expected).mean() < 0.02


def test_the_reference_is_ridge_on_the_same_folds():
    values = X[:, 0] + X[:, 1] ** 2
    linear = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 7)))
    expected = cross_val_score(linear, X, values, cv=KFold(5, shuffle=True, random_state=0))
    assert tune(X, values, neighbors=3).reference.fold_scores == pytest.approx(expected)


def test_a_result_that_should_not_be_trusted_says_so():
    assert tune(X[:100], Y[:100], test=(X[100:], Y[100:]), **ONE_SETTING).warnings == ()
    with pytest.warns(UserWarning, match="not clearly better"):
        tune(X, np.random.default_rng(0).permutation(Y), **ONE_SETTING)
    with pytest.warns(UserWarning, match="far worse than the cross-validated"):
        tune(X[:100], Y[:100], test=(-X[100:], Y[100:]), **ONE_SETTING)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": [(range(99), range(98, 160))]}, "both sides"),
        ({"cv": [(range(99), [999])]}, "cv cannot split"),
        ({"cv": FOLDS, "folds": 5}, "leave out folds"),
        ({"sample_weight": [1, 2]}, "each of the 160 rows"),
        ({"sample_weight": np.ones(160), "neighbors": 1}, "take no sample_weight"),
        ({"class_weight": {"sick": 2}}, "one of 'ill', 'well'"),
        ({"metric": lambda model, X, y: model.n_support_.sum()}, "scorer cannot be used"),
        ({"time": "soon"}, "30s, 5m or 2h"),
        ({"time": 9, "nested": True}, "time limit"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        tune(X, Y, **options)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("5m", 300), ("1h 30 min", 5400), (".5s", 0.5)]
)
def test_lengths_of_time(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.fixture
def ticks(monkeypatch):
    """Each reading of the clock takes a second, and 600 rows are many."""
    readings = itertools.count()
    for module in (clock, winner):
        monkeypatch.setattr(module, "perf_counter", lambda: next(readings))
    monkeypatch.setattr(ranges, "SAMPLE_ROWS", 100)


@pytest.mark.usefixtures("ticks")
def test_with_no_time_at_all_there_is_still_a_model():
    rows, labels = blobs(600, spread=1)
    result = tune(rows, labels, time=1, kernel="rbf", neighbors=[1, 3])
    notes = " ".join(result.notes)
    assert len(result.candidates) == 2
    assert "64 candidates of RBF SVM; scoring on all 600 rows" in notes
    assert f"a final fit to {result.best.n_rows} of the 600 rows" in notes
    assert result.model.score(rows, labels) > 0.9


@pytest.mark.usefixtures("ticks")
def test_with_ample_time_nothing_is_left_out():
    result = tune(*blobs(600, spread=2), time="1000h", kernel="rbf", gamma=0.5)
    assert (result.best.n_rows, result.model[-1].shape_fit_[0]) == (600, 600)
    assert "time limit" not in " ".join(result.notes)


def test_progress_covers_the_whole_run(monkeypatch):
    shown = []
    watched = clock.Clock(lambda *given: shown.append(given))
    monkeypatch.setattr(widemargin.api, "Clock", lambda *_: watched)
    tune(X, Y, kernel="rbf", gamma=0.5, folds=2, nested=True)
    fractions = [fraction for _, fraction in shown]
    assert fractions == sorted(fractions)
    assert max(f for stage, f in shown if not stage.startswith("Outer")) < 0.7 < fractions[-1] <= 1


@pytest.mark.parametrize("keyword", ["y", "groups", "sample_weight"])
def test_a_columns_name_in_place_of_its_values_gets_the_remedy(keyword):
    with pytest.raises(InputError, match=rf"Give {keyword}=X\['site'\]"):
        tune(np.eye(8), **{"y": np.arange(8) % 2, keyword: "site"})


def test_folds_too_small_for_the_metric_get_the_remedy():
    splits = [(np.arange(2, 20), [0]), (np.arange(2, 20), [1])]
    with pytest.raises(InputError, match=r"undefined on a fold\. Give folds with more rows"):
        tune(np.eye(20), np.arange(20) ** 1.5, cv=splits, neighbors=3)


@pytest.mark.parametrize("split", [(range(19), [19]), (range(10), range(10, 20))])
def test_splits_that_allow_no_score_are_refused(split):
    with pytest.raises(InputError, match="cv must validate two rows"):
        tune(np.eye(20), np.arange(20) // 10, cv=[split])
