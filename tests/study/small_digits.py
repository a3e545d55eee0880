"""A stand-in for MNIST on which the whole protocol takes a moment."""

from copy import copy
from functools import cache

import numpy as np
from sklearn.datasets import load_digits

from widemargin.study.digits import Digits
from widemargin.study.extension import Extension
from widemargin.study.protocol import Study

QUIETLY = {"seed": 0, "n_jobs": None, "show": lambda stage, fraction: None}


def small_digits(n_rows=200):
    """scikit-learn's 8x8 digits, enlarged to 28x28 bytes."""
    X, y = load_digits(return_X_y=True)
    images = np.kron(X[:n_rows].reshape(-1, 8, 8), np.full((3, 3), 15))
    framed = np.pad(images, [(0, 0), (2, 2), (2, 2)])
    return Digits(framed.reshape(n_rows, -1).astype(np.uint8), y[:n_rows])


@cache
def small_study():
    return Study(small_digits(), full=True, **QUIETLY)


@cache
def small_extension():
    digits = small_digits(300)
    return Extension(digits[:200], digits[200:], **QUIETLY)


def changed(found, **attributes):
    vars(twin := copy(found)).update(attributes)
    return twin


def write_kaggle_csv(path, digits):
    header = ",".join(["label", *(f"pixel{i}" for i in range(digits.X.shape[1]))])
    table = np.column_stack([digits.y, digits.X])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=header, comments="")
    return path
