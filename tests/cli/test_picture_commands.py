import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from study.small_digits import small_digits, write_kaggle_csv

from widemargin import load_model

DIGITS = small_digits(330)
QUICK = "--kernel rbf --C 8 --gamma scale"


def write_folder(folder, rows, tint=None):
    for row in rows:
        pixels = DIGITS.X[row].reshape(28, 28)
        path = Path(folder, f"digit {DIGITS.y[row]}", f"{row}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels if tint is None else np.uint8(pixels[..., None] * tint)).save(path)


def write_scan(row, name):
    page = Image.new("L", (300, 200), 255)
    page.paste(Image.fromarray(255 - DIGITS.X[row].reshape(28, 28)).resize((112, 112)), (170, 20))
    page.save(name)
    return name


@pytest.mark.parametrize("tint", [None, (1, 0.5, 0.2)])
def test_folders_train_and_test(run, tint):
    write_folder("known", range(100), tint)
    write_folder("later", range(100, 130), tint)
    line = f"tune known --test later --out run --json {QUICK} --recipe gradients --virtual none"
    summary = run(line).json
    assert summary["best_params"]["image"] == ("28x28x3" if tint else "28x28")
    assert summary["test_score"] > 0.8
    assert run("predict run/model.wm later --json").json["score"] == summary["test_score"]
    assert Path("run/predictions.csv").read_text().startswith("file,prediction\nlater")

    scope = {}
    exec(json.loads(Path("run/results.json").read_text())["python"], scope)
    model = load_model("run/model.wm")
    found, expected = (each.decision_function(scope["X"]) for each in (scope["model"], model))
    np.testing.assert_array_equal(found, expected)


def test_image_sets_the_size_that_a_folder_is_read_at(run):
    write_folder("known", range(30))
    assert run("train known --image 10x12 --out model.wm --json").json["n_features"] == 120


def test_scans_are_centred_for_a_model_of_a_table(run):
    write_kaggle_csv(Path("digits.csv"), DIGITS[:300])
    scans = [write_scan(row, f"scan {row}.jpg") for row in range(300, 330)]

    def share_read(*options):
        rows = list(csv.reader(run("predict model.wm", *scans, *options).out.splitlines()))
        assert [row[0] for row in rows] == ["file", *scans]
        return np.mean([int(row[1]) for row in rows[1:]] == DIGITS.y[300:])

    run("train digits.csv --out model.wm --C 8 --image 28x28 --recipe deskew+gradients")
    assert run("inspect model.wm --json").json["picture_fit"] == "centre"
    assert share_read() > 0.8
    assert share_read("--picture-fit", "resize") < 0.4
    run("train digits.csv --out model.wm --image 28x28 --picture-fit resize --virtual shift")
    assert "fitted by resize" in run("inspect model.wm").out
    assert share_read() < 0.4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict digits.wm scan.jpg cut.jpg", "cut.jpg"),
        ("predict digits.wm words.png", "words.png"),
        ("predict digits.wm scan.jpg --ignore 1", "no columns"),
        ("predict digits.wm scan.jpg --picture-fit stretch", "centre or resize"),
        ("predict iris.wm scan.jpg", "--image"),
        ("train scan.jpg --out new.wm", "one picture"),
        ("train train.csv --out new.wm --picture-fit centre", "--image"),
        ("train train.csv --out new.wm --image 3x3", "9 values"),
        ("train known --out new.wm --image 8x8x2", "channels"),
    ],
)
def test_bad_input_names_its_cause(run, line, cause):
    write_folder("known", range(20))
    run("train known --out digits.wm")
    run("train train.csv --out iris.wm")
    Path("cut.jpg").write_bytes(Path(write_scan(0, "scan.jpg")).read_bytes()[:700])
    Path("words.png").write_text("not a picture")
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err.partition("Error: ")[2]
