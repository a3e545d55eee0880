"""The three wishes with which the study closes: PCA for speed, all the digits, and Virtual SVM."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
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

_COMPONENTS = (15, 30, 50, 100, 200)
_SHARES_OF_ROWS = (0.525, 0.7, 0.85, 1.0)
"""Of 60,000, the first two are the study's 31,500 and 42,000."""
_C, _GAMMA = 10, 0.007
"""The study's best RBF setting."""
_SHIFTS = 1.5
"""One pixel in each of eight directions."""

Progress = Callable[[str, float], None]
"""Takes a stage's name and its finished fraction."""


@dataclass(frozen=True)
class Run:
    """One fit, scored on rows that it has not seen."""

    name: str
    n_train: int
    n_scored: int
    errors: int
    n_support: int
    fit_seconds: float
    predict_seconds: float

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / self.n_scored

    @property
    def standard_error(self) -> float:
        """Of the number of errors."""
        return math.sqrt(self.errors * self.accuracy)

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds


@dataclass(frozen=True)
class Extension:
    """The study's three wishes."""

    pca: tuple[Run, ...]
    """The first has no PCA."""
    rows: tuple[Run, ...]
    virtual: tuple[Run, ...]
    on_test_digits: bool
    """Whether the last two were scored on a test set, and not on the hold-out split."""

    @property
    def quickest_pca(self) -> Run | None:
        """Of the sizes that save a tenth of the time, and lose no more than a standard error."""
        pixels, *others = self.pca
        most_errors, most_seconds = pixels.errors + pixels.standard_error, 0.9 * pixels.seconds
        good = (run for run in others if run.errors <= most_errors and run.seconds < most_seconds)
        return min(good, key=lambda run: run.seconds, default=None)

    def as_json(self) -> dict[str, object]:
        tables = {
            name: [asdict(run) | {"accuracy": run.accuracy} for run in getattr(self, name)]
            for name in ("pca", "rows", "virtual")
        }
        return {**tables, "on_test_digits": self.on_test_digits}


def extend_study(
    digits: Digits, test: Digits | None, seed: int, n_jobs: int | None, progress: Progress
) -> Extension:
    """Every setting is fixed beforehand. Without test digits, the hold-out split stands in."""
    svm = partial(SVC, C=_C, n_jobs=n_jobs)

    def run(name: str, train: Digits, scored: Digits, *steps: BaseEstimator) -> Run:
        title = f"{name}, {len(train.y):,} rows"
        progress(title, 0.0)
        start = perf_counter()
        with reporting(partial(progress, title)):
            model = make_pipeline(*steps).fit(train.X, train.y)
        fitted = perf_counter()
        errors = int(np.sum(model.predict(scored.X) != scored.y))
        seconds = fitted - start, perf_counter() - fitted
        n_support = len(getattr(model[-1], "estimator_", model[-1]).support_)
        return Run(name, len(train.y), len(scored.y), errors, n_support, *seconds)

    def on_pixels(train: Digits, scored: Digits) -> Run:
        return run("All pixels", train, scored, RangeScaler(), svm(gamma=_GAMMA))

    split = digits[:STUDY_ROWS].hold_out()
    pca = [on_pixels(*split)]
    for size in (size for size in _COMPONENTS if size <= len(split[0].y)):
        steps = RangeScaler(), PCA(size, random_state=seed), svm(gamma=_GAMMA)
        pca.append(run(f"{size} components", *split, *steps))

    train, scored = split if test is None else (digits, test)
    rows = [on_pixels(train[: round(share * len(train.y))], scored) for share in _SHARES_OF_ROWS]
    deskew = partial(Deskew, IMAGE_SHAPE, rescale=True, n_jobs=n_jobs)
    copying = VirtualSVC(svm(), IMAGE_SHAPE, shifts=_SHIFTS)
    virtual = [
        rows[-1],
        run("Deskewed pixels", train, scored, deskew(), svm()),
        run("Deskewed Virtual SVM", train, scored, deskew(), copying),
    ]
    return Extension(tuple(pca), tuple(rows), tuple(virtual), on_test_digits=test is not None)
