import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.inspection import partial_dependence, permutation_importance

import widemargin as wm
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.importance import measure_importance
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.tuning.result import full_record


def measured(model, X, y, n_predictions=4000, image=None):
    classes = tuple(map(str, getattr(model, "classes_", ())))
    held = HeldOut(model, X, y, classes, 1 if classes else None, np.ones(len(y)))
    return measure_importance(held, None, image, n_predictions)


@pytest.mark.parametrize("n_predictions", [600, 4000])
def test_importance_is_scikit_learns_fall_in_r2_and_effects_its_partial_dependence(n_predictions):
    X = np.random.default_rng(0).normal(size=(600, 4))
    X[:, 0] = X[:, 0] > 1
    y = 3 * X[:, 0] + X[:, 1] * X[:, 2]
    model = wm.KernelRidge(0.1, kernel="poly", degree=2).fit(X[:100], y[:100])
    columns = sorted(measured(model, X[100:], y[100:], n_predictions).columns, key=lambda c: c.name)
    expected = permutation_importance(model, X[100:], y[100:], random_state=0).importances_mean
    for column, fall in zip(columns, expected, strict=True):
        assert abs(column.importance - fall) < 3 * column.standard_error + 1e-3
    assert [column.is_clear for column in columns[:3]] == [True] * 3
    assert columns[0].effect.values == ("0", "1")
    dependence = partial_dependence(model, X[100:], [0])["average"][0]
    np.testing.assert_allclose(columns[0].effect.predictions, dependence, atol=0.4)


def test_a_rare_class_is_sampled_more_but_counts_no_more():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = 1 * (X[:, 0] > 1.7)
    model = wm.KNeighborsClassifier().fit(X[:500], y[:500])
    top = measured(model, X[500:], y[500:], 800).columns[0]
    brier = permutation_importance(
        model, X[500:], y[500:], scoring="neg_brier_score", random_state=0
    )
    assert top.importance == pytest.approx(brier.importances_mean[0] / y[500:].var(), rel=0.25)


def test_of_many_sparse_columns_a_shortlist_is_measured():
    X = sparse.random_array((400, 50_000), density=2e-4, rng=0, format="lil")
    X[::2, 777], y = 1, np.arange(400) % 2
    X = sparse.csr_array(X)
    found = measured(wm.LinearSVC().fit(X[:200], y[:200]), X[200:], y[200:])
    assert (found.columns[0].name, found.n_unmeasured) == ("column 778", 49_950)


def test_of_many_named_columns_too():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(80, 101))).add_prefix("x").assign(kind=["a", "b"] * 40)
    found = wm.tune(
        X, X.x7 + X.x8 / 9, family="ridge", kernel="linear", alpha=1, folds=2
    ).importance
    assert (found.columns[0].name, found.n_unmeasured) == ("x7", 52)


def test_images_get_a_heat_map():
    images = np.random.default_rng(0).integers(0, 256, (200, 14, 14), np.uint8)
    y = np.arange(200) % 2
    images[:, 2:4, 10:12] = 255 * y[:, None, None]
    X = images.reshape(200, -1)
    heat = measured(wm.SVC().fit(X[:100], y[:100]), X[100:], y[100:], image=(14, 14)).heat_map
    assert np.argwhere(heat == heat.max()).tolist() == [[2, 10], [2, 11], [3, 10], [3, 11]]


@pytest.mark.parametrize("holdout", [None, 0.4])
def test_a_memorised_column_counts_for_nothing_on_held_out_rows(holdout):
    random = np.random.default_rng(0)
    plan = random.choice(["monthly", "yearly"], 300)
    X = pd.DataFrame({"noise": random.normal(size=300), "plan": plan})
    y = pd.Series(np.where(random.random(300) < 0.1 + 0.7 * (plan == "monthly"), "left", "stays"))
    result = wm.tune(X, y.rename("churn"), neighbors=1, folds=2, holdout=holdout)
    first, noise = result.importance.columns
    assert (first.name, first.is_clear, noise.is_clear) == ("plan", True, False)
    effect = dict(zip(first.effect.values, first.effect.predictions, strict=True))
    assert (first.effect.target, effect["monthly"] > 0.5 > effect["yearly"]) == ("left", True)
    assert full_record(result)["importance"]["columns"][0]["name"] == "plan"
    assert result.label_name == "churn"


@pytest.mark.filterwarnings("ignore:Shuffled folds")
@pytest.mark.parametrize(
    ("is_high", "highest"),
    [
        (lambda at: at.hour.isin([12, 13, 14]), "13:00"),
        (lambda at: at.day_of_week == 2, "Wednesdays"),
        (lambda at: at.month.isin([6, 7, 8]), "July"),
        (lambda at: at.year > 2022, "2023-"),
    ],
)
def test_a_date_acts_by_the_cycle_that_matters(is_high, highest):
    hours = np.random.default_rng(0).integers(4 * 365 * 24, size=600)
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h")
    y = is_high(moments) + 0.01 * (hours % 7)
    result = wm.tune(
        pd.DataFrame({"at": moments}), y, view="thresholds", folds=2, order="none", groups="none"
    )
    effect = result.importance.columns[0].effect
    assert effect.values[np.argmax(effect.predictions)].startswith(highest)
    assert np.ptp(effect.predictions) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_free_text_names_its_telling_words(interface):
    random = np.random.default_rng(0)
    filler = [" ".join(random.choice(list("abcdefgh"), 5) + "oo") for _ in range(120)]
    texts = [f"{text} {'winner' * (at % 3 == 0)}" for at, text in enumerate(filler)]
    with config_context(sparse_interface=interface):
        result = wm.tune(pd.DataFrame({"note": texts}), np.arange(120) % 3 == 0, text=["note"])
    word = result.importance.columns[0].words[0]
    assert (word.word, word.target, word.change > 2) == ("winner", "True", True)


@pytest.mark.filterwarnings("ignore:The best model is not clearly")
def test_too_few_rows_give_no_importance():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert wm.tune(X, X[:, 0] > 0, neighbors=1).importance is None


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_large_blend_is_measured_by_a_few_members_that_stand_for_it(has_classes, monkeypatch):
    X = np.random.default_rng(0).normal(size=(700, 3))
    y = 5 + 2 * X[:, 0] + X[:, 1] ** 2
    kind = wm.KernelRidgeClassifier if has_classes else wm.KernelRidge
    members = [kind(alpha, kernel="rbf") for alpha in np.geomspace(0.1, 1, 10)]
    if has_classes:
        blend, y, scoring = (
            BlendClassifier(members, [0.3] * 10, [0, 1]),
            1 * (y > 6),
            "neg_brier_score",
        )
    else:
        blend, scoring = BlendRegressor(members, [0.1] * 10, 1.0), "neg_mean_squared_error"
    blend.fit(X[:200], y[:200])
    rises = permutation_importance(blend, X[200:], y[200:], scoring=scoring, random_state=0)
    rows, decide = [], kind._decide
    monkeypatch.setattr(kind, "_decide", lambda *it: rows.append(len(it[1])) or decide(*it))
    found = sorted(measured(blend, X[200:], y[200:]).columns, key=lambda column: column.name)
    expected = rises.importances_mean / y[200:].var()
    assert [column.importance for column in found] == pytest.approx(expected, rel=0.2, abs=0.03)
    assert sum(rows) < 10 * 800


def test_members_that_agree_on_real_rows_keep_their_own_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 1)) + 0.02 * random.normal(size=(600, 2))
    members = [wm.KernelRidge(kernel="rbf", gamma=gamma) for gamma in [[1, 0], [0, 1]] * 2]
    blend = BlendRegressor(members, [0.3, 0.2] * 2).fit(X[:200], X[:200, 0])
    falls = permutation_importance(blend, X[200:], X[200:, 0], random_state=0).importances_mean
    found = [column.importance for column in measured(blend, X[200:], X[200:, 0]).columns]
    assert found == pytest.approx(falls, rel=0.2)


def test_no_effect_quotes_a_rare_level_or_number():
    random = np.random.default_rng(0)
    owner = ["Ann"] * 58 + ["Bob"] * 58 + ["Quixote", "Sancho"] * 2
    X = pd.DataFrame({"owner": owner, "phone": 7700900123 + 1000003 * random.permutation(120)})
    y = (X.owner == "Ann") + X.phone.rank() / 60
    found = wm.tune(X, y, holdout=0.5, kernel="rbf", numeric=["phone"], folds=2).importance
    effects = {column.name: column.effect.values for column in found.columns}
    assert sorted(effects["owner"]) == ["Ann", "Bob"]
    assert all(value.endswith("0,000,000") for value in effects["phone"])


@pytest.mark.parametrize(("centre", "spread"), [(51.5, 0.002), (100_200, 90), (-2000, 0.1)])
def test_a_column_that_varies_little_for_its_size_has_an_effect(centre, spread):
    y = np.random.default_rng(0).normal(size=400)
    X = (centre + spread * y)[:, None]
    effect = measured(wm.KNeighborsRegressor().fit(X[:200], y[:200]), X[200:], y[200:])
    values = [float(text.replace(",", "")) for text in effect.columns[0].effect.values]
    expected = np.quantile(X[200:], [0.05, 0.25, 0.5, 0.75, 0.95])
    np.testing.assert_allclose(values, expected, rtol=0, atol=spread / 2)
