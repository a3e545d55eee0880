"""A model file spells out no word or level of a few rows, and predicts from them all the same."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.utils import murmurhash3_32

import widemargin as wm
from widemargin.data.levels import digest, digest_parts

COUNTS = {"Quixote": 4, "Zürich Süd": 1, "London": 5} | {f"place{at}x": 2 for at in range(40)}
TOWNS = np.repeat([*COUNTS], [*COUNTS.values()])
NOTES = [f"the parcel {'came late' if at % 2 else 'was fine'} on day {at}" for at in range(90)]
NOTES[:8] = ["call jabberwock now"] * 6 + ["ask for vorpal", "vorpal is away"]
TABLE = pd.DataFrame({"note": NOTES, "town": pd.Categorical(TOWNS), "size": np.arange(90) % 7})
Y = np.random.default_rng(0).normal(size=90) + 3 * (TOWNS == "Quixote")


@pytest.mark.parametrize(
    "fit",
    [
        lambda: make_pipeline(wm.TableEncoder(), wm.SVR()).fit(TABLE, Y),
        lambda: make_pipeline(wm.KernelEncoder(regression=True), wm.SVR()).fit(TABLE, Y),
        lambda: make_pipeline(wm.TextEncoder((0,), other_columns=True), wm.SVR()).fit(TABLE, Y),
        lambda: wm.tune(TABLE, Y, text=["note"], folds=2, holdout=0.05).model,
    ],
    ids=["table", "level means", "text", "tuned"],
)
@pytest.mark.filterwarnings("ignore")
def test_rare_words_and_levels_are_not_in_the_file(tmp_path, fit):
    wm.save_model(model := fit(), path := tmp_path / "model.wm")
    for secret in (b"quixote", b"rich s", b"place7x", b"jabb", b"vorp"):
        assert secret not in path.read_bytes().lower()
    respelled = TABLE.assign(town=[f" {town.upper()}" for town in TOWNS])
    for rows in (TABLE, respelled):
        np.testing.assert_array_equal(wm.load_model(path).predict(rows), model.predict(TABLE))


def test_common_ones_keep_their_names(tmp_path):
    wm.save_model(wm.TextEncoder((0,), other_columns=True).fit(TABLE), tmp_path / "model.wm")
    names = wm.load_model(tmp_path / "model.wm").get_feature_names_out().tolist()
    assert {"note:word=came late", "town=London"} < {*names}


@pytest.mark.parametrize("level", ["a", "four", "猫 and five"])
def test_the_hash_is_murmur3(level):
    high, low = (murmurhash3_32(level, seed, positive=True) for seed in (77, 78))
    assert digest_parts(digest(level, 77))[:2] == [77, high << 32 | low]


@pytest.mark.parametrize(
    "setting", [{"sparse_interface": "sparray"}, {"transform_output": "pandas"}]
)
@pytest.mark.filterwarnings("ignore")
def test_text_under_scikit_learns_settings(tmp_path, setting):
    options = {"text": ["note"], "folds": 2, "family": "linear"}
    expected = wm.tune(TABLE, Y, **options).model.predict(TABLE)
    with config_context(**setting):
        wm.save_model(model := wm.tune(TABLE, Y, **options).model, tmp_path / "model.wm")
        for each in (model, wm.load_model(tmp_path / "model.wm")):
            np.testing.assert_allclose(each.predict(TABLE), expected)
            assert wm.explain(each, TABLE[:1]).score == pytest.approx(expected[:1])
