"""The report gets passed around, so the cells of the rows are in a file of their own."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from widemargin import tune

FORMULA = "=HYPERLINK(1)"


@pytest.fixture
def people():
    rng, n = np.random.default_rng(0), 200
    words = ["late", "broken", "refund", "great", "fast", "cheap", "awful", "lovely"]
    pairs = np.arange(n) // 2
    rows = pd.DataFrame({"id": [f"P{at:03}" for at in range(n)], "a": rng.normal(size=n).round(6)})
    rows["email"] = [f"{'User' if at % 2 else 'user'}{at // 4}@example.org" for at in range(n)]
    rows["comment"] = [f"{FORMULA} {' '.join(rng.choice(words, 6))} zq{at:04}" for at in pairs]
    rows["phone"] = 7_700_900_001 + 13 * rng.permutation(n)
    # So that the private columns matter to the model.
    effect = rng.normal(size=n)[pairs // 2] + (rows.phone > rows.phone.median())
    return rows.assign(target=np.where(rows.a + 2 * effect + rng.normal(size=n) > 1, "hi", "lo"))


def private(text, people):
    cells = {"@example.org", "zq00", FORMULA, *map(str, people.phone), *map(str, people.a)}
    return {cell for cell in cells if cell in text}


@pytest.mark.parametrize("flags", ["", "--holdout 0.3", "--test test.csv"])
def test_only_the_file_of_mistakes_has_cells(run, people, flags):
    people.assign(target=people.target.mask(people.index < 7)).to_csv("train.csv", index=False)
    people[:-60:-1].assign(a=-people.a).to_csv("test.csv", index=False)
    assert run(f"tune train.csv --out run {flags}").status == 0
    for name in ("report.html", "results.json"):
        text = Path("run", name).read_text(encoding="utf-8")
        # A time may spell a cell by chance.
        assert not private(re.sub(r'"seconds": [\d.]+|"timings": {[^}]*}', "", text), people)
    mistakes = pd.read_csv("run/mistakes.csv")
    rows = pd.read_csv("test.csv" if "--test" in flags else "train.csv").iloc[mistakes.row - 1]
    assert len(mistakes) > 1
    assert mistakes.true.tolist() == rows.target.tolist()
    assert (mistakes.true != mistakes.predicted).all()
    names = ["a", "email", *["id"] * ("--test" in flags)]
    assert mistakes[names].equals(rows[names].reset_index(drop=True))
    assert mistakes.comment.tolist() == ("'" + rows.comment).tolist()


@pytest.mark.filterwarnings("ignore")
def test_a_notebook_shows_no_cell(people):
    result = tune(people.drop(columns="target"), people.target)
    assert not private(result._repr_html_(), people)
