"""What a newcomer types."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from widemargin import load_model

QUICK = "--out run --neighbors 3 --json"


def test_the_folder_of_a_run_stands_for_its_model(run):
    run(f"tune train.csv {QUICK}")
    assert run("predict run new.csv").out == run("predict run/model.wm new.csv").out != ""
    assert run("inspect run --json").json["n_features"] == 4


def test_one_object_over_several_lines_is_one_row(run):
    run("train train.csv --out model.wm")
    Path("one.json").write_text(json.dumps({"a": 4.9, "b": 3, "c": 1.4, "d": 0.2}, indent=1))
    assert run("predict model.wm one.json").out.split() == ["prediction", "setosa"]


def test_csv_is_not_written_under_another_format_s_name(run):
    run("train train.csv --out model.wm")
    done = run("predict model.wm new.csv --out answers.xlsx")
    assert (done.status, "CSV" in done.err, Path("answers.xlsx").exists()) == (2, True, False)


def test_each_column_at_fault_has_a_line_of_its_own(run):
    Path("bad.csv").write_text(Path("train.csv").read_text().replace("4.7,3.2", "x,y", 1))
    lines = run("train bad.csv --out model.wm").err.splitlines()
    assert [line[:34] for line in lines] == [f"Error: bad.csv, line 3, column {n} (" for n in "12"]


def test_the_test_rows_come_from_the_sheet_that_is_named(run):
    rows = pd.read_csv("test.csv")
    with pd.ExcelWriter("book.xlsx") as book:
        for name, step in {"all": 1, "north": 2, "south": 5}.items():
            rows[::step].to_excel(book, sheet_name=name, index=False)
    for option, count in {"": 38, "--test-sheet south": 15}.items():
        run(f"tune book.xlsx --sheet north --test book.xlsx {option} {QUICK}")
        assert len(pd.read_csv("run/predictions.csv")) == count


@pytest.mark.parametrize("column", ["w", "2"])
def test_the_test_rows_are_weighed_as_the_training_rows_are(run, column):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=120), "w": rng.choice([0.1, 5], 120)})
    rows["target"] = rows.a + rng.normal(size=120) / rows.w
    rows[:80].to_csv("train.csv", index=False)
    (test := rows[80:])[["w", "target", "a"]].to_csv("test.csv", index=False)
    line = f"tune train.csv --test test.csv --weights {column} --metric mae --out run --json"
    score = run(f"{line} --kernel linear --C 1").json["test_score"]
    errors = np.abs(load_model("run/model.wm").predict(test[["a"]]) - test.target)
    assert score == pytest.approx(np.average(errors, weights=test.w))


def test_a_blend_is_described_by_its_kinds_of_member(run):
    blend = run("tune train.csv --out run --json").json["blend"]
    lines = [line.split() for line in run("inspect run").out.splitlines() if "  Member" in line]
    assert len(lines) == len(blend) > 0
    assert sum(int(line[2].rstrip("%")) for line in lines) == pytest.approx(100, abs=3)
