"""Commands in processes of their own, which postpone some imports and refuse others."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from widemargin.cli import main

SLOW = "pandas.core", "scipy.stats._stats_py", "scipy.interpolate._bsplines", "numpy.f2py.rules"
SCRIPT = f"""
import sys
from widemargin.cli import main
status = main()
print(*(name for name in {SLOW} if name in sys.modules), file=open("slow.txt", "w"))
sys.exit(status)
"""


def table(kind):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 3))).add_prefix("x")
    values = frame.x0 * frame.x1 + frame.x2
    if kind == "mixed":
        frame["shop"] = random.choice(["north", "south"], 120)
        frame["day"] = pd.date_range("2020-01-01", periods=120)
    return frame.assign(target=values if kind == "numbers" else values > 0)


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("numbers", "rows.csv", []),
        ("mixed", "rows.parquet", []),
        ("classes", "rows.csv", ["--family", "svm,knn", "--pca", "2", "--select", "3"]),
    ],
)
def test_a_process_gives_what_a_call_does_without_the_slow_imports(
    tmp_path, monkeypatch, kind, name, options
):
    monkeypatch.chdir(tmp_path)
    getattr(table(kind), f"to_{name[5:]}")(name, index=False)

    def commands(out):
        yield "tune", name, "--out", out, *options
        yield "predict", f"{out}/model.wm", name, "--explain", "--out", f"{out}.csv"

    for own, called in zip(commands("own"), commands("called"), strict=True):
        subprocess.run([sys.executable, "-c", SCRIPT, *own], check=True)
        assert not (tmp_path / "slow.txt").read_text().split()
        assert main(called) == 0
    assert (tmp_path / "own.csv").read_text() == (tmp_path / "called.csv").read_text()


@pytest.mark.parametrize(
    "use",
    [
        "from scipy.stats import rankdata; assert rankdata([5, 1]).tolist() == [2, 1]",
        "from scipy.stats import chi2; assert chi2(2).mean() == 2",
        "import numpy; numpy.testing.assert_equal(1, 1)",
        "from scipy import stats; assert stats.norm.cdf(0) == 0.5",
        "from scipy.stats.mstats import gmean; assert gmean([1, 4]) == 2",
        "from scipy.interpolate import interp1d; assert interp1d([0, 2], [0, 4])(1) == 2",
    ],
)
def test_a_postponed_package_works_when_it_is_used(use):
    start = "from widemargin.cli.startup import prepare_process; prepare_process()"
    subprocess.run([sys.executable, "-c", f"{start}; import sklearn.svm; {use}"], check=True)


def test_predict_loads_none_of_the_search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table("numbers").to_csv("rows.csv", index=False)
    assert main(["tune", "rows.csv", "--out", "run"]) == 0
    script = SCRIPT.replace(str(SLOW), "('widemargin.tuning.problem', 'widemargin.search')")
    words = "predict", "run/model.wm", "rows.csv", "--std", "--out", "out.csv"
    subprocess.run([sys.executable, "-c", script, *words], check=True)
    assert not (tmp_path / "slow.txt").read_text().split()
