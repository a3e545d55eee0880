"""Finds the digits, and draws the study's rows from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from widemargin.data.dataset import read_dataset
from widemargin.engine.rows import dense
from widemargin.errors import InputError

IMAGE_SHAPE, N_PIXELS = (28, 28), 28 * 28
STUDY_ROWS = 42_000
"""The labelled rows of Kaggle's file, which are all that the study had."""
_MIN_ROWS = 60
"""Enough for each fold to train on more rows than the largest k."""
_TRAINING_FILES = ("train-images?idx3-ubyte*", "train.csv*")
_REMEDY = "Give --data a folder with MNIST's IDX files, or train.csv of Kaggle's Digit Recognizer."


@dataclass(frozen=True)
class Digits:
    """Flattened images and their labels, in random order."""

    X: NDArray[np.number]
    y: NDArray[np.generic]

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> "Digits":
        return Digits(self.X[rows], self.y[rows])

    def hold_out(self) -> tuple["Digits", "Digits"]:
        """Three quarters to train on, and the rest to validate."""
        n_train = 3 * len(self.y) // 4
        return self[:n_train], self[n_train:]


def load_digits(source: Path, seed: int) -> Digits:
    """Shuffle the rows of a data file, or of the training file in a folder."""
    digits = _read(path := _training_file(source))
    if len(np.unique(digits.y)) < 2:
        raise InputError(f"{path}: every image has the same label. {_REMEDY}")
    return digits[np.random.RandomState(seed).permutation(len(digits.y))]


def load_test_digits(source: Path) -> Digits | None:
    """MNIST's test digits, if they lie beside its training file."""
    path = _training_file(source)
    test = path.with_name(path.name.replace("train-images", "t10k-images"))
    return _read(test) if test != path and test.is_file() else None


def _read(path: Path) -> Digits:
    dataset = read_dataset(path)
    n_rows, n_features = dataset.X.shape
    if dataset.y is None or n_features == N_PIXELS - 1:
        fault = "the images have no labels"
    elif n_features != N_PIXELS:
        fault = f"a row has {n_features:,} features, but the study's images have {N_PIXELS} pixels"
    elif n_rows < _MIN_ROWS:
        fault = f"the study needs at least {_MIN_ROWS} images, and found {n_rows}"
    else:
        return Digits(dense(dataset.X), dataset.y)
    raise InputError(f"{path}: {fault}. {_REMEDY}")


def _training_file(source: Path) -> Path:
    if not source.is_dir():
        return source
    for pattern in _TRAINING_FILES:
        for path in sorted(source.glob(pattern)):
            if path.is_file():
                return path
    raise InputError(
        f"{source}: the folder has neither train-images-idx3-ubyte nor train.csv. {_REMEDY}"
    )
