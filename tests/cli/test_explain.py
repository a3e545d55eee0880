"""`predict --explain`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from widemargin import load_model


def test_the_reasons_sum_to_the_score_and_similar_rows_are_the_files(ours):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"=age": random.normal(size=80), "plan": ["a", "b"] * 40})
    table["label"] = np.where(table["=age"] > 0.5, "left", "stays")
    table.loc[:4, "label"] = None
    table.to_csv("train.csv", index=False)
    ours("tune train.csv --family ridge --kernel rbf --alpha 1 --gamma 1 --folds 2 --out run")

    assert (
        "exact Shapley values" in ours("predict run/model.wm train.csv --explain --out p.csv").err
    )
    found = pd.read_csv("p.csv")
    assert set(found.score_for) == {"left"}
    np.testing.assert_allclose(
        found.base + found.filter(like="contribution_").sum(axis=1), found.score
    )
    np.testing.assert_allclose(found.score, -load_model("run/model.wm").decision_function(table))
    assert found.reasons[table["=age"].idxmax()].startswith("'=age +"), "no spreadsheet runs it"
    assert [int(rows.split(";")[0]) for rows in found.similar_rows[5:]] == list(range(6, 81))


def test_a_stored_table_model_is_explained_by_its_own_columns(ours):
    folder = Path(__file__).parents[1] / "model" / "version-2" / "schema"
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    ours("predict model.wm later.csv --explain --out p.csv")
    found = pd.read_csv("p.csv")
    parts = found.filter(like="contribution_")
    names = [name.removeprefix("contribution_") for name in parts]
    assert names == list(load_model("model.wm").feature_names_in_)
    np.testing.assert_allclose(found.base + parts.sum(axis=1), found.score)
