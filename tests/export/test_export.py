import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from shell import theirs
from sklearn.datasets import dump_svmlight_file, load_diabetes, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin import (
    SVC,
    SVR,
    KNeighborsClassifier,
    MetricLearner,
    NuSVC,
    NuSVR,
    OneClassSVM,
    RangeScaler,
    load_model,
    save_model,
)
from widemargin.export import graph
from widemargin.images import Deskew, VirtualSVC
from widemargin.model.pipeline import TunedPipeline

onnxruntime = pytest.importorskip("onnxruntime")

KERNELS = ["linear", "poly", "rbf", "sigmoid"]
SCALERS = [RangeScaler(), RangeScaler((0, 2)), StandardScaler(), MaxAbsScaler()]


def halves(load):
    """Values that float32 holds exactly, and a column that is constant only in training."""
    X, y = load(return_X_y=True)
    X = np.column_stack([X, np.arange(len(X)) % 2]).astype(np.float32).astype(np.float64)
    return X[::2], y[::2], X[1::2]


def through_onnx(ours, model, X):
    save_model(model, "model.wm")
    ours("export model.wm --format onnx --out model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"X": X.astype(np.float32)}), strict=True))


def through_libsvm(ours, model, X, flags=""):
    save_model(model, "model.wm")
    dump_svmlight_file(X, np.zeros(len(X)), "test", zero_based=False)
    if "model.range" in ours("export model.wm --format libsvm --out model").out:
        Path("test").write_text(theirs("svm-scale -r model.range test").out)
    theirs(f"svm-predict {flags} test model out")
    return np.loadtxt("out", skiprows=1 if flags else 0)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scaler", SCALERS)
def test_a_scaled_multiclass_model(ours, scaler, kernel):
    X, y, new = halves(load_wine)
    svm = SVC(kernel=kernel, C=10, gamma=0.05, coef0=0.5, decision_function_shape="ovo")
    model = make_pipeline(scaler, svm).fit(X, 7 - 5 * y)
    expected = model.predict(new)
    assert len(set(expected)) == 3
    found = through_onnx(ours, model, new)
    assert_array_equal(found["label"], expected)
    assert_allclose(found["scores"], model.decision_function(new), atol=1e-9)
    assert_array_equal(through_libsvm(ours, model, new), expected)


@pytest.mark.parametrize(
    ("kernel", "gamma"),
    [(kernel, 0.3) for kernel in ("laplacian", "matern", "tanimoto", "chi2")]
    + [(kernel, np.linspace(0, 1, 14)) for kernel in ("rbf", "laplacian", "matern", "chi2")],
)
def test_kernels_that_libsvm_lacks(ours, kernel, gamma):
    X, y, new = halves(load_wine)
    svm = SVC(kernel=kernel, C=10, gamma=gamma, decision_function_shape="ovo")
    model = make_pipeline(RangeScaler((0, 1), clip=True), svm).fit(X, y)
    found = through_onnx(ours, model, new)
    assert_array_equal(found["label"], model.predict(new))
    assert_allclose(found["scores"], model.decision_function(new), atol=1e-9)
    assert_array_equal(load_model("model.wm").decision_function(new), model.decision_function(new))


@pytest.mark.parametrize("svm", [SVR(C=100), NuSVR(C=100, kernel="linear"), SVR(epsilon=1e4)])
def test_regression(ours, svm):
    X, y, new = halves(load_diabetes)
    model = make_pipeline(RangeScaler(), svm).fit(X, y)
    assert_allclose(through_onnx(ours, model, new)["value"], model.predict(new), rtol=1e-10)
    # svm-scale prints six digits.
    assert_allclose(through_libsvm(ours, model, new), model.predict(new), rtol=1e-5)


def test_novelty_detection(ours):
    X, _, new = halves(load_wine)
    model = make_pipeline(RangeScaler(), OneClassSVM(nu=0.3)).fit(X)
    found = through_onnx(ours, model, new)
    assert_array_equal(found["label"], model.predict(new))
    assert_allclose(found["scores"][:, 0], model.decision_function(new), atol=1e-9)
    assert_array_equal(through_libsvm(ours, model, new), model.predict(new))


@pytest.mark.parametrize("n_classes", [2, 3, 10])
def test_probabilities(ours, n_classes):
    X, y, new = halves(load_digits)
    model = NuSVC(nu=0.2, probability=True, random_state=0).fit(X[:400], y[:400] % n_classes)
    expected = model.predict_proba(new)
    found = through_onnx(ours, model, new)
    assert_allclose(found["probabilities"], expected, atol=1e-9)
    assert_array_equal(found["label"], model.predict(new))
    if n_classes == 2:
        assert_allclose(found["scores"][:, 0], model.decision_function(new), atol=1e-9)
    assert_allclose(through_libsvm(ours, model, new, "-b 1")[:, 1:], expected, atol=1e-6)


@pytest.mark.parametrize("whiten", [False, True])
def test_onnx_holds_pca_and_text_labels(ours, whiten):
    X, y, new = halves(load_wine)
    names = np.array(["rosé", "red, dry", "白"])
    steps = StandardScaler(with_mean=False), PCA(4, whiten=whiten), RangeScaler()
    model = make_pipeline(*steps, SVC(decision_function_shape="ovo")).fit(X, names[y])
    found = through_onnx(ours, model, new)
    assert_array_equal(found["label"], model.predict(new))
    assert_allclose(found["scores"], model.decision_function(new), atol=1e-9)
    [facts] = onnx.load("model.onnx").metadata_props
    assert json.loads(facts.value) == sorted(names)


def test_features_far_from_the_origin(ours):
    X, y, new = halves(load_digits)
    model = SVC(gamma=1e-3).fit(X[:200] + 1e7, y[:200] > 4)
    found = through_onnx(ours, model, new + 1e7)
    assert_allclose(found["scores"][:, 0], model.decision_function(new + 1e7), atol=1e-9)
    assert_array_equal(found["label"], model.predict(new + 1e7))


@pytest.mark.parametrize(
    ("model", "stored"),
    [
        (make_pipeline(MaxAbsScaler(), "passthrough", SVC()), sparse.csr_array),
        (SVC(kernel="linear"), sparse.csr_array),
        (SVC(), np.uint8),
        (VirtualSVC(make_pipeline(RangeScaler(), SVC()), (8, 8)), np.float64),
    ],
)
def test_other_kinds_of_training_rows(ours, model, stored):
    X, y = load_digits(n_class=4, return_X_y=True)
    model.fit(stored(X[:100]), y[:100])
    expected = model.predict(stored(X[100:]))
    assert_array_equal(through_onnx(ours, model, X[100:])["label"], expected)
    assert_array_equal(through_libsvm(ours, model, X[100:]), expected)


def test_a_precomputed_kernel(ours):
    X, y = load_digits(n_class=3, return_X_y=True)
    table = X[:120] @ X[:60].T
    model = SVC(kernel="precomputed").fit(table[:60], y[:60])
    assert_array_equal(through_onnx(ours, model, table)["label"], model.predict(table))
    ours("export model.wm --format libsvm --out model")
    dump_svmlight_file(np.column_stack([np.ones(120), table]), y[:120], "test")
    theirs("svm-predict test model out")
    assert_array_equal(np.loadtxt("out"), model.predict(table))


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_trained_file_keeps_its_indices(ours, zero_based):
    X, y, _ = halves(load_wine)
    dump_svmlight_file(X, y, "data", zero_based=zero_based)
    ours("train data --out model.wm --kernel rbf --C 1 --gamma 0.01")
    ours("predict model.wm data --out expected.csv")
    assert ("index 0" in ours("export model.wm --format libsvm --out model").err) == zero_based
    Path("scaled").write_text(ours("svm-scale -r model.range data").out)
    theirs("svm-predict scaled model out")
    expected = np.loadtxt("expected.csv", delimiter=",", skiprows=1, ndmin=2)[:, -1]
    assert_array_equal(np.loadtxt("out"), expected)


@pytest.mark.parametrize(
    ("model", "labels", "formats", "cause"),
    [
        (KNeighborsClassifier(), int, "libsvm onnx", "only SVMs"),
        (make_pipeline(Deskew((8, 8)), SVC()), int, "libsvm onnx", "Deskew"),
        (make_pipeline(MaxAbsScaler(clip=True), SVC()), int, "libsvm", "clip=True"),
        (SVC(break_ties=True), int, "libsvm onnx", "break_ties"),
        (make_pipeline(PCA(3), SVC()), int, "libsvm", "no PCA"),
        (make_pipeline(RangeScaler(), SVC()), str, "libsvm", "whole numbers"),
        (SVC(), int, "onnx", "under 2 GiB"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(ours, monkeypatch, model, labels, formats, cause):
    monkeypatch.setattr(graph, "_MOST_BYTES", 1000)
    X, y = load_digits(n_class=3, return_X_y=True)
    save_model(model.fit(X[:60], y[:60].astype(labels)), "model.wm")
    for name in formats.split():
        message = ours(f"export model.wm --format {name} --out out", status=2).err
        assert message.startswith(f"Error: model.wm cannot be exported as {name}: ")
        assert cause in message
    assert [path.name for path in Path().iterdir()] == ["model.wm"]


def test_a_tuned_svm_keeps_its_input_matrix(ours):
    table = load_wine(as_frame=True).frame.astype(np.float32).astype(float)
    table.assign(target=table.target > 1).to_csv("train.csv", index=False)
    ours("tune train.csv --kernel rbf --C 1 --gamma 0.1 --target-recall 0.9 --out run")
    assert "no threshold" in ours("export run/model.wm --format libsvm --out model").err
    model, X = load_model("run/model.wm"), table.to_numpy()[:, :-1]
    assert_array_equal(through_onnx(ours, model, X)["label"], model.predict(X))


def test_libsvm_is_said_to_lose_the_floor(ours):
    X, y, _ = halves(load_diabetes)
    save_model(TunedPipeline([("svr", SVR())], floor=0.0).fit(X, y), "model.wm")
    assert "below 0" in ours("export model.wm --format libsvm --out model").err


def test_the_input_is_never_overwritten(ours):
    X, y, _ = halves(load_wine)
    save_model(make_pipeline(RangeScaler(), SVC()).fit(X, y), "m.range")
    for out in ("m.range", "m"):
        assert "also an input" in ours(f"export m.range --format libsvm --out {out}", status=2).err
    assert "widemargin export" in ours("svm-predict data m.range out", status=1).err


def test_a_missing_onnx_package_is_explained(ours, monkeypatch):
    monkeypatch.setattr("widemargin.cli.export.find_spec", lambda name: None)
    assert "widemargin[onnx]" in ours("export model.wm --format onnx --out out", status=2).err


def test_the_name_of_an_onnx_file_gives_the_format(ours):
    save_model(SVC().fit(*load_wine(return_X_y=True)), "model.wm")
    ours("export model.wm --out named --format onnx")
    ours("export model.wm --out model.onnx")
    assert Path("model.onnx").read_bytes() == Path("named").read_bytes()
    assert "Give --format" in ours("export model.wm --out model.txt", status=2).err


@pytest.mark.parametrize(
    "scaler", [RangeScaler(), StandardScaler(), MetricLearner(regression=True)]
)
def test_a_column_that_float32_would_blur_is_taken_in_float64(ours, scaler):
    X = np.random.default_rng(0).normal(size=(50, 2))
    X, y = X * [1, 100] + [0, 1.7e9], X.sum(axis=1)
    save_model(model := make_pipeline(scaler, SVR(C=10)).fit(X, y), "model.wm")
    assert "float64: 'X'" in ours("export model.wm --out model.onnx").out
    [found] = onnxruntime.InferenceSession("model.onnx").run(None, {"X": X})
    assert_allclose(found, model.predict(X), atol=1e-4)
