"""The examples that users copy work as they are written, and so do those of each release."""

import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import hf_hub_download
from manual import examples, follow, shows
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import load_digits
from study.small_digits import small_digits, write_kaggle_csv

import widemargin
import widemargin.images
from widemargin.compat import problem
from widemargin.data import limits

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
AFTER_THE_TUTORIAL = ("decisions.md", "explanations.md")
"""These pages use its files."""


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")


def versions(pattern):
    """Today's files, and those of a release that differ from them."""
    paths = [*ROOT.glob(f"tests/released/*/{pattern}"), *ROOT.glob(pattern)]
    distinct = {_code(path): path for path in paths}.values()
    return [pytest.param(path, id=str(path.relative_to(ROOT))) for path in sorted(distinct)]


def _code(path):
    text = path.read_text(encoding="utf-8")
    return tuple(examples(text)) if path.suffix == ".md" else text


def write_pictures(request):
    X, y = load_digits(return_X_y=True)
    for row in np.flatnonzero(y >= 7)[:30]:
        Path(f"pictures/{y[row]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(X[row].reshape(8, 8).astype(np.uint8)).save(f"pictures/{y[row]}/{row}.png")
    shutil.copy("pictures/7/7.png", "seven.png")


def write_telco(request):
    folder = request.getfixturevalue("data_dir") / "tables"
    table = pd.concat(pd.read_csv(folder / f"telco.{part}.csv.gz") for part in ("train", "test"))
    table = table.rename(columns={"target": "Churn"})
    table.to_csv("Telco-Customer-Churn.csv", index=False, na_rep=" ")


def copy_heart_scale(request):
    shutil.copy(request.getfixturevalue("data_dir") / "libsvm" / "heart_scale", ".")


FILES = {
    "export.md": copy_heart_scale,
    "images.md": write_pictures,
    "libsvm-tools.md": copy_heart_scale,
    "study.md": lambda request: write_kaggle_csv(Path("digits.csv"), small_digits(120)),
}
"""What each page's reader is expected to have."""

PAGES = [
    page.name
    for page in sorted(DOCS.glob("*.md"))
    if _code(page) and page.name not in ("tutorial.md", "embeddings.md", *AFTER_THE_TUTORIAL)
]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_a_page(page, request):
    if page in FILES:
        FILES[page](request)
    follow(DOCS / page)


@pytest.mark.slow
@pytest.mark.parametrize("readme", versions("README.md"))
def test_the_readme(readme):
    digits = load_digits(as_frame=True).frame
    digits[:600].to_csv("train.csv", index=False)
    digits[600:900].drop(columns="target").to_csv("test.csv", index=False)
    assert follow(readme)["search"].best_score_ > 0.96
    assert (pd.read_csv("submission.csv").Label == digits.target[600:900].to_numpy()).mean() > 0.9


@pytest.mark.slow
def test_the_tutorial_and_the_pages_that_use_its_files(request):
    pytest.importorskip("onnxruntime")
    write_telco(request)
    names = follow(DOCS / "tutorial.md")
    predicted, is_leaver = pd.read_csv("predictions.csv"), names["new"].Churn == "Yes"
    assert names["labels"].tolist() == predicted.prediction.tolist()
    assert_allclose(names["probabilities"][:, 1], predicted.probability_Yes, rtol=1e-9)
    assert 0.76 < np.mean(names["labels"][is_leaver] == "Yes") < 0.84
    for page in AFTER_THE_TUTORIAL:
        follow(DOCS / page)


@pytest.mark.slow
def test_the_page_on_embeddings(data_dir):
    pytest.importorskip("onnxruntime")
    try:
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"The page's model cannot be downloaded: {error}")
    for part in ("train", "test"):
        messages = pd.read_csv(data_dir / "text" / f"sms.{part}.csv.gz")
        messages[:100].to_csv(f"{part}.csv", index=False)
    follow(DOCS / "embeddings.md")
    assert json.loads(Path("run/results.json").read_text())["test_score"] > 0.9


def test_the_links_to_libsvms_names(tmp_path):
    [script] = re.findall(r"```sh\n(mkdir.*?)```", (DOCS / "libsvm-tools.md").read_text(), re.S)
    done = subprocess.run(
        ["sh", "-ec", script + "svm-train --help"],
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "-t " in done.stdout


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("Read 9.5 rows\nBest  SVM\nDone", True),
        ("...\nDone", True),
        ("Read 9 rows\n...\nBest k-NN\n...", False),
        ("Read 9 rows\nBest SVM", False),
    ],
)
def test_shown_output_may_differ_only_in_numbers_and_marked_gaps(shown, is_right):
    assert shows(shown, "Read 1,200 rows\n\nBest SVM\nDone\n") == is_right


@pytest.mark.slow
@pytest.mark.usefixtures("forked_workers")
@pytest.mark.parametrize("script", versions("examples/*.py"))
def test_an_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(r"scores \d", capsys.readouterr().out)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)", (DOCS / "api.md").read_text(), re.M)
    assert sorted(listed) == sorted([*widemargin.__all__, *widemargin.images.__all__])


@pytest.mark.parametrize(
    ("page", "words", "limit"),
    [
        ("files.md", "| LIBSVM feature index | {:,} ", limits.MAX_INDEX),
        ("files.md", "| Columns of a table | {:,} |", limits.MAX_COLUMNS),
        ("files.md", "| Classes | {:,} |", limits.MAX_CLASSES),
        ("files.md", "| A line of text | {} MiB |", limits.MAX_LINE // limits.MIB),
        ("files.md", "| Decompressed size | {} MiB ", limits.ALWAYS_UNPACKED // limits.MIB),
        ("files.md", "up to {} GiB |", limits.MOST_UNPACKED // 2**30),
        ("migrating.md", "| An index above {:,} |", limits.MAX_INDEX),
        ("migrating.md", "| More than {:,} classes |", limits.MAX_CLASSES),
        ("migrating.md", "| More than {:,} classes |", problem._MOST_CLASSES),
    ],
)
def test_a_documented_limit_is_the_codes(page, words, limit):
    assert words.format(limit) in (DOCS / page).read_text()
