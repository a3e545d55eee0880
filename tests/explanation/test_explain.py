from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import table_models
from saved_models import QUERIES
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC as TheirSVC

import widemargin as wm
from widemargin import explain
from widemargin.images import Deskew
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.target import TransformedTarget

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(size=(60, 8))
VALUES = 5 * X[:, 0] * X[:, 1] * X[:, 2] + np.sin(4 * X[:, 3]) + X[:, 4] + 2
CLASSES = np.where(np.median(VALUES) < VALUES, "yes", "no")
FRAME = pd.DataFrame(X, columns=list("abcdefgh")).assign(
    b=np.array(["red", "green", "blue"])[(3 * X[:, 1]).astype(int)],
    c=np.where(X[:, 5] < 0.2, np.nan, X[:, 2]),
)
TEXTS = ["Win a free prize now", "see you at home", "free entry, win cash", "home for dinner"] * 5


def enumerated(score, row, background):
    """Shapley's formula over all coalitions. Absent columns take every mix of the background."""
    choices = pd.concat([pd.DataFrame(row), pd.DataFrame(background)], ignore_index=True)
    n_choices, width = choices.shape
    picks = np.array(list(product(range(n_choices), repeat=width)))
    rows = pd.DataFrame({c: choices[c].to_numpy()[picks[:, j]] for j, c in enumerate(choices)})
    worth = score(rows if isinstance(row, pd.DataFrame) else rows.to_numpy())
    worth = worth.reshape((n_choices,) * width)
    for axis in range(width):
        own, others = np.split(worth, [1], axis)
        worth = np.concatenate([others.mean(axis, keepdims=True), own], axis)
    sizes = np.indices((2,) * (width - 1)).sum(axis=0)
    weights = 1 / (width * np.vectorize(comb)(width - 1, sizes))
    gains = (np.diff(worth, axis=axis).squeeze(axis) for axis in range(width))
    return np.array([np.sum(weights * each) for each in gains]), worth.flat[0]


def fitted(model, rows=X):
    return model.fit(rows, CLASSES if is_classifier(model) else VALUES)


def score_of(model):
    return model.decision_function if is_classifier(model) else model.predict


def assert_adds_up(found):
    sums = np.asarray(found.contributions.sum(axis=1))
    np.testing.assert_allclose(found.base + sums, found.score, rtol=1e-6, atol=1e-6)


def learnt(kernel, final):
    learner = wm.MetricLearner(kernel, regression=is_regressor(final), n_steps=4)
    return make_pipeline(learner, final)


EXACT = {
    "rbf": wm.SVC(gamma=2, C=100),
    "sharp rbf": wm.SVR(gamma=300),
    "weighted laplacian": wm.KernelRidge(0.01, kernel="laplacian", gamma=np.arange(8) / 4),
    "chi2": wm.KernelRidgeClassifier(kernel="chi2", gamma=1),
    "matern": wm.KernelRidge(0.001, kernel="matern", gamma=0.3, fit_intercept=True),
    "linear kernel": make_pipeline(wm.RangeScaler(), wm.SVC(kernel="linear")),
    "linear after PCA": make_pipeline(StandardScaler(), PCA(4, whiten=True), wm.LinearSVR()),
    "blend of blends": BlendClassifier(
        [BlendClassifier([wm.SVC(), wm.LinearSVC()], [1, 2], [0.3, 0]), wm.SVC()], [0.5, 1], [0, 1]
    ),
    "scikit-learn's linear": LogisticRegression(),
    "selection": make_pipeline(wm.FeatureSelector(3), wm.NuSVC()),
    "blend": BlendRegressor([wm.SVR(), learnt("laplacian", wm.SVR())], [0.3, 0.8], 1.5),
}
EXACT_ON_FRAMES = {
    "table": make_pipeline(
        wm.KernelEncoder(),
        BlendClassifier(
            [learnt("laplacian", wm.KernelRidgeClassifier(kernel="laplacian", gamma=1)), wm.SVC()],
            [2, 0.5],
            [0.2, -0.1],
        ),
    ),
    "column transformer": make_pipeline(
        make_column_transformer((OneHotEncoder(), ["b"]), ("drop", ["c"]), remainder="passthrough"),
        wm.SVR(),
    ),
}


@pytest.mark.parametrize("name", [*EXACT, *EXACT_ON_FRAMES])
def test_exact_values_equal_the_enumeration_of_all_coalitions(name):
    rows = X if name in EXACT else FRAME
    model = fitted((EXACT | EXACT_ON_FRAMES)[name], rows)
    found = explain(model, rows[:1], background=rows[1:3])
    expected, base = enumerated(score_of(model), rows[:1], rows[1:3])
    assert found.is_exact
    assert np.abs(expected).max() > 0.05
    np.testing.assert_allclose(found.contributions[0], expected, rtol=0, atol=1e-6)
    assert found.base[0] == pytest.approx(base, abs=1e-6)
    assert found.score == pytest.approx(score_of(model)(rows[:1]))


@pytest.mark.parametrize(
    "model",
    [
        wm.SVR(kernel="poly", coef0=1),
        learnt("matern", wm.KernelRidge(0.1, kernel="matern", gamma=1)),
        make_pipeline(PCA(5), wm.SVC()),
        wm.KNeighborsRegressor(20),
    ],
    ids=["poly", "mixed matern", "PCA", "k-NN"],
)
def test_estimates_say_so_and_approach_the_enumeration(model):
    expected, _ = enumerated(score_of(fitted(model)), X[:1], X[1:3])
    found = explain(model, X[:1], background=X[1:3], n_orders=64)
    assert not found.is_exact
    assert "estimates" in found.note
    assert_adds_up(found)
    np.testing.assert_allclose(found.contributions[0], expected, atol=0.1 * np.abs(expected).max())


@pytest.mark.parametrize("kernel", ["laplacian", "matern"])
def test_the_default_background_is_the_rows_that_the_model_holds(kernel):
    model = fitted(learnt(kernel, wm.KernelRidge(kernel=kernel, gamma=1)))
    given = explain(model, X[:3], background=X)
    np.testing.assert_allclose(explain(model, X[:3]).contributions, given.contributions, atol=1e-9)


def test_many_columns_need_few_nodes_and_still_add_up():
    rows = RANDOM.normal(size=(80, 300))
    model = wm.KernelRidge(0.01, kernel="rbf", gamma=0.01).fit(rows, rows[:, 0])
    found = explain(model, rows[:2])
    np.testing.assert_allclose(found.base + found.contributions.sum(1), found.score, atol=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "matern", "linear", "poly"])
def test_a_sparse_entry_is_zero_when_absent(kernel):
    rows = sparse.csr_array(X * (X > 0.4) * (np.arange(60) != 1)[:, None])
    model = fitted(wm.SVR(kernel=kernel, degree=2), rows)
    found = explain(model, rows[:2])
    expected, _ = enumerated(model.predict, rows[:1].toarray(), np.zeros((1, 8)))
    assert sparse.issparse(found.contributions)
    # Walking each order both ways is exact for a polynomial of degree 2.
    np.testing.assert_allclose(found.contributions.toarray(), [expected, np.zeros(8)], atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_row_gets_the_same_values_in_any_batch(kernel, monkeypatch):
    model = wm.SVC(kernel=kernel).fit(X, np.arange(60) % 3)
    alone = explain(model, X[4:5])
    monkeypatch.setattr("widemargin.explanation.game._BATCH_VALUES", 2000)
    np.testing.assert_allclose(explain(model, X[:7]).contributions[4:5], alone.contributions)


def test_many_classes_set_the_predicted_one_against_the_next():
    labels = np.array(list("abc"))[np.argsort(np.argsort(VALUES)) // 20]
    members = [wm.KernelRidgeClassifier(), wm.SVC()]
    model = BlendClassifier(members, [2, 1], [0.1, 0, -0.2]).fit(X, labels)
    found, chances = explain(model, X[:9]), model.predict_proba(X[:9])
    assert [*found.rival, *found.favoured] == [*model.classes_[chances.argsort()[:, 1:].T.flat]]
    np.testing.assert_allclose(found.score, np.diff(np.log(np.sort(chances)))[:, 1])
    assert_adds_up(found)

    svm = wm.SVC(decision_function_shape="ovo").fit(X, labels)
    found = explain(svm, X[:9])
    pairs = [["ab", "ac", "bc"].index("".join(sorted(p))) for p in found.favoured + found.rival]
    np.testing.assert_allclose(found.score, abs(svm.decision_function(X[:9])[range(9), pairs]))


@pytest.mark.parametrize("inner", [wm.SVR(), BlendRegressor([wm.SVR(), wm.NuSVR()], [0.5, 0.5])])
def test_a_transformed_target_is_explained_in_its_own_unit(inner):
    model = fitted(TransformedTarget(inner, "log"))
    found = explain(model, X[:5])
    assert not found.is_exact
    np.testing.assert_allclose(found.score, model.predict(X[:5]))
    assert_adds_up(found)


def test_dates_and_vectors_count_as_the_columns_that_they_came_from():
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(900 * X[:, 0], "D")
    end = start + pd.to_timedelta(X[:, 1], "D")
    frame = pd.DataFrame({"from": start, "vector": list(X[:, 2:5]), "to": end, "same": 1.0})
    model = fitted(make_pipeline(wm.TableEncoder(), StandardScaler(), wm.SVR()), frame)
    found = explain(model, frame[:4])
    assert found.columns == ("from", "vector", "to", "same")
    assert (np.abs(found.contributions) > 1e-9).all(axis=0).tolist() == [True, True, True, False]
    assert not found.is_exact, "the time between two dates belongs to both"
    assert_adds_up(found)


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (wm.SVC(), lambda d: np.sum(d**2, axis=1)),
        (wm.KernelRidge(kernel="laplacian", gamma=np.arange(8)), lambda d: abs(d) @ np.arange(8)),
        (wm.KNeighborsClassifier(metric="chebyshev"), lambda d: abs(d).max(axis=1)),
    ],
)
def test_similar_rows_are_the_nearest_that_the_model_holds(model, metric):
    held, query = getattr(fitted(model), "support_", np.arange(60)), np.full((1, 8), 0.4)
    nearest = held[np.argsort(metric(X[held] - query))[:4]]
    assert explain(model, query, n_similar=4).similar.tolist() == [nearest.tolist()]


@pytest.mark.parametrize("name", [*table_models.OPTIONS, "values"])
def test_the_table_model_against_the_enumeration(name):
    model, rows = table_models.fitted(name), table_models.TRAIN
    found = explain(model, rows[:1], background=rows[1:3], n_orders=128)
    expected, base = enumerated(model.predict, rows[:1], rows[1:3])
    assert found.is_exact == (name in ("one cell", "linear", "compact"))
    assert found.score == pytest.approx(model.predict(rows[:1]))
    assert_adds_up(found)
    if name == "derived":  # A ratio's credit is halved between its two columns.
        found, expected = found.contributions[0, [0, 3, 4]], expected[[0, 3, 4]]
        np.testing.assert_allclose(found, expected, atol=0.15)
        return
    tolerance = 1e-6 if found.is_exact else 0.1 * np.abs(expected).max()
    np.testing.assert_allclose(
        [*found.contributions[0], *found.base], [*expected, base], 0, tolerance
    )


@pytest.mark.parametrize("name", ["one cell", "linear", "mixed", "cells", "compact", "classes"])
def test_the_table_model_is_measured_against_its_training_rows(name):
    model, rows = table_models.fitted(name), table_models.TRAIN
    found = explain(model, rows)
    assert_adds_up(found)
    if name != "classes":
        sizes = np.abs(found.contributions).mean()
        assert np.abs(found.contributions.mean(axis=0)).max() < 0.2 * sizes
    holds_rows = name not in ("linear", "compact")
    assert found.similar[:, :1].ravel().tolist() == [*range(len(rows))] * holds_rows


def test_a_words_contribution_is_that_of_its_terms():
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), wm.LinearSVC())
    model.fit(TEXTS, [1, 0] * 10)
    texts = ["Win a FREE zebra", ""]
    weights = model[0].transform(texts[:1]).toarray()[0] * model[-1].coef_[0]
    terms = dict(zip(model[0].get_feature_names_out(), weights, strict=True))
    pair = terms["win free"] / 3
    first, second = explain(model, texts).words
    assert [word.text for word in first] == ["Win", "a", "FREE", "zebra"]
    expected = [terms["win"] + pair, pair, terms["free"] + pair, 0]
    assert [word.contribution for word in first] == pytest.approx(expected)
    assert second == ()


@pytest.mark.parametrize("other_columns", [False, True])
def test_the_words_of_each_text_column_sum_to_its_contribution(other_columns):
    frame = pd.DataFrame({"size": X[:20, 0], "title": TEXTS, "body": ["今天 天气", "free 了"] * 10})
    encoder = wm.TextEncoder((1, 2), other_columns=other_columns)
    found = explain(make_pipeline(encoder, wm.SVR()).fit(frame, np.arange(20) % 2), frame[:2])
    assert found.contributions[:, 0].any() == other_columns
    assert [word.text for word in found.words[0]][-5:] == ["now", "今", "天", "天", "气"]
    for words, contributions in zip(found.words, found.contributions, strict=True):
        sums = [sum(w.contribution for w in words if w.column == name) for name in frame]
        assert sums == pytest.approx([0, *contributions[1:]])
    assert_adds_up(found)


def test_a_blend_of_text_and_numbers_credits_both():
    notes = [f"{text} on day number {at} of the trial" for at, text in enumerate(TEXTS * 3)]
    frame = pd.DataFrame({"size": X[:, 0], "note": notes})
    members = [make_pipeline(each, wm.SVR()) for each in (wm.TextEncoder(), wm.TableEncoder())]
    model = BlendRegressor(members, [0.5, 0.5]).fit(frame, X[:, 0] + np.arange(60) % 2)
    found = explain(model, frame[:2])
    np.testing.assert_allclose(found.score, model.predict(frame[:2]))
    assert np.abs(found.contributions).min() > 1e-4
    sums = [sum(word.contribution for word in words) for words in found.words]
    assert sums == pytest.approx(found.contributions[:, 1])
    assert_adds_up(found)


@pytest.mark.parametrize("steps", [[], [Deskew((12, 12))]], ids=["pixels", "recipe"])
def test_a_heat_map_is_hottest_where_the_classes_differ(steps):
    images = RANDOM.integers(0, 20, (40, 12, 12)).astype(float)
    images[:, 2:10, 4:8], images[::2, 4:8, :2], images[::2, 4:8, 10:] = 255, 255, 255
    model = make_pipeline(*steps, wm.SVC()).fit(images.reshape(40, -1), [1, 0] * 20)
    found = explain(model, images[:1].reshape(1, -1), image=None if steps else (12, 12))
    y, x = np.unravel_index(found.heat_maps[0].argmax(), (12, 12))
    assert (y in range(4, 8), x in (0, 1, 10, 11)) == (True, True)
    assert_adds_up(found)


FROZEN = sorted((Path(__file__).parents[1] / "model").glob("version-*/*.wm"))


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_stored_model_is_explained_or_refused(path):
    model = wm.load_model(path)
    if is_classifier(model) or is_regressor(model):
        found = explain(model, QUERIES[:2], n_orders=2)
        for each in found.values() if isinstance(found, dict) else [found]:
            assert each.contributions.shape == (2, 36)
            assert_adds_up(each)
    else:
        with pytest.raises(ValueError, match="Give a fitted classifier or regressor"):
            explain(model, QUERIES)


def test_a_search_stands_for_its_best_model():
    search = wm.GridSearchCV(wm.SVC(), {"C": [1, 3]}, cv=2).fit(X, CLASSES)
    assert explain(search, X[:2]).score == pytest.approx(search.decision_function(X[:2]))


def test_the_columns_for_a_file_name_the_largest_reasons():
    rows = pd.DataFrame({"small": [0, 1, 0], "large": [0, 0, 1]})
    model = wm.KernelRidge(1e-9).fit(rows, [0, 0.25, -1500])
    table = explain(model, rows[:1] + 1, background=rows[:1], n_similar=1).as_columns()
    assert table.pop("reasons").tolist() == ["large -1,500; small +0.25"]
    assert list(table) == ["similar_rows", "score", "base", *(f"contribution_{c}" for c in rows)]


def test_what_cannot_be_explained_is_refused_with_its_cause():
    hidden = make_pipeline(FunctionTransformer(lambda rows: rows[["a"]]), wm.SVC())
    for model, rows, options, cause in [
        (wm.SVC(), X, {}, "not fitted"),
        (fitted(wm.SVC(kernel="precomputed"), X @ X.T), X @ X.T, {}, "precomputed"),
        (wm.KernelRidge().fit(X, X[:, :2]), X, {}, "several outputs"),
        (fitted(hidden, FRAME), FRAME, {}, "FunctionTransformer"),
        (fitted(wm.SVC()), X[:, :3], {}, "3 features"),
        (fitted(wm.SVC()), X, {"background": X[:, :3]}, "3 features"),
        (fitted(wm.SVC()), X, {"image": (3, 3)}, "8 columns"),
        (fitted(wm.SVC()), X, {"n_orders": 1}, "n_orders"),
    ]:
        with pytest.raises(ValueError, match=cause):
            explain(model, rows, **options)


@pytest.mark.parametrize(
    ("encoder", "numbers", "sparse_threshold"),
    [
        (OneHotEncoder(), StandardScaler(), 1),
        (TargetEncoder(), StandardScaler(), 0),
        (OneHotEncoder(), FunctionTransformer(np.log), 0),
        (make_pipeline(FunctionTransformer(lambda d: d == "red"), PCA(1)), "passthrough", 0),
    ],
)
@pytest.mark.parametrize("final", [wm.SVR(C=10), wm.LinearSVR()])
def test_a_column_transformer_is_explained_against_the_background(
    encoder, numbers, sparse_threshold, final
):
    rows, parts = FRAME[["a", "b", "d"]], [(encoder, ["b"]), (numbers, ["a", "d"])]
    columns = make_column_transformer(*parts, sparse_threshold=sparse_threshold)
    model = fitted(make_pipeline(columns, final), rows)
    found = explain(model, rows[:1], background=rows[1:5])
    expected, base = enumerated(model.predict, rows[:1], rows[1:5])
    assert found.is_exact
    np.testing.assert_allclose([*found.contributions[0], *found.base], [*expected, base], atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(FunctionTransformer(lambda d: d.assign(ratio=d.a / (1 + d.d))), wm.SVR()),
        TransformedTargetRegressor(make_pipeline(StandardScaler(), wm.SVR())),
    ],
)
def test_steps_that_were_fitted_to_a_frame_get_one(model):
    rows = FRAME[["a", "d"]]
    found = explain(fitted(model, rows), rows[:1], background=rows[1:2])
    expected, _ = enumerated(model.predict, rows[:1], rows[1:2])
    np.testing.assert_allclose(found.contributions[0], expected, atol=1e-9)


def test_a_function_without_an_inverse_does_not_pass_its_outputs_off_as_rows():
    model = fitted(make_pipeline(FunctionTransformer(lambda rows: 5 * rows[:, :2]), wm.SVR()))
    np.testing.assert_allclose(explain(model, X[:1]).base, model.predict(0 * X[:1]))


def test_one_target_in_a_column_is_one_output():
    flat, column = (wm.KernelRidge(kernel="rbf").fit(X, y) for y in (VALUES, VALUES[:, None]))
    expected = explain(flat, X[:3]).contributions
    np.testing.assert_allclose(explain(column, X[:3]).contributions, expected)


def test_hashed_words_are_explained():
    hashed = HashingVectorizer(n_features=256, norm=None)
    model = make_pipeline(hashed, wm.LinearSVC()).fit(TEXTS, [1, 0] * 10)
    [word] = explain(model, ["free"]).words[0]
    assert word.contribution == pytest.approx(np.diff(model.decision_function(["", "free"]))[0])


def test_the_values_of_class_pairs_are_not_taken_for_those_of_classes():
    model = TheirSVC(decision_function_shape="ovo").fit(X, np.arange(60) % 3)
    with pytest.raises(ValueError, match='decision_function_shape="ovr"'):
        explain(model, X[:1])
