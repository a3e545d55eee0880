import pickle
from collections import Counter

import numpy as np
import pytest
from conformance import assert_conforms
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn import neighbors as peer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    GridSearchCV,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    load_model,
    save_model,
)

KINDS = [KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors]
rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(200, 8)), rng.normal(size=(60, 8))
LABELS = np.digitize(X[:, :2] + rng.normal(size=(200, 2)), [-0.5, 0.5])


def gaussian(distances):
    return np.exp(-(distances**2))


def peer_of(kind):
    return getattr(peer, kind.__name__)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["minkowski", "cosine", "precomputed"])
def test_conforms_to_scikit_learn(kind, metric):
    assert_conforms(kind(metric=metric), peer_of(kind)(metric=metric))


@pytest.mark.parametrize("kind", KINDS)
def test_defaults_are_those_of_scikit_learn(kind):
    assert kind().get_params().items() >= peer_of(kind)().get_params().items()


@pytest.mark.parametrize("weights", ["uniform", "distance", gaussian])
@pytest.mark.parametrize("y", [LABELS[:, 0], LABELS, LABELS.astype(str), np.arange(200) // 2])
@pytest.mark.parametrize("queries", [QUERIES, X[:20], None])
def test_votes_agree_with_scikit_learn(weights, y, queries):
    ours = KNeighborsClassifier(4, weights=weights).fit(X, y)
    theirs = peer.KNeighborsClassifier(4, weights=weights).fit(X, y)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_array_equal(ours.predict(queries), theirs.predict(queries), strict=True)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), strict=True)


@pytest.mark.parametrize("weights", ["uniform", "distance", gaussian])
@pytest.mark.parametrize("y", [X[:, 0], X[:, :1], X[:, :3], LABELS])
@pytest.mark.parametrize("queries", [QUERIES, X[:20], None])
def test_means_agree_with_scikit_learn(weights, y, queries):
    ours = KNeighborsRegressor(weights=weights).fit(X, y)
    theirs = peer.KNeighborsRegressor(weights=weights).fit(X, y)
    assert_allclose(ours.predict(queries), theirs.predict(queries), strict=True)


def test_a_tie_can_go_to_the_nearest_of_the_tied_classes():
    model = KNeighborsClassifier(7, tie_break="nearest").fit(X, LABELS)
    votes = LABELS[model.kneighbors(QUERIES, return_distance=False)].mT
    # Among equal counts, most_common keeps the order in which they first came.
    wanted = [[Counter(output).most_common(1)[0][0] for output in query] for query in votes]
    assert_array_equal(model.predict(QUERIES), wanted)
    assert (model.set_params(tie_break="first").predict(QUERIES) != wanted).any()


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(("rule", "message"), [(np.zeros_like, "zero weights"), (np.sum, "shape")])
def test_unusable_weights_are_refused(kind, rule, message):
    with pytest.raises(ValueError, match=message):
        kind(weights=rule).fit(X, LABELS).predict(QUERIES)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("y", [LABELS[:, 0], LABELS])
@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, X[:, :3]),
        ({"metric": "cosine"}, sparse.csr_array(X)),
        ({"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 9)}}, X),
        ({"metric": "nan_euclidean"}, np.where(X > 2, np.nan, X)),
        ({"metric": "precomputed"}, np.abs(X @ X.T)),
    ],
)
def test_models_survive_saving_and_pickling(kind, y, options, rows, tmp_path):
    def answers(model):
        return getattr(model, "predict", model.kneighbors)(rows)

    model = kind(**options).fit(rows, y)
    wanted = answers(model)
    save_model(model, tmp_path / "model.wm")
    assert_array_equal(answers(load_model(tmp_path / "model.wm")), wanted)
    assert_array_equal(answers(pickle.loads(pickle.dumps(model))), wanted)


@pytest.mark.parametrize(
    ("kind", "y", "scoring"),
    [
        (KNeighborsClassifier, LABELS[:, 0], ["accuracy", "neg_log_loss"]),
        (KNeighborsClassifier, LABELS[:, 0] > 0, ["f1", "roc_auc"]),
        (KNeighborsRegressor, X[:, 0] ** 3, ["r2", "neg_mean_absolute_error"]),
    ],
)
def test_one_search_for_each_fold_and_metric_scores_every_k(kind, y, scoring, monkeypatch):
    searches, kneighbors = [], kind.kneighbors
    monkeypatch.setattr(
        kind, "kneighbors", lambda *args: searches.append(args) or kneighbors(*args)
    )
    grid = {"n_neighbors": [1, 4, 9], "weights": ["uniform", "distance"], "p": [1, 2]}
    grid = {f"{kind.__name__.lower()}__{name}": values for name, values in grid.items()}
    ours, theirs = (
        search(make_pipeline(StandardScaler(), final()), grid, scoring=scoring, refit=False, cv=3)
        .fit(X, y)
        .cv_results_
        for search, final in [(GridSearchCV, kind), (model_selection.GridSearchCV, peer_of(kind))]
    )
    for name in scoring:
        assert_allclose(ours[f"mean_test_{name}"], theirs[f"mean_test_{name}"])
    assert len(searches) == 3 * 2
