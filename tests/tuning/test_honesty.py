"""The figures that `tune` prints can be defended."""

import numpy as np
import pytest
from problems import blobs, wilson
from sklearn import svm
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import tune
from widemargin.errors import InputError

ONE_SETTING = {"kernel": "rbf", "C": 2, "gamma": 0.1, "scale": "standard"}
FEW = {"kernel": "linear", "C": [0.01, 1], "neighbors": [1, 5]}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def peer(*steps):
    return make_pipeline(*steps, StandardScaler(), svm.SVC(C=2, gamma=0.1))


def noise(seed):
    return np.random.default_rng(seed).normal(size=(200, 2000)), np.repeat([0, 1], [180, 20])


def selected(X, y, seed=0):
    with pytest.warns(UserWarning, match="imbalanced"):
        return tune(
            X, y, select=50, nested=True, metric="balanced_accuracy", seed=seed, folds=3, **FEW
        )


@pytest.mark.slow
def test_selecting_from_pure_noise_scores_as_chance_does():
    scores = [selected(*noise(seed), seed).nested_score for seed in range(5)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


def test_selection_finds_a_planted_signal():
    X, y = noise(0)
    X[y == 1, :25] += 2
    result = selected(X, y)
    assert result.nested_score > 0.85
    assert set(result.model[0].ranking_[:25]) == set(range(25))


def test_filling_and_selection_are_fitted_inside_each_fold():
    X, y = blobs(120, 30, spread=4)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    expected = cross_val_score(peer(SimpleImputer(), SelectKBest(k=5)), X, y, cv=FOLDS)
    assert tune(X, y, select=5, **ONE_SETTING).candidates[0].fold_scores == pytest.approx(expected)


def test_repeats_are_scikit_learns():
    X, y = blobs(90, spread=2)
    expected = cross_val_score(
        peer(), X, y, cv=RepeatedStratifiedKFold(n_repeats=3, random_state=0)
    )
    result = tune(X, y, repeats=3, **ONE_SETTING)
    assert result.candidates[0].fold_scores == pytest.approx(expected)
    assert result.evaluation.confusion.sum() == 90


def test_the_nested_score_is_that_of_a_search_inside_a_search():
    X, y = blobs(150, spread=2.5)
    search = GridSearchCV(peer(), {"svc__gamma": [0.1, 3]}, cv=FOLDS)
    result = tune(X, y, nested=True, **ONE_SETTING | {"gamma": [0.1, 3]})
    assert result.nested_scores == pytest.approx(cross_val_score(search, X, y, cv=FOLDS))


def test_groups_stop_a_model_from_recognising_its_patients():
    rng, groups = np.random.default_rng(0), np.arange(60).repeat(5)
    X, y = rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (300, 8)), groups % 2
    assert tune(X, y, neighbors=1).cv_score == 1
    result = tune(X, y, neighbors=1, groups=groups, nested=True, holdout=0.3, repeats=2)
    assert max(result.cv_score, result.nested_score, result.test_score) < 0.75


def test_a_holdout_plays_no_part_in_the_fit():
    rng = np.random.default_rng(0)
    result = tune(rng.normal(size=(200, 5)), np.arange(200) % 2, neighbors=1, holdout=0.25)
    assert (result.n_samples, result.evaluation.confusion.sum(axis=1).tolist()) == (150, [25, 25])
    assert result.test_score < 0.7
    assert result.test_interval == pytest.approx(wilson(50 * result.test_score, 50), abs=1e-6)


def test_a_holdout_beside_a_labelled_test_set_is_refused():
    X, y = blobs()
    with pytest.raises(InputError, match="Leave out the holdout"):
        tune(X[:99], y[:99], test=(X[99:], y[99:]), holdout=0.2)


def test_the_curves_have_scikit_learns_areas():
    X, y = blobs(300, n_classes=2, spread=3)
    ranking = tune(X[:200], y[:200], test=(X[200:], y[200:]), **ONE_SETTING).evaluation.ranking
    values = peer().fit(X[:200], y[:200]).decision_function(X[200:])
    expected = [score(y[200:], values) for score in (roc_auc_score, average_precision_score)]
    assert [ranking.roc_auc, ranking.average_precision] == pytest.approx(expected, abs=2e-3)


def test_rows_in_both_training_and_test_data_are_counted():
    X, y = blobs()
    with pytest.warns(UserWarning, match="has 10 of its 60 rows in the training data"):
        tune(X[:100], y[:100], test=(X[90:], y[90:]), neighbors=3)


@pytest.mark.parametrize("are_repeated", [False, True])
def test_a_few_copies_are_no_groups_if_the_test_rows_repeat_them_too(are_repeated):
    rows = np.random.default_rng(0).normal(size=(240, 3))
    X, others = np.r_[rows[:200], rows[:30]], rows[190:] if are_repeated else rows[200:]
    result = tune(X, X[:, 0] + X[:, 1] > 0, test=(others, None), neighbors=3)
    assert any("copies of others" in note for note in result.notes) != are_repeated


def test_a_group_without_weight_is_as_if_it_were_not_there():
    (X, y), groups = blobs(120, spread=3), np.arange(120) % 4
    kept, options = groups > 0, {"folds": 3, **ONE_SETTING}
    expected = tune(X[kept], y[kept], groups=groups[kept], **options)
    found = tune(X, y, groups=groups, sample_weight=1.0 * kept, **options)
    assert found.fold_scores == pytest.approx(expected.fold_scores)
    with pytest.raises(InputError, match="only weights of 0"):
        tune(X, y, cv=[(np.flatnonzero(kept), np.flatnonzero(~kept))], sample_weight=1.0 * kept)


def test_the_script_leaves_out_the_holdout_as_the_model_does():
    X, y = blobs(120, spread=4)
    result, names = tune(X, y, holdout=0.4, **ONE_SETTING), {"X": X, "y": y}
    exec(result.python, names)
    assert np.array_equal(names["model"].predict_proba(X), result.model.predict_proba(X))


@pytest.mark.parametrize("family", ["svm", "ridge", "linear"])
def test_the_weights_unit_makes_no_difference_to_a_search(family):
    X, y = blobs(60, n_classes=2, spread=3)
    options = {"family": family, "folds": 2} | ({} if family == "linear" else {"kernel": "rbf"})
    ones, large = (tune(X, y, sample_weight=np.full(60, 4.0**n), **options) for n in (0, 9))
    path, power = ("alpha", 9) if family == "ridge" else ("C", -9)
    assert large.best_params[path] == ones.best_params[path] * 4.0**power
    assert (large.cv_score, large.reference.score) == pytest.approx(
        (ones.cv_score, ones.reference.score)
    )


def test_the_weights_unit_makes_no_difference_to_free_text():
    random = np.random.default_rng(0)
    y, words = random.integers(2, size=90), np.array([f"word{at}" for at in range(30)])
    texts = [" ".join(words[random.integers(20, size=8) + 6 * label]) for label in y]
    ones, large = (tune(texts, y, sample_weight=np.full(90, 4.0**n)) for n in (0, 5))
    assert {each.params["C"] * 4**5 for each in large.candidates} == {0.5, 2}
    found, expected = (each.model.predict_proba(texts) for each in (large, ones))
    assert found == pytest.approx(expected, abs=0.005)  # The solver stops within its tolerance.
