"""The chart of the 90% interval along the most important column."""

import re

import numpy as np
import pandas as pd
import pytest

from widemargin import tune


def drawn(X, y, path):
    """The model, the chart's texts, and the heights of its marks in the label's unit."""
    result = tune(X, y)
    result.write_report(path)
    chart = re.search(r'id="coverage".*?</svg>', path.read_text(encoding="utf-8"), re.S)[0]
    ticks = re.findall(r'class="end" x="\S+" y="(\S+)">(\S+?)<', chart)
    pixels, values = np.array(ticks, float).T
    to_value = np.poly1d(np.polyfit(pixels - 4, values, 1))

    def heights(kind):
        [path] = re.findall(rf'class="{kind}" \S+ d="M(.*?)"', chart)
        return to_value(np.array(re.split("[ M]", path), float)[1::2])

    return result.model, re.findall(r">([^<]+)</text>", chart), heights


def test_a_number_gets_a_band_that_runs_past_the_rows(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.normal(size=201), "dose": np.linspace(10, 20, 201)})
    model, texts, heights = drawn(X, 3 * X.dose + rng.normal(size=201), tmp_path / "r.html")
    low, high = np.split(heights("band"), 2)
    middle = pd.DataFrame({"noise": [X.noise.median()], "dose": [15.0]})
    found = low[len(low) // 2], high[len(low) // 2]
    assert found == pytest.approx(model.predict_interval(middle, 0.9)[0], abs=0.05)
    assert "dose" in texts
    assert low.min() < 30 < 60 < high.max()


def test_a_category_gets_a_bar_for_each_common_level(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": ["oak", "pine"] * 100 + ["Ann Lee"], "size": rng.normal(size=201)})
    y = 9 * (X.kind == "oak") + rng.normal(size=201)
    model, texts, heights = drawn(X, y, tmp_path / "r.html")
    expected = model.predict_interval(X[:2].assign(size=X["size"].median()), 0.9)
    assert heights("bars") == pytest.approx(expected.ravel(), abs=0.05)
    assert {"oak", "pine", "Ann Lee"} & set(texts) == {"oak", "pine"}
