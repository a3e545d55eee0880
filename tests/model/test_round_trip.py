import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from problems import blobs
from saved_models import MODELS, QUERIES, TUNED, fitted
from scipy import sparse
from sklearn import svm
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

from widemargin import (
    SVC,
    GridSearchCV,
    KernelRidge,
    KNeighborsClassifier,
    RangeScaler,
    load_model,
    save_model,
)
from widemargin.model.blend import BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.registry import CLASS_NAMES
from widemargin.model.several import Targets, TargetsPipeline

X, Y = blobs(45)
VECTORIZERS = [
    [TfidfVectorizer(ngram_range=(1, 2), min_df=2, stop_words=["the"], dtype=np.float32)],
    [TfidfVectorizer(use_idf=False, vocabulary=["red", "fox"])],
    [CountVectorizer(binary=True), TfidfTransformer(sublinear_tf=True)],
    [make_union(TfidfVectorizer(), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3)))],
]
SEVERAL = TargetsPipeline(
    [("targets", Targets({name: TunedPipeline([("svc", SVC())]) for name in "ab"}))]
)


@pytest.fixture
def round_trip(tmp_path, responses):
    def check(model, queries):
        save_model(model, tmp_path / "model.wm")
        loaded = load_model(tmp_path / "model.wm")
        assert repr(loaded) == repr(model)
        found = responses(loaded, queries)
        for name, expected in responses(model, queries).items():
            np.testing.assert_array_equal(found[name], expected, strict=True, err_msg=name)
        save_model(loaded, tmp_path / "again.wm")
        with (
            zipfile.ZipFile(tmp_path / "model.wm") as a,
            zipfile.ZipFile(tmp_path / "again.wm") as b,
        ):
            assert json.loads(a.read("widemargin.json")) == json.loads(b.read("widemargin.json"))
        return loaded

    return check


@pytest.mark.parametrize("steps", VECTORIZERS)
def test_text_vectorizers(round_trip, steps):
    texts = ["the red fox", "a red 猫 naps", "the grey wolf", "grey wolf and red fox"]
    round_trip(make_pipeline(*steps, SVC()).fit(texts, [0, 0, 1, 1]), ["red wolf", "", "Fox"])


def test_several_targets(round_trip):
    round_trip(SEVERAL.fit(X, np.c_[Y, Y > 0]), X)


def test_the_examples_cover_every_class():
    text = repr(MODELS) + repr(VECTORIZERS) + repr(SEVERAL)
    assert [name for name in CLASS_NAMES if f"{name}(" not in text] == []


@pytest.mark.parametrize("name", [*MODELS, *TUNED])
def test_every_class(round_trip, name):
    model = fitted(name)
    loaded = round_trip(model, QUERIES)
    for key in dir(model):
        if key.endswith("_") and key[0] != "_" and isinstance(getattr(model, key, 0), np.ndarray):
            np.testing.assert_array_equal(getattr(loaded, key), getattr(model, key), strict=True)


@pytest.mark.parametrize("kind", [SVC, KNeighborsClassifier])
@pytest.mark.parametrize("store", [np.float32, sparse.csr_array, sparse.csr_matrix])
def test_other_forms_of_rows(round_trip, kind, store):
    round_trip(kind().fit(store(X), Y), store(X + 0.1))


@pytest.mark.parametrize("kind", [SVC, KNeighborsClassifier])
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["=1+1", "猫", "nan"]),
        np.array(["a", "", "1"], object),
        np.array([-1.0, 2.0, 7.0]),
        np.array([2**62 + 1, 2**62, 0]),
        np.array([True, False, True]),
    ],
    ids=repr,
)
def test_labels_keep_their_type(round_trip, kind, labels):
    round_trip(kind().fit(X, labels[Y]), X)


def test_a_precomputed_kernel(round_trip):
    round_trip(SVC(kernel="precomputed").fit(X @ X.T, Y), X[:7] @ X.T)


@pytest.mark.parametrize("scaler", [RangeScaler(), StandardScaler(with_mean=False)], ids=repr)
def test_column_names(round_trip, scaler):
    frame = pd.DataFrame(X, columns=list("abcde猫"))
    loaded = round_trip(make_pipeline(scaler, SVC()).fit(frame, Y), frame)
    assert loaded.predict(frame.iloc[:, ::-1]).tolist() == loaded.predict(frame).tolist()
    with pytest.raises(ValueError, match="lacks 1 of the 6 feature columns"):
        loaded.predict(frame.rename(columns={"a": "z"}))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(Normalizer(), SVC()), "step 'normalizer', which is sklearn's Normalizer"),
        (svm.SVC(), "sklearn's SVC"),
        (SVC(kernel=lambda a, b: a @ b.T), "holds no code"),
        (GridSearchCV(SVC(), {"C": [1]}), "save its best_estimator_"),
    ],
)
def test_what_cannot_be_saved_is_named_and_harms_no_file(tmp_path, model, message):
    path = tmp_path / "model.wm"
    path.write_text("earlier")
    with pytest.raises(ValueError, match=message):
        save_model(model.fit(X, Y), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_unfitted_model_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Call fit first"):
        save_model(make_pipeline(RangeScaler().fit(X), SVC()), tmp_path / "model.wm")


def test_the_empty_columns_of_sparse_rows_take_no_room(round_trip, tmp_path):
    rows = sparse.csr_array(([2.0, 3.0, 4.0], ([0, 0, 1], [0, 2**18, 1])))
    model = make_pipeline(MaxAbsScaler(), SVC()).fit(rows, [0, 1])
    np.testing.assert_array_equal(round_trip(model, rows)[0].scale_, model[0].scale_)
    assert (tmp_path / "model.wm").stat().st_size < 20_000


def test_what_members_share_runs_once_and_is_stored_once(round_trip, tmp_path, monkeypatch):
    rows, y = np.random.default_rng(0).random((400, 20)), np.arange(400.0)
    scaler = RangeScaler().fit(rows)
    finals = [KernelRidge(alpha).fit(scaler.transform(rows), y) for alpha in (1, 2, 3)]
    members = [make_pipeline(scaler, final) for final in finals]
    loaded = round_trip(BlendRegressor(members, [1, 2, 3])._adopt(members), rows)
    assert rows.nbytes < (tmp_path / "model.wm").stat().st_size < 2 * rows.nbytes
    expected = sum(at * member.predict(rows) for at, member in enumerate(members, 1))
    calls, transform = [], RangeScaler.transform
    monkeypatch.setattr(RangeScaler, "transform", lambda *it: calls.append(it) or transform(*it))
    np.testing.assert_allclose(loaded.predict(rows), expected)
    assert len(calls) == 1


@pytest.mark.filterwarnings("error")
def test_a_pipeline_of_frames_comes_back_without_warnings(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    model = make_pipeline(StandardScaler(), SVC(gamma=1 / frame.var()))
    model.set_output(transform="pandas").fit(frame, frame.a > 0)
    save_model(model, tmp_path / "model.wm")
    found = load_model(tmp_path / "model.wm").decision_function(frame)
    np.testing.assert_array_equal(found, model.decision_function(frame))


def test_a_vocabulary_may_be_a_set(tmp_path):
    texts = ["good film", "bad film"]
    model = make_pipeline(CountVectorizer(vocabulary={"good", "bad"}), SVC()).fit(texts, [1, 0])
    save_model(model, tmp_path / "model.wm")
    assert load_model(tmp_path / "model.wm").predict(texts).tolist() == [1, 0]
