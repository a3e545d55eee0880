"""One table gives one model and one set of predictions, whatever holds it."""

import csv
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from widemargin import TableEncoder, load_model, save_model, tune

pytestmark = pytest.mark.filterwarnings("ignore:The best model is not clearly better")

HEIGHT = 36


def random_table(rng):
    def with_gaps(values):
        return pd.Series(values).mask(rng.random(HEIGHT) < 0.15)

    days = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 10**6, HEIGHT), "min")
    return pd.DataFrame(
        {
            "id": rng.permutation(HEIGHT),
            "count": rng.integers(-5, 5000, HEIGHT),
            "Größe cm": with_gaps(rng.normal(0, 10 ** rng.integers(1, 5), HEIGHT).round(2)),
            "colour": with_gaps(rng.choice(["red, dark", 'a "b"', "猫", "x;y", "it's"], HEIGHT)),
            "grade": rng.choice(["1", "2", "3+", "3+"], HEIGHT),
            "member": rng.random(HEIGHT) < 0.5,
            "seen": days,
            "label": rng.permutation(HEIGHT) % 2 == 0,
        }
    )


def german(frame, path):
    def amount(number):
        return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))

    frame.to_csv(path, sep=";", float_format=amount, date_format="%d.%m.%Y %H:%M", index=False)


def as_excel_saves_text(frame, path):
    flags = {name: frame[name].astype(str).str.upper() for name in ("member", "label")}
    options = {"date_format": "%m/%d/%Y %I:%M %p", "lineterminator": "\r\n", "na_rep": "#N/A"}
    frame.assign(**flags).to_csv(path, sep="\t", encoding="utf-16", index=False, **options)


FILES = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "r.csv": lambda frame, path: frame.to_csv(path, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA"),
    "german.csv": german,
    "excel.txt": as_excel_saves_text,
    "table.parquet": lambda frame, path: (
        frame.set_axis(frame.id * 7).rename_axis(None).to_parquet(path)
    ),
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "rows.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}
FRAMES = {
    "pandas": lambda frame: frame,
    "pandas from CSV": lambda frame: pd.read_csv("plain.csv")[frame.columns],
    "nullable pandas": lambda frame: frame.convert_dtypes(),
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize(("seed", "source"), list(enumerate([*FILES, *FRAMES])))
def test_a_model_from_any_source_predicts_the_same_on_every_other(ours, seed, source):
    rng = np.random.default_rng(seed)
    frame = random_table(rng)
    FILES["plain.csv"](frame, "plain.csv")
    features, setting = frame.drop(columns="label"), {"kernel": "rbf", "C": 3, "gamma": 0.2}
    reference = tune(features, frame.label, folds=2, **setting).model
    labels, decisions = reference.predict(features), reference.decision_function(features)
    assert 0 < labels.sum() < HEIGHT

    if source in FILES:
        FILES[source](frame, source)
        ours(f"train {source} --out model.wm --C 3 --gamma 0.2")
    else:
        tuned = tune(FRAMES[source](features), frame.label, folds=2, **setting)
        save_model(tuned.model, "model.wm")

    model = load_model("model.wm")
    for name, convert in FRAMES.items():
        rows = convert(features[rng.permutation(features.columns)])
        np.testing.assert_allclose(
            model.decision_function(rows), decisions, atol=1e-6, err_msg=name
        )
        assert model.predict(rows).tolist() == labels.tolist()
    for name, write in FILES.items():
        write(frame[rng.permutation(frame.columns)], name)
        summary = json.loads(ours(f"predict model.wm {name} --out out.csv --json").out)
        assert pd.read_csv("out.csv").prediction.tolist() == labels.tolist(), name
        assert summary["errors"] == np.sum(labels != frame.label), name


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 3)) * [1, 10, 100], columns=list("abc"))
    return frame, frame.a > 0


def test_a_model_of_numbers_matches_by_name_and_fills_gaps(numbers, tmp_path):
    frame, y = numbers
    save_model(tune(frame, y, C=1, kernel="linear", folds=2).model, tmp_path / "model.wm")
    model = load_model(tmp_path / "model.wm")
    expected = model.decision_function(frame.assign(b=frame.b.mean()).to_numpy())
    np.testing.assert_allclose(model.decision_function(frame[list("cba")].assign(b=None)), expected)
    assert model.feature_names_in_.tolist() == list("abc")
    np.testing.assert_array_equal(
        model[:-1].transform(frame[list("cab")]), model[0].transform(frame.to_numpy())
    )
    with pytest.raises(ValueError, match=r"lacks 1 .*'b'"):
        model.predict(frame[["a", "c"]])


def test_a_new_fit_forgets_the_table(numbers):
    frame, y = numbers
    model = tune(frame, y, neighbors=1, folds=2).model
    assert model.fit(other := frame.to_numpy()[:, :2], y).predict(other).tolist() == y.tolist()


def test_mostly_unknown_categories_are_a_warning(numbers):
    frame, y = numbers
    model = tune(frame.assign(sex=["male", "female"] * 20), y, neighbors=3, folds=2).model
    with pytest.warns(UserWarning, match="Most values of 'sex' are unknown.*'F'.*'female'"):
        model.predict(frame.assign(sex=["M", "F"] * 20))


def test_a_list_column_is_a_vector(ours, numbers):
    frame, y = numbers
    packed = pd.DataFrame({"embedding": list(frame.to_numpy()), "shop": ["p", "q"] * 20, "y": y})
    packed.to_parquet("rows.parquet")
    assert json.loads(ours("train rows.parquet --out model.wm --json").out)["n_features"] == 4
    flat = frame.assign(shop=packed.shop)
    np.testing.assert_array_equal(
        load_model("model.wm")[0].transform(pl.from_pandas(packed)),
        TableEncoder().fit_transform(flat),
    )
    packed.assign(embedding=[[1.0]] * 40).to_parquet("short.parquet")
    assert "Give lists of 3" in ours("predict model.wm short.parquet", 2).err
