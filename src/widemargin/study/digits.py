"""Finds the digits, and draws the study's rows from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.errors import InputError
from widemargin.io.dataset import read_dataset
from widemargin.study.tables import N_PIXELS

_N_ROWS = 42_000
"""The labelled rows of Kaggle's file, which are all that the study had."""
_MIN_ROWS = 60
"""Enough for each fold to train on more rows than the largest k."""
_TRAINING_FILES = ("train-images?idx3-ubyte*", "train.csv*")
_REMEDY = "Give --data a folder with MNIST's IDX files, or train.csv of Kaggle's Digit Recognizer."


@dataclass(frozen=True)
class Digits:
    """Flattened images and their labels, in random order."""

    X: NDArray[Any]
    y: NDArray[Any]


def load_digits(source: Path, seed: int) -> Digits:
    """Draw up to 42,000 rows from a data file, or from the training file in a folder."""
    path = _training_file(source) if source.is_dir() else source
    dataset = read_dataset(path)
    n_rows, n_features = dataset.X.shape
    if dataset.y is None or n_features == N_PIXELS - 1:
        raise InputError(f"{path}: the images have no labels. {_REMEDY}")
    if n_features != N_PIXELS:
        raise InputError(
            f"{path}: a row has {n_features:,} features, but the study's images have "
            f"{N_PIXELS} pixels. {_REMEDY}"
        )
    if n_rows < _MIN_ROWS:
        raise InputError(
            f"{path}: the study needs at least {_MIN_ROWS} images, and found {n_rows}. {_REMEDY}"
        )
    rows = np.random.RandomState(seed).permutation(n_rows)[:_N_ROWS]
    X, y = dataset.X[rows], dataset.y[rows]
    if len(np.unique(y)) < 2:
        raise InputError(f"{path}: every image has the same label. {_REMEDY}")
    return Digits(X.toarray() if sparse.issparse(X) else X, y)


def _training_file(folder: Path) -> Path:
    for pattern in _TRAINING_FILES:
        for path in sorted(folder.glob(pattern)):
            if path.is_file():
                return path
    raise InputError(
        f"{folder}: the folder has neither train-images-idx3-ubyte nor train.csv. {_REMEDY}"
    )
