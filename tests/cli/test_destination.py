"""An --out replaces what the same command wrote, and nothing else."""

from pathlib import Path

import pandas as pd
import pytest

TABLES = ["a,b,label\n1,2,x\n", "prediction,a,b\nx,1,2\n", "a,prediction\n1,x\n", "key,kind\n9,x\n"]


@pytest.fixture(autouse=True)
def _model(run):
    for name in ("train.csv", "test.csv"):  # LIBSVM's labels are numbers.
        rows = pd.read_csv(name)
        rows.assign(label=rows.label.factorize()[0]).to_csv(name, index=False)
    assert run("train train.csv --out model.wm --probability").status == 0
    Path("sample.csv").write_text("key,kind\n" + "".join(f"{i},setosa\n" for i in range(75)))
    Path("run").mkdir()


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("predict model.wm new.csv --out out", "out"),
        ("predict model.wm new.csv --proba --explain --out out", "out"),
        ("predict model.wm new.csv --kaggle --out out", "out"),
        ("predict model.wm new.csv --like sample.csv --out out", "out"),
        ("train train.csv --out out", "out"),
        ("export model.wm --format libsvm --out out", "out"),
        ("export model.wm --format libsvm --out out", "out.range"),
        ("export model.wm --out out.onnx", "out.onnx"),
    ],
)
def test_a_file_replaces_only_its_own_kind(run, line, written):
    for table in TABLES:
        Path(written).write_text(table)
        done = run(line)
        assert (done.status, Path(written).read_text()) == (2, table)
        assert "would be lost" in done.err
    Path(written).write_text("")
    assert [run(line).status for _ in range(2)] == [0, 0]


def test_a_folder_keeps_files_that_only_share_a_name(run):
    line = "tune train.csv --test test.csv --kernel linear --C 1 --out run"
    assert [run(line).status for _ in range(2)] == [0, 0]
    for path in Path("run").iterdir():
        ours = path.read_bytes()
        path.write_text(TABLES[0])
        assert (run(line).status, path.read_text()) == (2, TABLES[0])
        path.write_bytes(ours)
    assert "would be lost" in run("study --data train.csv --out run").err


def test_predictions_with_an_awkward_id_are_known_again(run):
    rows = pd.read_csv("new.csv").rename_axis('the, "row" id')
    rows.to_csv("named.csv")
    assert [run("predict model.wm named.csv --out out").status for _ in range(2)] == [0, 0]


def test_a_dash_is_standard_output(run):
    assert run("predict model.wm new.csv --out -").out == run("predict model.wm new.csv").out
    assert not Path("-").exists()
