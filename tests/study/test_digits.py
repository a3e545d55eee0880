import gzip

import numpy as np
import pytest
from study.small_digits import small_digits, write_kaggle_csv

from widemargin.errors import InputError
from widemargin.study.digits import STUDY_ROWS, Digits, load_digits, load_test_digits


def test_mnist_gives_the_study_split(data_dir):
    def idx_bytes(name, header):
        content = gzip.decompress((data_dir / "mnist" / name).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    rows = np.random.RandomState(0).permutation(60_000)[:42_000]
    digits = load_digits(data_dir / "mnist", seed=0)[:STUDY_ROWS]
    assert digits.X.dtype == np.uint8
    assert np.array_equal(
        digits.X, idx_bytes("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[rows]
    )
    assert np.array_equal(digits.y, idx_bytes("train-labels-idx1-ubyte.gz", 8)[rows])
    test = load_test_digits(data_dir / "mnist")
    assert np.array_equal(test.y, idx_bytes("t10k-labels-idx1-ubyte.gz", 8))


def test_a_kaggle_file_or_its_folder_gives_all_rows_shuffled(tmp_path):
    original = small_digits(60)
    path = write_kaggle_csv(tmp_path / "train.csv", original)
    rows = np.random.RandomState(3).permutation(60)
    for source in (path, tmp_path):
        digits = load_digits(source, seed=3)
        assert np.array_equal(digits.X, original.X[rows])
        assert np.array_equal(digits.y, original.y[rows])
        assert load_test_digits(source) is None


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: Digits(d.X[:, :100], d.y), "100 features"),
        (lambda d: Digits(d.X[:59], d.y[:59]), "at least 60 images"),
        (lambda d: Digits(d.X, 0 * d.y), "same label"),
    ],
)
def test_other_data_is_refused(tmp_path, spoil, cause):
    path = write_kaggle_csv(tmp_path / "other.csv", spoil(small_digits(60)))
    with pytest.raises(InputError, match=rf"other\.csv.*{cause}"):
        load_digits(path, seed=0)


def test_kaggles_unlabelled_file_is_refused(tmp_path):
    path = write_kaggle_csv(tmp_path / "test.csv", small_digits(60))
    path.write_text("\n".join(line.partition(",")[2] for line in path.read_text().splitlines()))
    with pytest.raises(InputError, match=r"test\.csv.*label"):
        load_digits(path, seed=0)


def test_a_folder_without_digits_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither train-images"):
        load_digits(tmp_path, seed=0)
