"""Several targets in one model."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline

from widemargin import TunedClassifier, explain, load_model, save_model, tune
from widemargin.cli import main
from widemargin.ridge.table import TableMachine


def table(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    X["kind"] = random.choice(["u", "v"], n_rows)
    noise = random.normal(size=(2, n_rows)) / 10
    Y = pd.DataFrame({"mass": X.a + (X.kind == "u") + noise[0], "price": 1e3 * (X.b**2 + noise[1])})
    Y["red"], Y["size"] = X.a > 0.5, np.where(X.c > 0, "big", "small")
    return X, Y


@pytest.fixture(scope="module")
def quantities():
    (X, Y), (others, truth) = table(150), table(100, 1)
    Y.loc[3, "price"] = np.nan
    with pytest.warns(UserWarning, match="^Left out for want of a label: 1 row"):
        result = tune(X, Y[["mass", "price"]], test=(others, truth[["price", "mass"]]))
    return result, others, truth[["mass", "price"]]


def test_quantities_in_different_units(quantities):
    result, X, Y = quantities
    model, scores = result.model, r2_score(Y, result.model.predict(X), multioutput="raw_values")
    assert isinstance(model, Pipeline)
    assert scores.min() > 0.9
    assert [own.test_score for own in result.targets.values()] == pytest.approx(scores)
    assert result.test_score == pytest.approx(scores.mean()) == model.score(X, Y)
    assert {own.n_samples for own in result.targets.values()} == {149}
    low, high = model.predict_interval(X).transpose(2, 0, 1)
    assert ((low <= Y) & (high >= Y)).mean().min() > 0.75
    assert model.predict_quantiles(X, [0.1, 0.5, 0.9]).shape == (100, 2, 3)
    assert model.predict(X, return_std=True)[1].mean(axis=0) == pytest.approx([0.2, 200], rel=0.7)
    assert clone(model).fit(X, Y).score(X, Y) > 0.9


def test_files_and_explanations_cover_each_target(quantities, tmp_path):
    result, X, _ = quantities
    save_model(result.model, tmp_path / "m.wm")
    model, predicted = load_model(tmp_path / "m.wm"), result.model.predict(X)
    assert np.array_equal(model.predict(X[X.columns[::-1]]), predicted)
    assert explain(model, X[:2])["price"].score == pytest.approx(predicted[:2, 1], rel=1e-4)
    result.write_report(tmp_path / "r.html")
    assert all(f"Predicting {name}" in (tmp_path / "r.html").read_text() for name in result.targets)

    runtime = pytest.importorskip("onnxruntime")
    assert main(["export", str(tmp_path / "m.wm"), "--out", str(tmp_path / "m.onnx")]) == 0
    session = runtime.InferenceSession(str(tmp_path / "m.onnx"))
    values = session.run(["mass_value", "price_value"], {n: X[n].to_numpy() for n in X})
    assert np.transpose(values) == pytest.approx(predicted, rel=1e-3, abs=1e-3)


def test_labels_that_are_not_exclusive_share_their_fits(monkeypatch):
    (X, Y), (others, truth) = table(120), table(100, 1)
    learnt, cross_fit = [], TableMachine.cross_fit

    def counted(self, X, y, *rest, like=None):
        learnt.extend([] if like else [y.shape[1:]])
        return cross_fit(self, X, y, *rest, like=like)

    monkeypatch.setattr(TableMachine, "cross_fit", counted)
    tuned = TunedClassifier(cv=3).fit(X, Y[["red", "size"]].astype(str))
    assert learnt == [(2,)] * 3 * len(tuned.result_.targets["red"].candidates)
    assert (tuned.predict(others) == truth[["red", "size"]].astype(str)).mean().min() > 0.85
    assert [each.shape for each in tuned.predict_proba(others)] == [(100, 2)] * 2


def test_a_mix_on_the_command_line(tmp_path, capsys):
    for name, (X, Y) in {"train": table(100), "test": table(50, 1)}.items():
        X.join(Y).assign(twice=2 * Y.mass).to_csv(tmp_path / f"{name}.csv", index=False)
    train, test, out = (str(tmp_path / name) for name in ("train.csv", "test.csv", "out"))
    labels = [
        word for name in ("size", "mass", "red", "price") for word in ("--label-column", name)
    ]
    for _ in range(2):  # Its own files may be replaced.
        options = ["--family", "table", "--folds", "2", "--test", test, "--out", out]
        assert main(["tune", train, *labels, *options]) == 0
    assert "mass: 'twice' is the label in another form" in capsys.readouterr().err
    record = json.loads((tmp_path / "out/results.json").read_text())["targets"]
    assert {own["n_features"] for own in record.values()} == {4}
    assert main(["predict", f"{out}/model.wm", test, "--json", "--out", f"{out}/p.csv"]) == 0
    scores = json.loads(capsys.readouterr().out)
    for name, own in record.items():
        assert scores[f"{name}_score"] == pytest.approx(own["test_score"])
        assert own["test_score"] > 0.7
    written = pd.read_csv(f"{out}/p.csv")
    assert written.equals(pd.read_csv(f"{out}/predictions.csv"))
    assert set(written.size_prediction) == {"big", "small"}
    assert main(["inspect", f"{out}/model.wm"]) == 0
    assert capsys.readouterr().out.count("Label column") == 4
