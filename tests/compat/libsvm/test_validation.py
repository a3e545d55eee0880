"""svm-train -v and svm-grid."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from shell import theirs

from widemargin.compat import problem

pytestmark = pytest.mark.usefixtures("public")


def figures(text):
    return [float(value) for value in re.findall(r"Cross Validation .* = ([-\d.e]+)", text)]


@pytest.mark.parametrize("kernel", ["-t 0", "-t 2", "-t 4"])
@pytest.mark.parametrize("kind", range(5))
def test_leaving_one_out_needs_no_shuffle_and_matches(ours, kind, kernel):
    name = "iris.scale.precomputed" if kernel == "-t 4" else "iris.scale"
    Path("some").write_text("".join(Path(name).read_text().splitlines(True)[::4]))
    line = f"svm-train -q -v 999 -s {kind} {kernel} -w2 0.3 -n 0.87 -e 1e-7 some"
    found, expected = ours(line), theirs(line)
    assert "more folds than" in found.err
    assert re.sub(r"[\d.]+", "", found.out) == re.sub(r"[\d.]+", "", expected.out)
    assert figures(found.out) == pytest.approx(figures(expected.out), rel=1e-4)
    assert not Path("some.model").exists()


@pytest.mark.parametrize(
    ("flags", "name"), [("", "heart_scale"), ("-b 1", "iris.scale"), ("-s 3", "housing_scale")]
)
def test_rates_lie_within_libsvm_s_spread_over_row_orders(ours, flags, name):
    lines, rng, spread = Path(name).read_text().splitlines(True), np.random.default_rng(0), []
    for _ in range(20):
        Path("shuffled").write_text("".join(rng.permutation(lines)))
        spread.append(figures(theirs(f"svm-train -q -v 5 {flags} shuffled").out)[0])
    assert min(spread) <= figures(ours(f"svm-train -v 5 {flags} {name}").out)[0] <= max(spread)


@pytest.mark.slow
def test_the_grid_solves_svmguide1(ours):
    Path("train").write_text(ours("svm-scale -s range svmguide1").out)
    Path("test").write_text(ours("svm-scale -r range svmguide1.t").out)
    *lines, last = ours("svm-grid train").out.splitlines()
    assert len(lines) == 110
    cost, gamma, rate = last.split()
    assert lines[-1].endswith(f"(best c={cost}, g={gamma}, rate={rate})")
    assert re.fullmatch(
        r"(log2c=-?\d+ log2g=-?\d+ rate=[\d.]+\n){110}", Path("train.out").read_text()
    )
    with Image.open("train.png") as plot:
        assert len(plot.getcolors(2**24)) > 10
    theirs(f"svm-train -c {cost} -g {gamma} train")
    accuracy = float(re.search(r"[\d.]+", theirs("svm-predict test train.model out").out)[0])
    assert accuracy == pytest.approx(96.875, abs=0.3)


@pytest.mark.parametrize("flags", ["", "-t 0", "-s 1", "-b 1 -w1 2"])
def test_the_grid_s_rates_are_those_of_separate_runs(ours, monkeypatch, flags):
    monkeypatch.setattr(problem, "_BATCH_CELLS", 2 * 2 * 270)
    flags = f"-v 3 -e 1e-7 {flags} heart_scale"
    ours(f"svm-grid -log2c 2,0,-2 -log2g -4,-1,3 -gnuplot null -out log {flags}")
    results = re.findall(r"log2c=(\S+) log2g=(\S+) rate=(\S+)", Path("log").read_text())
    assert len(results) == 4
    for c, g, rate in np.array(results, float):
        assert figures(ours(f"svm-train -c {2**c} -g {2**g} {flags}").out) == [rate]
    assert not Path("heart_scale.png").exists()


def test_one_axis_and_no_log(ours):
    before = set(Path().iterdir())
    *lines, last = ours("svm-grid -log2g null -log2c -1,1,1 -out null iris.scale").out.splitlines()
    assert re.fullmatch(r"\[local\] -1.0 [\d.]+ \(best c=0.5, rate=[\d.]+\)", lines[0])
    assert (len(lines), len(last.split())) == (3, 2)
    assert set(Path().iterdir()) == before


def test_resuming_adds_only_the_missing_points(ours):
    Path("iris.scale.out").write_text("log2c=1 log2g=0 rate=99.5\nlog2c=0 log2g=1 rate=99.5")
    line = "svm-grid -log2c 0,1,1 -log2g 0,1,1 -gnuplot null -resume iris.scale"
    out = ours(line).out
    assert (out.count("[resumed]"), out.count("[local]")) == (2, 2)
    assert out.endswith("\n1.0 2.0 99.5\n")
    assert len(Path("iris.scale.out").read_text().splitlines()) == 4
    assert ours(line).out.count("[resumed]") == 4
    assert "line 1" in ours("svm-grid -log2g null -resume iris.scale", status=1).err


def test_regression_takes_the_smallest_error(ours):
    out = ours("svm-grid -s 3 -log2c 0,4,4 -log2g -3,-1,2 -png $x^$.png housing_scale").out
    *lines, last = out.splitlines()
    assert float(last.split()[2]) == min(float(line.split()[3]) for line in lines)
    assert Path("$x^$.png").read_bytes().startswith(b"\x89PNG")


def test_a_flat_grid_is_drawn_and_its_smoothest_point_wins(ours):
    Path("$\\easy$").write_text("1 1:1\n2 1:-1\n" * 5)
    assert ours("svm-grid -log2c 1,0,-1 -log2g 1,0,-1 $\\easy$").out.endswith("\n1.0 1.0 100.0\n")
    assert Path("$\\easy$.png").exists()


def test_a_point_that_overflows_is_left_out(ours):
    run = ours("svm-grid -t 1 -d 9 -log2c 0,1,1 -log2g -2,200,202 iris.scale")
    assert run.out.count("[local]") == 2
    assert "Leaving out log2c=0.0 log2g=200.0" in run.err
    assert "overflows" in run.err
