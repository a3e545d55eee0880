import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from later_files import read_like
from sklearn.datasets import load_svmlight_file

from widemargin.data.dataset import read_dataset
from widemargin.data.formats.libsvm import parse_libsvm
from widemargin.data.source import Source, open_source
from widemargin.errors import InputError

CLEAN = "+1 1:0.5 3:2\n-1 2:-1\n+1\n"
ROWS = [[0.5, 0, 2], [0, -1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "name", ["heart_scale", "svmguide2", "svmguide3.t", "w8a", "ijcnn1.val", "sector.t.scale.bz2"]
)
def test_public_files_match_scikit_learn(data_dir, name):
    path = data_dir / "libsvm" / name
    X, y = load_svmlight_file(path)
    dataset = read_dataset(path)
    assert (dataset.X.format, dataset.X.indices.dtype) == ("csr", np.int32)
    assert dataset.X.shape == X.shape
    assert (dataset.X != X).nnz == 0
    np.testing.assert_array_equal(dataset.y, y)


@given(
    arrays(float, (4, 5), elements=st.floats(allow_nan=False, allow_infinity=False)), st.randoms()
)
def test_any_finite_values_in_any_order_are_exact(X, random):
    lines = (" ".join(f"{j}:{row[j]!r}" for j in random.sample(range(5), 5)) for row in X.tolist())
    rows = parse_libsvm(Source("data", "".join(f"1 {line}\n" for line in lines).encode()))
    assert rows.indices.tolist() == [0, 1, 2, 3, 4] * 4
    np.testing.assert_array_equal(rows.values, X.ravel())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace(" ", " \t").rstrip(),
        "# made by hand, twice\n" + CLEAN.replace("\n", " # a: b, c\n"),
        "1.0 3:2 1:5e-1\n-1.0 2:-1 3:0\n1.0\n",
    ],
)
def test_untidy_text_is_read_as_the_clean_file(save, text):
    dataset = read_dataset(save(text))
    assert dataset.X.toarray().tolist() == ROWS
    assert (dataset.y.tolist(), dataset.y.dtype) == ([1, -1, 1], np.int64)


def test_subnormal_values_and_fractional_labels_are_kept(save):
    dataset = read_dataset(save("0.2 1:1e-320\n0.7 1:1\n"))
    assert dataset.X[0, 0] == 1e-320
    assert dataset.y.tolist() == [0.2, 0.7]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0.5 0.7", "'0.5' has no index"),
        ("1 1:nan", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 1:0,5", "not a finite number"),
        ("1 1:", "not a finite number"),
        ("1 1:2:3", "not a finite number"),
        ("1 2:1 1:1 2:3", "index 2 occurs twice"),
        ("1 -1:1", "not a whole number of 0 or more"),
        ("1 1.5:1", "not a whole number of 0 or more"),
        ("1 qid:3 1:1", "query id"),
        (f"1 {2**40}:1", "above the limit"),
        (f"1 {10**30}:1", "above the limit"),
        ("1:1 2:1", "label is missing"),
        ("nan 1:1", "label is missing"),
    ],
)
def test_a_fault_is_given_with_its_line(save, line, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_dataset(save(f"1 1:1\n\n{line}\n"))


def test_a_fault_far_down_has_the_right_line(save):
    with pytest.raises(InputError, match="line 200001: "):
        read_dataset(save("1 1:1 2:1\n" * 200_000 + "1 x\n"))


def test_the_parser_refuses_a_table(save):
    with pytest.raises(InputError, match=r"line 1: .*index:value"):
        parse_libsvm(open_source(save("1 0.5 0.7\n")))


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (CLEAN, "1 2:7\n", [0, 7, 0]),
        (CLEAN, "1 2:7 9:1\n", [0, 7, 0]),
        (CLEAN, "1 0:1 2:7\n", [0, 7, 0]),
        (CLEAN, "2:7\n", [0, 7, 0]),
        ("1 0:1 2:1\n", "1 1:7\n", [0, 7, 0]),
    ],
)
def test_test_columns_stay_aligned(save, train, test, expected):
    layout = read_dataset(save(train, "train")).layout
    dataset = read_like(save(test, "test"), layout)
    assert dataset.X.toarray().tolist() == [expected]
    assert bool(dataset.notes) == (":1\n" in test or "0:1" in test)


def test_a_model_trained_on_a_table_gets_dense_rows_of_its_width(save):
    layout = read_dataset(save("a,b,y\n1,2,0\n")).layout
    assert read_like(save("0 1:5\n", "test"), layout).X.tolist() == [[5, 0]]
    with pytest.raises(InputError, match=r"index 3.*2 features"):
        read_like(save("0 3:5\n", "test"), layout)


def test_reading_imports_no_more_than_it_needs(save):
    sparse, table = str(save(CLEAN, "sparse")), str(save("a,y\n1.5,0\n"))
    script = f"""
import sys
from widemargin.data.formats.libsvm import parse_libsvm
from widemargin.data.source import open_source
parse_libsvm(open_source({sparse!r}))
assert not {{"scipy", "pyarrow"}} & set(sys.modules)
from widemargin.data.dataset import read_dataset
read_dataset({table!r})
assert not {{"sklearn", "pandas", "openpyxl"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
