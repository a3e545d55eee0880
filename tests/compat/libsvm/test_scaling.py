from pathlib import Path

import numpy as np
import pytest
from shell import theirs

pytestmark = pytest.mark.usefixtures("public")


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 0.25", "-y 0 1"])
@pytest.mark.parametrize("name", ["svmguide1", "housing_scale", "sparse"])
def test_output_and_ranges_are_libsvm_s_to_the_byte(ours, name, flags):
    Path("sparse").write_text("+1 1:1 3:5 9:1e-7\n2 2:2 3:5 4:0\n4.5 1:-1 3:5 9:3e9\n-0.1 3:5\n")
    Path("test").write_text("1 1:7 2:1 3:4 20:2\n70 5:1\n")
    found, expected = (
        ours(f"svm-scale {flags} -s a {name}"),
        theirs(f"svm-scale {flags} -s b {name}"),
    )
    assert found.out == expected.out
    assert bool(found.err) == bool(expected.err)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    restored = ours("svm-scale -l 0.5 -r b test")
    assert restored.out == theirs("svm-scale -l 0.5 -r a test").out
    assert "'20'" in restored.err


def test_a_published_range_file(ours, data_dir):
    Path("range").write_bytes((data_dir / "models" / "twenty-features.range").read_bytes())
    line = "svm-scale -y -1 1 -r range heart_scale"
    assert ours(line).out == theirs(line).out


def test_index_0_keeps_its_training_range(ours):
    Path("train").write_text("1 0:4 1:1\n2 1:3\n")
    Path("test").write_text("1 1:2.5\n")
    assert ours("svm-scale -s range train").out == "1 0:1 1:-1 \n2 0:-1 1:1 \n"
    assert ours("svm-scale -r range test").out == "1 0:-1 1:0.5 \n"


def test_constant_features_leave_only_the_labels(ours):
    Path("flat").write_text("1 1:2\n2 1:2\n")
    assert ours("svm-scale -s range flat").out == theirs("svm-scale flat").out
    assert ours("svm-scale -r range flat").out == "1 \n2 \n"


def test_many_blocks_of_wide_rows(ours):
    rng = np.random.default_rng(0)
    with Path("wide").open("w") as file:
        for row in range(300):
            indices = np.unique(rng.integers(1, 9000, 20))
            print(row, *(f"{index}:{rng.random()}" for index in indices), file=file)
    assert ours("svm-scale -l 0 wide").out == theirs("svm-scale -l 0 wide").out
