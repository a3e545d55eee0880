import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from widemargin import load_model, read_dataset

QUICK = "--kernel rbf --C 1,10 --gamma 0.5"


def test_the_folder_holds_the_whole_result(run):
    summary = run("tune train.csv --test test.csv --out runs/1 --json").json
    record = json.loads(Path("runs/1/results.json").read_text())
    assert record.items() >= summary.items()
    assert record["format_version"] == 1
    assert {c["family"] for c in record["candidates"]} == {"table"}
    assert summary["best_params"] in [c["params"] for c in record["candidates"]]
    assert "<html" in Path("runs/1/report.html").read_text()

    test = read_dataset("test.csv")
    predicted = load_model("runs/1/model.wm").predict(test.X)
    assert Path("runs/1/predictions.csv").read_text().split()[1:] == predicted.tolist()
    assert summary["test_score"] == pytest.approx(np.mean(predicted == test.y))
    assert summary["test_score"] > 0.9


def test_the_table_has_the_ranking_and_the_confusion_matrix(run):
    done = run(f"tune train.csv --out run --neighbors 3 {QUICK}")
    assert done.out.count("RBF SVM") >= 2
    assert "neighbors=3" in done.out
    assert ["setosa", "25", "0", "0"] in [line.split() for line in done.out.splitlines()]
    assert "\x1b" not in done.out + done.err
    assert not Path("run/predictions.csv").exists()


def test_unlabelled_test_rows_are_predicted_but_not_scored(run):
    assert run(f"tune train.csv --test new.csv --out run --json {QUICK}").json["test_score"] is None
    assert len(Path("run/predictions.csv").read_text().split()) == 76


def test_the_best_params_are_trains_options(run):
    best = run("tune train.csv --out run --json --kernel poly --C 4 --pca 3").json["best_params"]
    flags = [text for name, value in best.items() for text in (f"--{name}", value)]
    assert run("train train.csv --out again.wm --json", *flags).json["params"] == best
    X = read_dataset("test.csv").X
    tuned, trained = (load_model(p).decision_function(X) for p in ("run/model.wm", "again.wm"))
    np.testing.assert_array_equal(tuned, trained)


def test_the_command_and_the_python_lines_repeat_the_run(run):
    name = "it's $HOME; data"
    Path(name).write_text(
        "".join(f"{0.2 if i % 2 else 0.7} 1:{i % 2 + i / 99}\n" for i in range(20))
    )
    run(f"tune --out run {QUICK}", name)
    record = json.loads(Path("run/results.json").read_text())
    assert shlex.split(record["command"]) == [
        "widemargin",
        "tune",
        "--out",
        "run",
        *QUICK.split(),
        name,
    ]
    scope = {}
    exec(record["python"], scope)
    assert scope["model"].predict([[0], [1]]).tolist() == ["0.7", "0.2"]


def test_markup_and_escapes_in_labels_stay_text(run):
    text = Path("train.csv").read_text()
    Path("odd.csv").write_text(text.replace("setosa", "[/bold]:x:").replace("virginica", "\x1b[2J"))
    for done in (run(f"tune odd.csv --out run {QUICK}"), run("inspect run/model.wm")):
        assert "[/bold]:x:" in done.out
        assert "\\x1b[2J" in done.out
        assert "\x1b" not in done.out + done.err


def test_many_classes_get_a_list_of_confusions(run):
    noise = np.random.default_rng(0).normal(size=525)
    rows = (f"{i // 5 + noise[i]},class{i // 5}" for i in range(525))
    Path("many.csv").write_text("\n".join(["x,label", *rows]))
    lines = run("tune many.csv --out run --neighbors 1").out.splitlines()
    assert any("105 classes" in line for line in lines)
    assert len(lines) < 35
    assert max(map(len, lines)) <= 80


def test_a_small_class_is_mentioned_once(run):
    Path("rare.csv").write_text(Path("train.csv").read_text() + "\n9,9,9,9,rare" * 3)
    done = run(f"tune rare.csv --out run {QUICK}")
    assert (done.out + done.err).count("3 folds instead of 5") == 1


def test_a_warning_from_every_fit_is_printed_once(run):
    rows = [f"{at % 11},{at % 7},c{at // 2}" for at in range(50)]
    Path("pairs.csv").write_text("\n".join(["a,b,label", *rows]))
    assert run("tune pairs.csv --out run").err.count("unique classes") == 1


@pytest.mark.slow
def test_the_demo_scores_above_97_percent(run):
    summary = run("demo --json --out run").json
    assert min(summary["cv_score"], summary["test_score"]) > 0.97
    assert "data:image/png" in Path("run/report.html").read_text()
