"""The three wishes with which the study closes: PCA for speed, all the digits, and Virtual SVM."""

import math
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from widemargin.engine.tasks import reporting
from widemargin.images import Deskew, VirtualSVC
from widemargin.preprocessing import RangeScaler
from widemargin.study.digits import IMAGE_SHAPE, STUDY_ROWS, Digits
from widemargin.svm.classifier import SVC
from widemargin.tuning.clock import ShowProgress

_COMPONENTS = (15, 30, 50, 100, 200)
_SHARES_OF_ROWS = (0.525, 0.7, 0.85, 1.0)
"""Of 60,000, the first two are the study's 31,500 and 42,000."""
_C, _GAMMA = 10, 0.007
"""The study's best RBF setting."""
_SHIFTS = 1.5
"""One pixel in each of eight directions."""


class Run:
    """One fit, scored on rows that it has not seen."""

    def __init__(
        self, show: ShowProgress, name: str, train: Digits, scored: Digits, *steps: BaseEstimator
    ) -> None:
        self.name, self.n_train, self.n_scored = name, len(train.y), len(scored.y)
        title = f"{name}, {self.n_train:,} rows"
        show(title, 0.0)
        start = perf_counter()
        with reporting(partial(show, title)):
            model = make_pipeline(*steps).fit(train.X, train.y)
        fitted = perf_counter()
        self.errors = int(np.sum(model.predict(scored.X) != scored.y))
        self.fit_seconds, self.predict_seconds = fitted - start, perf_counter() - fitted
        self.n_support = len(getattr(model[-1], "estimator_", model[-1]).support_)
        self.accuracy = 1 - self.errors / self.n_scored

    @property
    def standard_error(self) -> float:
        """Of the number of errors."""
        return math.sqrt(self.errors * self.accuracy)

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds


class Extension:
    """Every setting is fixed beforehand. Without test digits, the hold-out split stands in."""

    def __init__(
        self, digits: Digits, test: Digits | None, seed: int, n_jobs: int | None, show: ShowProgress
    ) -> None:
        run, svm = partial(Run, show), partial(SVC, C=_C, n_jobs=n_jobs)

        def on_pixels(train: Digits, scored: Digits) -> Run:
            return run("All pixels", train, scored, RangeScaler(), svm(gamma=_GAMMA))

        split = digits[:STUDY_ROWS].hold_out()
        self.pca = [on_pixels(*split)]
        for size in (size for size in _COMPONENTS if size <= len(split[0].y)):
            steps = RangeScaler(), PCA(size, random_state=seed), svm(gamma=_GAMMA)
            self.pca.append(run(f"{size} components", *split, *steps))

        self.on_test_digits = test is not None
        train, scored = split if test is None else (digits, test)
        sizes = (round(share * len(train.y)) for share in _SHARES_OF_ROWS)
        self.rows = [on_pixels(train[:size], scored) for size in sizes]
        deskew = partial(Deskew, IMAGE_SHAPE, rescale=True, n_jobs=n_jobs)
        copying = VirtualSVC(svm(), IMAGE_SHAPE, shifts=_SHIFTS)
        self.virtual = [
            self.rows[-1],
            run("Deskewed pixels", train, scored, deskew(), svm()),
            run("Deskewed Virtual SVM", train, scored, deskew(), copying),
        ]

    @property
    def quickest_pca(self) -> Run | None:
        """Of the sizes that save a tenth of the time, and lose no more than a standard error."""
        pixels, *others = self.pca
        most_errors, most_seconds = pixels.errors + pixels.standard_error, 0.9 * pixels.seconds
        good = (run for run in others if run.errors <= most_errors and run.seconds < most_seconds)
        return min(good, key=lambda run: run.seconds, default=None)

    def as_json(self) -> dict[str, object]:
        tables = {name: [*map(vars, getattr(self, name))] for name in ("pca", "rows", "virtual")}
        return {**tables, "on_test_digits": self.on_test_digits}
