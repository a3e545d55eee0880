from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from widemargin import load_model

ONE_SETTING = "--kernel rbf --C 1 --gamma 1"


@pytest.fixture
def two_classes(run):
    """Virginica against the rest, by the sepals alone."""
    for name in ("train.csv", "test.csv"):
        frame = pd.read_csv(name)
        frame.label = np.where(frame.label == "virginica", "big", "other")
        frame[["a", "b", "label"]].to_csv(name, index=False)


def table(done):
    assert done.status == 0, done.err
    return pd.read_csv(StringIO(done.out))


@pytest.mark.usefixtures("two_classes")
def test_a_stored_threshold_is_followed_and_can_be_overruled(run):
    stored = run(f"tune train.csv --out run --target-recall 0.95 {ONE_SETTING} --json").json
    assert (stored["positive"], stored["threshold"] < 0.5) == ("big", True)
    assert f"big from a probability of {stored['threshold']}" in run("inspect run/model.wm").out
    for flag, threshold in [("", stored["threshold"]), ("--threshold 0.7", 0.7)]:
        found = table(run(f"predict run/model.wm test.csv --proba {flag}"))
        is_flagged, is_big = found.prediction == "big", pd.read_csv("test.csv").label == "big"
        assert is_flagged.tolist() == (found.probability_big >= threshold).tolist()
        summary = run(f"predict run/model.wm test.csv --json {flag}").json
        assert (summary["threshold"], summary["recall"]) == (threshold, is_flagged[is_big].mean())
        assert summary["precision"] == is_big[is_flagged].mean()


@pytest.mark.usefixtures("two_classes")
@pytest.mark.parametrize(("flag", "positive"), [("", "other"), ("--positive big", "big")])
def test_a_model_without_a_rule_takes_a_threshold(run, flag, positive):
    run("train train.csv --out model.wm --probability")
    done = run(f"predict model.wm test.csv --proba --threshold 0.2 {flag}")
    found = table(done)
    assert (found.prediction == positive).equals(found[f"probability_{positive}"] >= 0.2)
    assert ("--threshold is for 'other'" in done.err) == (not flag)


def test_sets_name_their_classes(run):
    run(f"tune train.csv --out run --costs virginica=3 {ONE_SETTING}")
    found = table(run("predict run/model.wm test.csv --interval 0.98"))
    sets = found.set.str.split("|")
    assert all(map(list.__contains__, sets, found.prediction))
    assert "versicolor|virginica" in found.set.tolist()
    held = np.mean(list(map(list.__contains__, sets, pd.read_csv("test.csv").label)))
    assert run("predict run/model.wm test.csv --interval 0.98 --json").json["coverage"] == held


def test_intervals_are_scored_on_the_rows_that_have_a_label(run):
    run(f"tune train.csv --out run --label-column d --ignore label {ONE_SETTING}")
    rows = pd.read_csv("test.csv")
    rows.assign(d=rows.d.mask(rows.index < 5)).to_csv("gaps.csv", index=False)
    found = table(done := run("predict run/model.wm gaps.csv --interval 0.8"))
    assert list(found) == ["prediction", "low", "high"]
    assert f"value of {rows.d.between(found.low, found.high)[5:].mean():.1%}" in done.err
    assert list(table(run("predict run/model.wm new.csv --interval 0.8"))) == list(found)
    assert "has no classes" in run("predict run/model.wm new.csv --threshold 0.5").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--interval 0.9", "widemargin tune"),
        ("--threshold 0.3", "needs two classes"),
        ("--threshold 30", "Give a probability"),
        ("--positive setosa", "Give that too"),
        ("--interval 0.9 --like new.csv", "Leave one out"),
    ],
)
def test_what_a_model_cannot_give_is_refused(run, flags, message):
    run("train train.csv --out model.wm --probability")
    done = run(f"predict model.wm test.csv --out out.csv {flags}")
    assert (done.status, message in done.err, Path("out.csv").exists()) == (2, True, False)


def test_the_deviation_and_quantiles_are_the_models_own(run):
    run("tune train.csv --out run --label-column d --ignore label")
    model, rows = load_model("run/model.wm"), pd.read_csv("new.csv")
    line = "predict run/model.wm new.csv --std --quantile 0.1 --quantile 0.9"
    found = table(run(line))
    assert list(found) == ["prediction", "std", "quantile_0.1", "quantile_0.9"]
    expected = *model.predict(rows, return_std=True), model.predict_quantiles(rows, [0.1, 0.9])
    np.testing.assert_allclose(found, np.column_stack(expected))
    assert [run(line, "--out", "out.csv").status for _ in range(2)] == [0, 0]
    assert "Give a fraction" in run("predict run/model.wm new.csv --quantile 90").err
