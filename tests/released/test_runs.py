"""The folders that `tune` of a release wrote still serve."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from released import observe

from widemargin import load_model

RUNS = {
    f"{release.name}-{folder.name}": (release / "runs.zip", folder.name)
    for release in observe.RELEASES
    for folder in zipfile.Path(release / "runs.zip").iterdir()
}
# The others leave the candidates to `tune`, and a later release may choose better ones.
FIXED_GRIDS = [key for key, (_, name) in RUNS.items() if name not in ("blend", "dated", "text")]


@pytest.fixture(params=RUNS)
def released(request, ours, monkeypatch):
    """Work in a run's folder, and give its results.json."""
    archive, name = RUNS[request.param]
    shutil.unpack_archive(archive)
    monkeypatch.chdir(name)
    return json.loads(Path("run/results.json").read_text())


def assert_has_shape(found, expected, where="results.json"):
    """Each key is still there, with the same type of value. There may be new ones."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where} lacks {key}"
            assert_has_shape(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert isinstance(found, list), where
        for new, old in zip(found[:1], expected, strict=False):
            assert_has_shape(new, old, where)
    else:
        assert type(found) is type(expected), where


def test_its_model_predicts_the_same(ours, released):
    ours("predict run/model.wm test.csv --out again.csv")
    found, expected = pd.read_csv("again.csv"), pd.read_csv("run/predictions.csv")
    pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert released["command"] in " ".join(ours("inspect run/model.wm").out.split())


def test_its_model_matches_a_frame_by_name(released):
    frame, expected = pd.read_csv("test.csv"), pd.read_csv("run/predictions.csv").prediction
    found = load_model("run/model.wm").predict(frame[frame.columns[::-1]])
    pd.testing.assert_series_equal(pd.Series(found, name="prediction"), expected, atol=1e-4)


@pytest.mark.parametrize("released", FIXED_GRIDS, indirect=True)
def test_its_command_opens_its_checkpoint_and_writes_the_same_keys(ours, released):
    """The checkpoint does not say what code its metric had, so its scores are computed again."""
    assert "were not used" in ours(released["command"].removeprefix("widemargin ")).err

    found = json.loads(Path("run/results.json").read_text())
    assert_has_shape(found, released)
    assert found["format_version"] == released["format_version"]
    scores = [(each["params"], each["fold_scores"]) for each in found["candidates"]]
    # A fit that is computed again may stop elsewhere within the solver's tolerance. That changes no
    # label, but either release's R² is up to 7e-5 from that of an exact fit. A log loss shows the
    # same of its calibration.
    is_continuous = released["task"] == "regression" or released["metric"] == "log_loss"
    tolerance = 1e-4 * is_continuous
    for each in released["candidates"]:
        assert (each["params"], pytest.approx(each["fold_scores"], 1e-12, tolerance)) in scores
