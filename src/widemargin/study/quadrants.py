"""The study's warm-up: a linear SVM on three linearly separable regions of the plane."""

import numpy as np
from numpy.typing import NDArray

from widemargin.study.result import Quadrants
from widemargin.svm.classifier import SVC

_HALF_WIDTH = 5.0
_N_TRAIN = 1_000
"""The study does not give this number."""
_N_TEST = 10_000


def classify_quadrants(seed: int, n_jobs: int | None = None) -> Quadrants:
    points = np.random.RandomState(seed).uniform(-_HALF_WIDTH, _HALF_WIDTH, (_N_TRAIN + _N_TEST, 2))
    train, test = points[:_N_TRAIN], points[_N_TRAIN:]
    model = SVC(kernel="linear", n_jobs=n_jobs).fit(train, _colours(train))
    predictions = model.predict(test).astype(np.int64)
    return Quadrants(_HALF_WIDTH, train, _colours(train), test, _colours(test), predictions)


def _colours(points: NDArray[np.float64]) -> NDArray[np.int64]:
    """Red in the first and fourth quadrants, green in the second, blue in the third."""
    x, y = points.T
    return np.select([x >= 0, y >= 0], [0, 1], default=2)
