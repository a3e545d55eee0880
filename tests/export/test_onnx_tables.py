"""onnxruntime, given raw columns, answers as the model does."""

import json
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import table_models
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import widemargin as wm
from widemargin.export import graph
from widemargin.images import VirtualSVC
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.target import TransformedTarget

onnxruntime = pytest.importorskip("onnxruntime")

_EPOCH = pd.Timestamp("1970-01-01")


def houses(n_rows, seed):
    """Each kind of column, with gaps. Later seeds have wider values and unseen categories."""
    random = np.random.default_rng(seed)
    listed = pd.Timestamp("1969-06-01") + pd.to_timedelta(
        random.integers(-(10**7) * seed, 5 * 10**7 * (1 + seed), n_rows), "s"
    )
    table = pd.DataFrame(
        {
            "town": [f"t{at}" for at in random.integers(50 + 9 * seed, size=n_rows)],
            "area": random.lognormal(4, 0.5 + 2 * seed, n_rows),
            "listed": listed,
            "rooms": random.integers(1 - seed, 5 + 3 * seed, n_rows).astype(float),
            "roof": random.choice(["Tile", "slate", "草", "tin"][: 3 + seed], n_rows),
            "is new": random.random(n_rows) < 0.3,
            "sold": listed.normalize() + pd.to_timedelta(random.integers(90, size=n_rows), "D"),
            "storeys": 1.0 + seed,
        }
    )
    price = np.exp(table.rooms / 3 + (table.roof == "slate")) + table.area.clip(upper=200) / 50
    for name in ["town", "area", "listed", "roof"] + ["rooms", "sold"] * seed:
        table[name] = table[name].mask(random.random(n_rows) < 0.1)
    return table, price.to_numpy()


(TRAIN, PRICE), (NEW, _) = houses(120, 0), houses(61, 1)


def grades(n_classes):
    return np.array(list("cadb"))[PRICE.argsort().argsort() * n_classes // len(PRICE)]


def feed(session, table):
    def column(name, kind):
        if kind == "tensor(string)":
            return table[name].fillna("").to_numpy(object)
        if table[name].dtype.kind == "M":
            return (table[name] - _EPOCH).dt.total_seconds().to_numpy()
        return np.array(table[name].tolist(), float)

    return {each.name: column(each.name, each.type) for each in session.get_inputs()}


def exported(ours, model=None, options=""):
    if model is not None:
        wm.save_model(model, "model.wm")
    ours(f"export model.wm --format onnx --out model.onnx {options}")
    onnx.checker.check_model("model.onnx", full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("model.onnx", settings)


def answers(session, table):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed(session, table)), strict=True))


def assert_agrees(session, model, table):
    found = answers(session, table)
    if not is_classifier(model):
        assert np.ptp(found["value"]) > 0
        assert_allclose(found["value"], model.predict(table), rtol=1e-8, atol=1e-9)
        return
    assert len(set(found["label"])) > 1
    assert_array_equal(found["label"], model.predict(table))
    scores = model.decision_function(table).reshape(len(table), -1)
    assert_allclose(found["scores"], scores, atol=1e-8)
    if hasattr(model, "predict_proba"):
        assert_allclose(found["probabilities"], model.predict_proba(table), rtol=1e-7)


def learnt(kernel, final, **options):
    learner = wm.MetricLearner(kernel, regression=not is_classifier(final), n_steps=3)
    encoder = wm.KernelEncoder(regression=not is_classifier(final), **options)
    return make_pipeline(encoder, learner, final)


def scaled(*steps):
    return make_pipeline(wm.TableEncoder(), StandardScaler(), *steps)


def members():
    ridge = wm.KernelRidgeClassifier(kernel="laplacian", gamma=1.0)
    return [learnt("laplacian", ridge), scaled(wm.SVC()), scaled(wm.LinearSVC(C=0.01))]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        learnt("matern", wm.KernelRidgeClassifier(kernel="matern", gamma=1.0)),
        scaled(wm.FeatureSelector(9), wm.SVC(probability=True, decision_function_shape="ovo")),
        scaled(wm.LinearSVC(C=0.01)),
    ],
    ids=["ridge", "svm", "linear"],
)
def test_classifiers(ours, model, n_classes):
    model.fit(TRAIN, grades(n_classes))
    assert_agrees(exported(ours, model), model, NEW)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_blend_whose_members_have_their_own_encoders(ours, n_classes):
    intercepts, offsets = np.linspace([0.2, -0.1], [0, 0.4], n_classes).T.tolist()
    model = BlendClassifier(members(), [2, 1, 0.01], intercepts, offsets)
    model.fit(TRAIN, grades(n_classes))
    assert_agrees(exported(ours, model), model, NEW)


@pytest.mark.parametrize(
    "model",
    [
        learnt("laplacian", wm.KernelRidge(kernel="laplacian", gamma=1.0), trends=False),
        scaled(wm.LinearSVR(C=0.01)),
        scaled(wm.KernelRidge()),
        make_pipeline(wm.TableEncoder((4, 0)), MaxAbsScaler(clip=True), wm.SVR()),
        scaled(
            BlendRegressor(
                [
                    TransformedTarget(wm.KernelRidge(kernel="rbf", fit_intercept=True), "sqrt"),
                    TransformedTarget(wm.LinearSVR(C=0.01), "log", -1),
                ],
                [0.7, 0.2],
                0.5,
            )
        ),
    ],
    ids=["ridge", "linear", "linear-ridge", "svm", "blend"],
)
def test_regressors(ours, model):
    assert_agrees(exported(ours, model.fit(TRAIN, PRICE)), model, NEW)


@pytest.mark.parametrize(
    ("n_classes", "rule"),
    [
        (2, {"positive": "a", "threshold": 0.8}),
        (2, {"positive": "c", "threshold": 0.2}),
        (4, {"costs": [1, 5, 1, 2]}),
        (4, {}),
    ],
)
def test_the_decision_rule_is_inside(ours, n_classes, rule):
    plain = scaled(wm.SVC(probability=True, random_state=0, decision_function_shape="ovo"))
    model = TunedPipeline(plain.fit(TRAIN, grades(n_classes)).steps, **rule)
    method = "predict" if rule else "predict_proba"
    assert (getattr(model, method)(NEW) != getattr(plain, method)(NEW)).any()
    session = exported(ours, model)
    assert_agrees(session, model, NEW)
    facts = {
        key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
    }
    assert [facts.get(key) for key in ("positive", "threshold")] == [
        rule.get(key) for key in ("positive", "threshold")
    ]


def test_a_calibrated_machine_of_virtual_copies(ours):
    pixels = np.random.default_rng(0).random((30, 16))
    model = BlendClassifier([VirtualSVC(wm.SVC(), (4, 4))], [2.0], [0, 0.1, 0])
    model.fit(pixels, np.arange(30) % 3)
    found = exported(ours, model).run(["probabilities"], {"X": pixels.astype(np.float32)})
    assert_allclose(found[0], model.predict_proba(pixels), atol=1e-5)


@pytest.mark.parametrize("name", [*table_models.OPTIONS, "values", "classes"])
def test_the_table_model(ours, name):
    model, rows = table_models.fitted(name), table_models.NEW.astype({"shop": str})
    session = exported(ours, model)
    assert_agrees(session, model, rows)
    assert all(len(each) == 0 for each in answers(session, rows[:0]).values())


def test_the_floor_is_inside(ours):
    model = TunedPipeline(scaled(wm.SVR()).steps, floor=0.0).fit(TRAIN, PRICE - 4)
    assert model.predict(NEW).min() == 0
    assert_agrees(exported(ours, model), model, NEW)


def test_several_targets_from_a_column_of_vectors(ours):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"point": list(random.random((30, 3))), "size": random.random(30)})
    model = scaled(wm.KernelRidge(kernel="rbf")).fit(table, random.random((30, 2)))
    assert_agrees(exported(ours, model), model, table)


@pytest.mark.parametrize("n_rows", [0, 1, 2, 7, 61])
def test_a_batch_is_cut_into_blocks(ours, monkeypatch, n_rows):
    monkeypatch.setattr(graph, "_BLOCK_VALUES", 2000)
    model = learnt("laplacian", wm.KernelRidge(kernel="laplacian", gamma=1.0))
    model.fit(TRAIN[["area", "roof"]], PRICE)
    found = answers(exported(ours, model), NEW[:n_rows])["value"]
    assert_allclose(found, model.predict(NEW)[:n_rows], rtol=1e-9, strict=True)


def test_categories_as_other_programs_spell_them(ours):
    table = pd.DataFrame({"roof": ["Tile", "slate", None] * 4, "zone": ["07", "8"] * 6})
    model = make_pipeline(wm.TableEncoder((0, 1)), wm.KernelRidge()).fit(table, np.arange(12))
    new = pd.DataFrame({"roof": ["tile", "SLATE", "nan", "N/A"], "zone": ["7", "8.0", "9", "07"]})
    assert_agrees(exported(ours, model), model, new)


@pytest.mark.parametrize("repeats", [2, 6], ids=["rare", "common"])
def test_categories_with_spaces_around_them(ours, repeats):
    table = pd.DataFrame({"work": [" Private", " State gov", "Never  ", " ?"] * repeats})
    model = make_pipeline(wm.TableEncoder((0,)), wm.KernelRidge()).fit(table, np.arange(len(table)))
    session = exported(ours, model)
    assert_agrees(session, model, pd.DataFrame({"work": [*table.work, "   NEVER ", " ", "new"]}))
    assert answers(session, pd.DataFrame({"work": [" "]}))["value"] == pytest.approx(
        model.predict(table[3:4])
    )
    assert (b"rivate" in Path("model.onnx").read_bytes()) == (repeats >= 5)


@pytest.mark.parametrize("inputs", ["columns", "matrix"])
def test_gaps_and_their_codes_in_a_table_of_numbers(ours, inputs):
    numbers = TRAIN[["area", "rooms"]].fillna(-99.9).assign(target=PRICE)
    numbers.to_csv("train.csv", index=False)
    ours("train train.csv --kernel rbf --missing -99.9 --out model.wm")
    new = pd.DataFrame({"area": [-99.9, np.nan, 64.0, -99.0], "rooms": [2.0, 2.0, np.nan, 2.0]})
    session = exported(ours, options=f"--inputs {inputs}")
    given = feed(session, new) if inputs == "columns" else {"X": new.to_numpy(np.float32)}
    assert_allclose(session.run(None, given)[0], wm.load_model("model.wm").predict(new), rtol=1e-9)


def test_the_default_inputs(ours):
    def inputs(final, table):
        model = make_pipeline(StandardScaler(), final).fit(table, PRICE)
        return [each.name for each in exported(ours, model).get_inputs()]

    numbers = TRAIN[["rooms", "storeys"]]
    assert inputs(wm.SVR(), numbers) == ["X"]
    assert inputs(wm.KernelRidge(), numbers) == ["rooms", "storeys"]
    assert inputs(wm.KernelRidge(), numbers.to_numpy()) == ["X"]


def test_a_column_may_have_any_name(ours):
    names = {"area": "value", "rooms": "Unsqueeze_1", "roof": "constant_0", "town": "屋根 / \x1b"}
    table = TRAIN[list(names)].rename(columns=names)
    model = scaled(wm.SVR()).fit(table, PRICE)
    assert_allclose(answers(exported(ours, model), table)["value_"], model.predict(table))
    assert ours("export model.wm --format onnx --out model.onnx").out.splitlines()[1:] == [
        "Inputs, as float64: 'value', 'Unsqueeze_1'",
        "Inputs, as string: 'constant_0', '屋根 / \\x1b'",
        "Outputs: 'value_'",
    ]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (make_pipeline(wm.TextEncoder((0,)), wm.LinearSVR()), "", "free text in 'town'"),
        (scaled(wm.SVR()), "--inputs matrix", "not 'town', 'listed', 'roof', 'sold'"),
        (scaled(wm.KernelRidge(kernel="cosine")), "", "cosine kernel"),
    ],
)
def test_a_refusal_names_its_cause(ours, model, options, cause):
    wm.save_model(model.fit(TRAIN, PRICE), "model.wm")
    assert cause in ours(f"export model.wm --format onnx --out out {options}", status=2).err
