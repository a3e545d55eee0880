"""The study's warm-up: a linear SVM on three linearly separable regions of the plane."""

import numpy as np

from widemargin.svm.classifier import SVC

_N_TRAIN, _N_TEST = 1_000, 10_000
"""The study does not give the first."""


class Quadrants:
    """A label is 0 for red on the right, 1 for green at the top left, and 2 for blue below it."""

    half_width = 5.0

    def __init__(self, seed: int, n_jobs: int | None = None) -> None:
        random = np.random.RandomState(seed)
        points = random.uniform(-self.half_width, self.half_width, (_N_TRAIN + _N_TEST, 2))
        labels = np.select(list(points.T >= 0), [0, 1], default=2)
        self.train_points, self.test_points = np.split(points, [_N_TRAIN])
        self.train_labels, self.test_labels = np.split(labels, [_N_TRAIN])
        model = SVC(kernel="linear", n_jobs=n_jobs).fit(self.train_points, self.train_labels)
        self.predictions = model.predict(self.test_points).astype(np.int64)
        self.accuracy = float(np.mean(self.predictions == self.test_labels))
