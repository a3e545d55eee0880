"""A stand-in for MNIST on which the whole protocol takes a moment."""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits

from widemargin.study.digits import Digits
from widemargin.study.extension import extend_study
from widemargin.study.protocol import Study


def small_digits(n_rows=200):
    """scikit-learn's 8x8 digits, enlarged to 28x28 bytes."""
    X, y = load_digits(return_X_y=True)
    images = np.kron(X[:n_rows].reshape(-1, 8, 8), np.full((3, 3), 15))
    framed = np.pad(images, [(0, 0), (2, 2), (2, 2)])
    return Digits(framed.reshape(n_rows, -1).astype(np.uint8), y[:n_rows])


@cache
def small_study():
    return Study(small_digits(), full=True)


@cache
def small_extension():
    digits = small_digits(300)
    return extend_study(digits[:200], digits[200:], 0, None, lambda stage, fraction: None)


def write_kaggle_csv(path, digits):
    header = ",".join(["label", *(f"pixel{i}" for i in range(digits.X.shape[1]))])
    table = np.column_stack([digits.y, digits.X])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=header, comments="")
    return path
