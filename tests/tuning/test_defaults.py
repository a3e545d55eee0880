"""With no option, the score describes new rows and the model sees the data."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import RidgeCV
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVR, RangeScaler, load_model, save_model, tune
from widemargin.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = ["late", "broken", "refund", "great", "fast", "cheap", "awful", "lovely", "box", "parcel"]


def normal(n_rows, names="abc", seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


def sentences(n_rows):
    return [" ".join(row) for row in np.random.default_rng(0).choice(WORDS, (n_rows, 7))]


def said(result, words):
    return any(words in note for note in result.notes)


def visits(first=0, n_patients=40):
    """Each patient has a label of their own, which nothing predicts."""
    who, own = np.arange(n_patients).repeat(4), normal(n_patients, "abcy", first)
    X = own[["a", "b", "c"]].iloc[who].reset_index(drop=True) + normal(len(who), seed=9) / 100
    return X.assign(patient_id=[f"P{first + at:04}" for at in who]), own.y.to_numpy()[who]


def test_an_id_that_repeats_gives_the_groups_and_a_second_score():
    X, y = visits()
    result, named = (tune(X, y, neighbors=1, groups=groups) for groups in (None, X.patient_id))
    split = tune(X, y, neighbors=1, groups="none")
    assert result.fold_scores == named.fold_scores
    assert result.cv_score < 0 < 0.9 < result.known_groups_score == pytest.approx(split.cv_score)
    assert (result.id_column, split.id_column, split.known_groups_score) == (
        "patient_id",
        None,
        None,
    )
    assert f"Known ids: <b>{result.known_groups_score:.4f}" in result._repr_html_()
    held = tune(X, y, neighbors=1, holdout=0.3, nested=True)
    assert max(held.test_score, held.nested_score) < 0.2
    low, high = result.model.predict_interval((fresh := visits(1000, 200))[0], 0.9).T
    assert np.mean((low <= fresh[1]) & (fresh[1] <= high)) > 0.8


def test_the_test_rows_say_whether_ids_are_known():
    X, y = visits()
    known, new = (tune(X, y, neighbors=1, test=test) for test in ((X[::4], y[::4]), visits(1000)))
    assert new.cv_score < 0 < 0.9 < known.cv_score
    assert known.known_groups_score is new.known_groups_score is None
    exec(tune(X, y**2, neighbors=[1, 50], test=(X, y**2)).python, scope := {"X": X, "y": y**2})
    assert scope["model"][-1].n_neighbors == 1


def test_too_few_inferred_groups_are_not_shuffled_unless_the_user_says_so():
    X = normal(60).assign(patient_id=np.repeat(["P01", "P02", "P03"], 20))
    y = (np.arange(60) < 20) & (X.a > 0)
    with pytest.raises(InputError, match=r"too few groups.*'patient_id'.*--groups none"):
        tune(X, y, neighbors=3, metric="roc_auc")
    assert tune(X, y, neighbors=3, metric="roc_auc", groups="none").folds == 5
    with pytest.raises(InputError, match=r"Give at most 48\.$"):
        tune(X, X.b * X.c, neighbors=55)


def test_copies_of_texts_get_the_same_folds_in_every_process():
    script = (
        "import numpy as np, widemargin\n"
        f"X, y = 2 * {sentences(40)}, np.tile(np.arange(40) % 7 / 2, 2)\n"
        "print(widemargin.tune(X, y, neighbors=3, folds=2, task='regression').fold_scores)"
    )
    command = [sys.executable, "-W", "ignore", "-c", script]
    found = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"}
    assert len(found) == 1


@pytest.mark.parametrize(
    "X",
    [
        normal(100).to_numpy(),
        normal(100, "a").assign(colour=["red", "blue"] * 50),
        normal(100, "ab").mask(normal(100, "ab", 1) > 1.5).assign(c=normal(100, "c", 2)),
        sparse.random_array((100, 2000), density=0.005, rng=0).tocsr(),
        pd.DataFrame({"review": sentences(100)}),
        np.random.default_rng(0).integers(2, size=(100, 90), dtype=np.uint8),
    ],
    ids=["numbers", "categories", "gaps", "sparse", "text", "bits"],
)
def test_copies_stay_in_one_fold(X):
    y, twice = np.random.default_rng(1).integers(2, size=100), np.tile(np.arange(100), 2)
    rows = X.iloc[twice] if hasattr(X, "iloc") else X[twice]
    assert not said(tune(X, y, neighbors=1), "copies")
    assert tune(rows, y[twice], neighbors=1, groups="none").cv_score > 0.8
    assert tune(rows, y[twice], neighbors=1).cv_score < 0.65


def test_many_copies_are_dealt_to_folds_whole():
    X, y = normal(700).to_numpy(), np.random.default_rng(1).integers(2, size=700)
    result = tune(np.tile(X, (2, 1)), np.tile(y, 2), neighbors=1, holdout=0.2)
    assert max(result.cv_score, result.test_score) < 0.6
    assert result.folds == 5


@pytest.mark.parametrize("shape", [(300, 2), (300, 8), (2000, 12)], ids=str)
def test_rows_that_are_equal_by_chance_are_no_copies(shape):
    X = np.random.default_rng(0).integers(2, size=shape)
    assert not said(tune(X, X[:, 0] ^ X[:, 1], neighbors=1), "copies")


CLASSES = np.random.default_rng(0).choice(["no", "yes", "maybe"], 120)
VALUES = np.random.default_rng(0).lognormal(size=120)


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (CLASSES, CLASSES),
        (CLASSES, np.unique(CLASSES, return_inverse=True)[1] * 7 % 5),
        (np.sort(CLASSES), np.arange(120) + 1),
        (CLASSES, CLASSES.argsort().argsort()),
        (VALUES, VALUES),
        (VALUES, np.where(np.arange(120) % 9, np.log(VALUES), np.nan)),
    ],
    ids=["itself", "codes", "counter", "shuffled counter", "values", "logarithm"],
)
def test_a_leak_is_left_out(y, leak, tmp_path):
    clean = normal(120, seed=1)
    X = clean.assign(extra=leak)
    result, expected = (tune(rows, y, neighbors=3, test=(rows[:30], y[:30])) for rows in (X, clean))
    assert (result.cv_score, result.test_score) == (expected.cv_score, expected.test_score)
    assert "'extra'" in " ".join(result.warnings)
    save_model(result.model, tmp_path / "model.wm")
    exec(result.python, scope := {"X": X, "y": y})
    for model in (result.model, load_model(tmp_path / "model.wm"), scope["model"]):
        for rows in (X, clean):
            np.testing.assert_array_equal(model.predict(rows), expected.model.predict(clean))


@pytest.mark.parametrize(
    ("values", "option"), [([0, 1], "numeric"), ([True, False], "categorical")]
)
def test_a_flag_that_agrees_with_two_classes_needs_the_users_word(values, option):
    X, y = normal(120).assign(member=np.tile(values, 60)), np.tile(["stays", "leaves"], 60)
    with pytest.raises(InputError, match=f"'member' splits .* --ignore 4.* --{option} 4"):
        tune(X, y, neighbors=3)
    assert tune(X, y, neighbors=3, **{option: ["member"]}).cv_score > 0.9


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (VALUES, "numeric"),
        (pd.date_range("2020", periods=120), "date"),
        (np.tile(["price", "moved", "service"], 40), "categorical"),
    ],
)
def test_a_column_that_is_filled_in_for_one_class_is_left_out(cells, option):
    has_left = normal(120, seed=2).a > 0
    X, options = normal(120).assign(why=pd.Series(cells).where(has_left)), {"order": "none"}
    with pytest.warns(UserWarning, match=f"'why' is filled in for one class only.*--{option} 4"):
        result = tune(X, has_left, test=(X, None), neighbors=3, **options)
    assert (result.n_features, result.cv_score < 0.65) == (3, True)
    assert tune(X, has_left, neighbors=3, **options, **{option: [4]}).n_features == 4


def test_a_matrix_with_its_label_is_refused_unless_the_user_vouches_for_it():
    X = np.c_[normal(120, seed=1), VALUES]
    with pytest.raises(InputError, match="Column 4 is the label in another form"):
        tune(X, VALUES, neighbors=3)
    assert tune(X, VALUES, neighbors=3, numeric=[4]).n_features == 4


def test_a_feature_that_decides_the_label_stays():
    X = normal(120).assign(town=np.tile(list("uvwxyz"), 20), day=np.arange(120))
    for y in (X.a > 0, X.town.isin(["u", "v"]), 3 * X.a + X.b / 1000, X.day**2):
        assert tune(X, y, neighbors=3).n_features == 5


def test_each_fold_is_scored_by_the_candidate_that_is_best_on_the_others():
    X, counts = normal(40, "abcdefy", 3), [1, 2, 3, 5, 8]
    y, folds = X.pop("y"), KFold(5, shuffle=True, random_state=0)
    table = np.array([cross_val_score(KNeighborsRegressor(k), X, y, cv=folds) for k in counts])
    expected = table[(table.sum(axis=1, keepdims=True) - table).argmax(axis=0), np.arange(5)]
    result = tune(X, y, neighbors=counts, scale="none")
    assert result.fold_scores == pytest.approx(expected)
    assert result.cv_score < result.candidates[0].score == pd.DataFrame(result.candidates).score[0]


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "rbf", "C": [0.1, 100], "gamma": [0.1, 9]}], ids=str
)
def test_a_rare_class_is_ranked_and_found(options):
    X = normal(6000, "abcen")
    y = X.a + X.b + 1.6 * X.pop("n") > 3.7
    result = tune(X[:800], ~y[:800], test=(X[800:], ~y[800:]), **options)
    assert result.metric == "f1"
    assert (
        0.15 < result.test_score == pytest.approx(f1_score(y[800:], ~result.model.predict(X[800:])))
    )
    assert roc_auc_score(y[800:], result.model.predict_proba(X[800:])[:, 0]) > 0.8


@pytest.mark.parametrize(("code", "options"), [(-999, {}), (7, {"missing": [7]}), (1e5, {})])
def test_a_label_that_is_a_code_or_mistyped_is_left_out(code, options):
    X = normal(200)
    y = (100 + 10 * X.a + X.b).round(1).to_numpy()
    result = tune(X, np.r_[code, code, y[2:]], neighbors=3, **options)
    assert result.fold_scores == tune(X[2:], y[2:], neighbors=3).fold_scores
    assert "Left out" in " ".join(result.warnings)


def test_a_long_tail_is_no_mistake():
    for seed in range(10):
        y = np.random.default_rng(seed).lognormal(0, 2, 200)
        assert tune(normal(200), y, neighbors=3, folds=2).n_samples == 200


def test_one_outlier_does_not_flatten_its_column():
    X = normal(300)
    y, mistyped = X.a > 0, X.copy()
    mistyped.iloc[3, 0] = 1e6
    assert tune(mistyped, y, neighbors=5).model.score(X, y) > 0.9
    scaled = RangeScaler(clip=True, robust=True).fit_transform(mistyped)
    np.testing.assert_allclose(scaled[4:, 0], RangeScaler().fit_transform(X.drop(3))[3:, 0])


def test_tanimoto_sees_bits():
    X = (np.random.default_rng(0).random((100, 30)) < 0.2).astype(float)
    y = X[:, :5].sum(axis=1) + normal(100).a.to_numpy() - 1
    model = tune(X, y, kernel="tanimoto", C=10, epsilon=0.1).model
    peer = SVR(kernel="tanimoto", C=10, epsilon=0.1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=0.01)


@pytest.mark.parametrize("scale", ["range", "standard"])
def test_no_scale_drops_text(scale):
    X = normal(150, "a").assign(review=sentences(150))
    assert tune(X, X.review.str.contains("awful"), scale=scale, kernel="linear", C=9).cv_score > 0.9


def test_the_linear_rival_is_tuned_at_any_width():
    X = np.random.default_rng(0).normal(size=(100, 250)).cumsum(axis=1)
    y, folds = X[:, 130] - X[:, 100], KFold(5, shuffle=True, random_state=0)
    peer = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 7)))
    expected = cross_val_score(peer, X, y, cv=folds)
    assert tune(X, y, neighbors=3).reference.fold_scores == pytest.approx(expected)


def test_metadata_routing_changes_nothing():
    X, weights = normal(80), np.arange(80) % 3 + 1.0
    expected = tune(X, X.a * X.b, sample_weight=weights, folds=2)
    with config_context(enable_metadata_routing=True):
        found = tune(X, X.a * X.b, sample_weight=weights, folds=2)
    assert [c.fold_scores for c in found.candidates] == [c.fold_scores for c in expected.candidates]


def test_the_command_takes_weights_and_a_class_with_a_comma(ours):
    X, weights = normal(80), np.arange(80) % 3 + 1
    y = np.where(X.a + normal(80, seed=1).a > 0, "Yes,often", "No")
    X.assign(w=weights, label=y).to_csv("data.csv", index=False)
    flags = "--weights w --groups none --kernel linear --C 1 --class-weight Yes,often=5,No=1"
    assert ours(f"tune data.csv --out run {flags}").status == 0
    record = json.loads(Path("run/results.json").read_text())
    options = {"kernel": "linear", "C": 1, "class_weight": {"Yes,often": 5}}
    expected = tune(X, y, sample_weight=weights, **options)
    assert record["fold_scores"] == pytest.approx(expected.fold_scores)
    exec(record["python"], scope := {})
    np.testing.assert_array_equal(scope["model"].predict(X.to_numpy()), expected.model.predict(X))
