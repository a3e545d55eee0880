"""What the commands do with a table's schema, and what they say of it."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from widemargin.cli import main

TUNE = "tune shop.csv --out run --neighbors 3 --json"


@pytest.fixture
def shop(run):
    n, rng = np.arange(40), np.random.default_rng(0)
    frame = pd.DataFrame({"price": (5 + 3 * (n % 2) + rng.normal(0, 0.3, 40)).round(2)})
    frame = frame.assign(store=n // 2 % 2 * 10, label=np.array(["Käse", "Brot"])[n % 2])
    frame.to_csv("shop.csv", index=False)
    return frame


def test_the_options_are_stored_and_inspect_shows_them(run, shop):
    shop.assign(price=shop.price.mask(shop.index < 4, -200)).to_csv("shop.csv", index=False)
    assert "--missing -200" in run(TUNE).err
    assert "'price' (4 cells)" in run(f"{TUNE} --categorical store --missing -200").err
    price, store, label = run("inspect run/model.wm --json").json["schema"]
    assert (price["missing"], store["levels"], label["label"]) == (["-200"], ["0", "10"], True)
    assert "'store' (2 values" in run("inspect run/model.wm").out
    assert "'price' (4 cells)" in run("predict run/model.wm shop.csv").err


def test_the_label_is_the_column_that_the_test_file_lacks(run, shop):
    shop.rename(columns={"label": "food"})[["food", "price", "store"]].to_csv("shop.csv")
    shop[["price", "store"]].to_csv("later.csv", index=False)
    assert "because the test file lacks it" in run(f"{TUNE} --test later.csv").err
    assert pd.read_csv("run/predictions.csv").prediction.tolist() == shop.label.tolist()


def test_rows_without_a_label_are_predicted_but_neither_fitted_nor_scored(run, shop):
    shop.assign(label=shop.label.mask(shop.index % 5 == 3)).to_csv("shop.csv", index=False)
    done = run(f"{TUNE} --test shop.csv")
    assert (done.json["n_samples"], done.json["test_score"], "8 rows" in done.err) == (32, 1, True)
    assert len(pd.read_csv("run/predictions.csv")) == 40
    assert "0 errors in 32 rows" in run("predict run/model.wm shop.csv").err


def test_test_labels_are_matched_across_spellings_or_their_cause_is_named(run, shop):
    shop.assign(label=shop.label.str.upper() + ".").to_csv("dots.csv", index=False)
    assert run(f"{TUNE} --test dots.csv").json["test_score"] == 1
    assert run("predict run/model.wm dots.csv --json").json["errors"] == 0
    shop.assign(label=shop.label.str[0]).to_csv("letters.csv", index=False)
    assert "check their spelling" in run("predict run/model.wm letters.csv").err


def test_later_days_are_predicted_from_earlier_ones(run):
    for name, day in (("shop.csv", 1), ("later.csv", 11)):
        rows = (f"2024-{1 + i // 4:02}-{day + i % 4:02},{'ab'[i >= 20]}\n" for i in range(40))
        Path(name).write_text("day,label\n" + "".join(rows))
    assert run(f"{TUNE} --test later.csv").json["test_score"] > 0.85


def test_the_guard_against_formulas_says_so_and_can_be_turned_off(run, shop):
    run("train shop.csv --out model.wm")
    Path("ids.csv").write_text("id,price,store\n=Kx9z,5,0\n")
    guarded, plain = (run(f"predict model.wm ids.csv {flag}") for flag in ("", "--verbatim"))
    assert ("'=Kx9z,Käse" in guarded.out, "--verbatim" in guarded.err) == (True, True)
    assert (plain.out.split()[1], "Warning" in plain.err) == ("=Kx9z,Käse", False)


def test_a_terminal_that_cannot_encode_a_label(shop, monkeypatch):
    for line, text in (
        (TUNE.removesuffix("--json"), rb"K\xe4se"),
        ("predict run/model.wm shop.csv", "Käse".encode()),
    ):
        monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert main(line.split()) == 0
        out.flush()
        assert text in out.buffer.getvalue()
