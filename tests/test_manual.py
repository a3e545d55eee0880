"""The examples that users copy work as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_digits

import widemargin
import widemargin.images

ROOT = Path(__file__).parents[1]


def follow(page, ours):
    """Run a page's Python blocks and its widemargin commands, in order. Return Python's names."""
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            exec(code, names)
            continue
        for line in re.findall(r"^widemargin (.*)", code.replace("\\\n", ""), re.M):
            ours(line)
    return names


def test_the_readme(ours):
    digits = load_digits(as_frame=True).frame
    digits[:600].to_csv("train.csv", index=False)
    digits[600:900].drop(columns="target").to_csv("test.csv", index=False)
    assert follow(ROOT / "README.md", ours)["search"].best_score_ > 0.96
    assert (pd.read_csv("submission.csv").Label == digits.target[600:900].to_numpy()).mean() > 0.9


@pytest.mark.filterwarnings("ignore:.*imbalanced")
def test_the_tutorial(ours):
    assert follow(ROOT / "docs" / "tutorial.md", ours)["result"].test_score > 0.75
    assert pd.read_csv("predictions.csv").id.tolist() == list(range(281, 301))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example(script, tmp_path):
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"scores \d", done.stdout)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)", (ROOT / "docs" / "api.md").read_text(), re.M)
    assert sorted(listed) == sorted([*widemargin.__all__, *widemargin.images.__all__])
