from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import wilson
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from widemargin import KNeighborsClassifier, read_dataset, save_model


@pytest.fixture
def expected(run):
    """Train model.wm, and give scikit-learn's labels for the test rows."""
    assert run("train train.csv --out model.wm --C 4 --gamma 0.5").status == 0
    train = read_dataset("train.csv")
    peer = make_pipeline(MinMaxScaler((-1, 1)), SVC(C=4, gamma=0.5)).fit(train.X, train.y)
    return peer.predict(read_dataset("test.csv").X).tolist()


def test_standard_output_holds_only_the_csv(run, expected):
    done = run("predict model.wm test.csv")
    assert done.out.split() == ["prediction", *expected]
    assert "accuracy" in done.err


def test_a_kaggle_submission_counts_from_one_across_files(run, expected):
    run("predict model.wm new.csv test.csv --kaggle --out submission.csv")
    rows = [f"{number},{label}" for number, label in enumerate(expected * 2, 1)]
    assert Path("submission.csv").read_text().split() == ["ImageId,Label", *rows]


def test_a_sample_submission_gives_the_columns(run, expected):
    Path("sample.csv").write_text("Key,Species\n" + "".join(f"{i},setosa\n" for i in range(75)))
    lines = run("predict model.wm new.csv --like sample.csv").out.split()
    assert lines[:2] == ["Key,Species", f"0,{expected[0]}"]


def test_json_has_a_score_only_with_labels(run, expected):
    errors = int(np.sum(read_dataset("test.csv").y != expected))
    assert run("predict model.wm new.csv --json").json == {"n_samples": 75}
    assert run("predict model.wm test.csv --json").json == {
        "n_samples": 75,
        "metric": "accuracy",
        "score": pytest.approx(1 - errors / 75),
        "errors": errors,
        "accuracy_interval": pytest.approx(wilson(75 - errors, 75), abs=1e-4),
    }


def test_one_raw_row_with_its_columns_in_another_order(run, expected):
    Path("one.csv").write_text("d,c,b,a\n0.2,1.4,3.0,4.9\n")
    assert run("predict model.wm one.csv").out.split()[1:] == expected[:1]


def test_libsvm_text_of_another_width_stays_aligned(run):
    Path("a.svm").write_text("-1 1:1\n-1 1:2\n+1 2:1 3:1\n+1 2:2\n")
    Path("b.svm").write_text("-1 1:2\n1.0 2:2\n")
    run("train a.svm --out model.wm --kernel linear")
    assert run("predict model.wm b.svm --json").json["score"] == 1


def test_a_model_saved_from_python_is_predicted_and_described(run):
    train = read_dataset("train.csv")
    save_model(KNeighborsClassifier(1).fit(train.X, train.y), "knn.wm")
    assert run("predict knn.wm train.csv --json").json["errors"] == 0
    assert "n_neighbors=1" in run("inspect knn.wm").out


@pytest.mark.usefixtures("expected")
def test_inspect_describes_the_model(run):
    contents = run("inspect model.wm --json").json
    assert contents["steps"][-1] == "SVC(kernel='rbf', C=4.0, gamma=0.5)"
    assert contents["classes"] == ["setosa", "versicolor", "virginica"]
    assert contents["feature_names"] == ["a", "b", "c", "d"]
    assert contents["kkt_gap"] <= 2e-3
    assert "widemargin train train.csv" in run("inspect model.wm").out


@pytest.mark.parametrize(
    "line",
    [
        "train train.csv --out run/model.wm --probability",
        "train train.csv --out run/model.wm --neighbors 5",
        "tune train.csv --out run --kernel linear --C 1",
    ],
)
def test_proba_adds_a_column_for_each_class(run, line):
    Path("run").mkdir()
    run(line)
    header, *rows = (
        row.split(",") for row in run("predict run/model.wm new.csv --proba").out.split()
    )
    classes = np.array(["setosa", "versicolor", "virginica"])
    assert header == ["prediction", *(f"probability_{name}" for name in classes)]
    shares = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert np.mean(classes[shares.argmax(axis=1)] == read_dataset("test.csv").y) > 0.9


@pytest.mark.usefixtures("expected")
def test_proba_without_probabilities_gives_the_remedy(run):
    done = run("predict model.wm new.csv --proba")
    assert (done.status, done.out) == (2, "")
    assert "--probability" in done.err


def test_a_workbooks_sheet_can_be_chosen(run, expected):
    rows = pd.read_csv("new.csv")
    with pd.ExcelWriter("book.xlsx") as book:
        rows.to_excel(book, sheet_name="all", index=False)
        rows[-3:].to_excel(book, sheet_name="last", index=False)
    assert run("predict model.wm book.xlsx --sheet last").out.split()[1:] == expected[-3:]
