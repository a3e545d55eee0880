"""A long file is predicted in batches, with the result of reading it whole."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import blobs
from sklearn.datasets import dump_svmlight_file

from widemargin import load_model
from widemargin.cli.reading import DataFile
from widemargin.model.file import read_model

HEIGHT = 4500


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr("widemargin.data.batches._MOST_HEAD_LINES", 100)


@pytest.fixture(scope="module")
def frame():
    X, y = blobs(HEIGHT, 3, spread=2)
    rows = pd.DataFrame(X.round(2), columns=list("abc")).assign(label=y)
    return rows.rename_axis("id")


def with_a_title_and_commas(frame, path):
    text = "Readings\n\n" + frame.to_csv(sep=";", decimal=",")
    path.write_text(text, "utf-8-sig", newline="\r\n")


FORMS = {
    "plain": lambda frame, path: frame.to_csv(path),
    "no header": lambda frame, path: frame.to_csv(path, header=False, index=False),
    "spreadsheet": with_a_title_and_commas,
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode(), 1)),
    "long cells": lambda frame, path: frame.assign(remark='two\n"lines"').to_csv(path),
    "LIBSVM": lambda frame, path: dump_svmlight_file(
        frame[list("abc")].to_numpy(), frame.label, str(path), zero_based=False
    ),
}


@pytest.fixture
def model(run, frame):
    frame[:200].to_csv("train.csv")
    assert run("train train.csv --out model.wm").status == 0
    return load_model("model.wm")


@pytest.mark.parametrize("form", FORMS)
def test_every_row_is_predicted_once_and_in_order(run, frame, model, form):
    FORMS[form](frame, Path("long"))
    assert len(list(DataFile(Path("long")).batches(read_model("model.wm").layout))) > 2
    summary = run("predict model.wm long --out out.csv --json").json
    expected, found = model.predict(frame[list("abc")].to_numpy()), pd.read_csv("out.csv")
    np.testing.assert_array_equal(found.prediction, expected)
    np.testing.assert_array_equal(found.get("id", frame.index), frame.index)
    assert summary["errors"] == np.sum(expected != frame.label)


@pytest.mark.usefixtures("model")
def test_a_late_fault_has_its_true_line_and_harms_no_earlier_output(run, frame):
    lines = frame.to_csv().splitlines()
    lines[4000] = "3999,1,oops,3,0"
    Path("long").write_text("\n".join(lines))
    Path("out.csv").write_text("prediction\n1\n")
    done = run("predict model.wm long --out out.csv")
    assert (done.status, Path("out.csv").read_text()) == (2, "prediction\n1\n")
    assert "line 4,001" in done.err or "line 4001" in done.err
