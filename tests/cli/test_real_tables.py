"""Tables as people bring them go through the whole job."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.svm import SVC

PUBLIC = {
    "breast-cancer-wisconsin.data": ("", 9, 0.95),
    "iris.csv": ("", 4, 0.93),
    "kaggle-train-head.csv": ("--neighbors 3", 784, 0.8),
    "letter-recognition.data": ("--label-column 1 --neighbors 1", 16, 0.94),
    "winequality-red.csv": (
        "--kernel rbf --C 2 --gamma 4 --metric accuracy --groups none",
        11,
        0.62,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_table_tunes_as_it_is(run, data_dir, name):
    options, n_features, least = PUBLIC[name]
    result = run(f"tune --out run --json {options}", data_dir / "csv" / name).json
    assert (result["n_features"], result["task"]) == (n_features, "classification")
    assert result["cv_score"] > least


def as_excel_saves_it(frame, path):
    text = "Biopsies\n\n" + frame.to_csv(index=False).replace("\n", ",,\n")
    path.write_text(text, "utf-8-sig", newline="\r\n")


SAVED_FORMS = {
    "semicolons.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "tabs.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, header=False),
    "quoted.csv": lambda frame, path: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "excel.csv": as_excel_saves_it,
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "columns.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_table_with_gaps_and_a_repeating_id_gives_one_result_in_every_form(run, data_dir, name):
    clean = data_dir / "csv" / "breast-cancer-wisconsin.data"
    names = ["Sample code number", *"abcdefghi", "Class"]
    SAVED_FORMS[name](pd.read_csv(clean, names=names, na_values="?"), Path(name))
    line = "tune --out run --json --kernel rbf --C 1 --gamma 1 --folds 2"
    assert run(line, name).json == run(line, clean).json


@pytest.fixture
def patients(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"P{number:03}" for number in range(160)],
            "age": rng.integers(20, 90, 160).astype(float),
            "ward": rng.choice(["north", "south", "Süd-Ost"], 160),
            "dose": rng.normal(5, 2, 160).round(2),
        }
    )
    risk = (frame.age - 55) / 20 + 2 * (frame.ward == "north") + rng.normal(0, 0.5, 160)
    frame["label"] = np.where(risk > 0.5, "ill", "well")
    frame.loc[::9, "age"] = np.nan
    frame.loc[150:, "ward"] = "annexe"
    frame[:120].to_csv("wards.csv", index=False)
    frame.loc[120:, ["dose", "ward", "id", "age"]].to_csv("later.csv", index=False)
    return frame


def test_a_mixed_table_predicts_reordered_columns_and_an_unseen_category(run, patients):
    trained = run("train wards.csv --out model.wm --C 4 --gamma 0.25")
    assert all(word in trained.err for word in ("'id'", "'ward' (3 values)", "'age' (14 cells)"))
    encoder = make_column_transformer(
        (SimpleImputer(), ["age", "dose"]), (OneHotEncoder(handle_unknown="ignore"), ["ward"])
    )
    peer = make_pipeline(encoder, MinMaxScaler((-1, 1)), SVC(C=4, gamma=0.25))
    expected = peer.fit(patients[:120], patients.label[:120]).predict(patients[120:])

    done = run("predict model.wm later.csv")
    rows = [f"{name},{label}" for name, label in zip(patients.id[120:], expected, strict=True)]
    assert done.out.split() == ["id,prediction", *rows]
    assert "'ward' (10 cells)" in done.err


def test_tune_and_predict_agree_on_a_mixed_table(run, patients):
    assert run("tune wards.csv --test later.csv --out run --json").json["cv_score"] > 0.8
    assert run("predict run/model.wm later.csv").out == Path("run/predictions.csv").read_text()


def test_the_python_lines_of_a_mixed_table_give_its_model(run, patients):
    run("tune wards.csv --out run --kernel linear --C 1 --select 3")
    scope = {}
    exec(json.loads(Path("run/results.json").read_text())["python"], scope)
    run("predict run/model.wm wards.csv --out out.csv")
    assert scope["model"].predict(scope["X"]).tolist() == list(pd.read_csv("out.csv").prediction)


def test_a_gap_that_training_never_had_takes_the_training_mean(run):
    run("train train.csv --out model.wm --probability")
    mean = pd.read_csv("train.csv").c.mean()
    Path("gap.csv").write_text(f"a,b,c,d\n6,3,,1.5\n6,3,{mean},1.5\n")
    run("predict model.wm gap.csv --proba --out out.csv")
    found = pd.read_csv("out.csv")
    assert found.iloc[0].tolist() == pytest.approx(found.iloc[1].tolist())


def test_the_groups_column_is_no_feature(run, patients):
    done = run("tune wards.csv --out run --groups ward --neighbors 3 --json")
    assert (done.json["n_features"], done.json["folds"]) == (2, 3)
    assert run("predict run/model.wm later.csv --json").json["n_samples"] == 40


def test_the_table_tells_a_cross_validated_score_from_a_test_score(run):
    neighbors = ",".join(map(str, range(1, 15)))
    printed = run(f"tune train.csv --out run --neighbors {neighbors} --holdout 0.3 --nested").out
    text = " ".join(printed.lower().split())
    assert all(words in text for words in ("cross-validated", "nested", "95% interval"))
