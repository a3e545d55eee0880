"""What a run of the study measured, as plain data."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Setting:
    """An SVM's kernel and parameters, or the k of nearest neighbours. None is LIBSVM's default."""

    kernel: str | None = None
    C: float | None = None
    degree: int | None = None
    gamma: float | None = None
    coef0: float | None = None
    k: int | None = None


@dataclass(frozen=True)
class Entry:
    """A row of a table before it is measured. Accuracies are fractions."""

    setting: Setting
    published: tuple[float, ...] = ()
    """The study gives some settings more than once."""
    libsvm: float | None = None


@dataclass(frozen=True)
class Row:
    """An entry with the accuracy measured here."""

    entry: Entry
    accuracy: float | None
    """The mean over the splits. None when a fit failed."""
    converged: bool = True
    """False when a fit stopped at the solver's step limit."""
    error: str = ""

    def as_json(self) -> dict[str, object]:
        given = {key: v for key, v in asdict(self.entry.setting).items() if v is not None}
        outcome = {"error": self.error} if self.error else {"converged": self.converged}
        return {**given, "accuracy": self.accuracy, **outcome}


@dataclass(frozen=True)
class Quadrants:
    """The three-colour example. A label is 0 for red, 1 for green and 2 for blue."""

    half_width: float
    train_points: NDArray[np.float64]
    train_labels: NDArray[np.int64]
    test_points: NDArray[np.float64]
    test_labels: NDArray[np.int64]
    predictions: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predictions == self.test_labels))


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


@dataclass(frozen=True)
class StudyResult:
    holdout: tuple[Row, ...]
    """Tables 1, 2 and 4."""
    cross_validation: tuple[Row, ...]
    """Tables 3 and 5."""
    neighbors: tuple[Row, ...]
    """Table 6."""
    sigmoid: tuple[Row, ...]
    sweeps: tuple[Row, ...]
    """The grids that the study's text describes. Empty unless the full study was asked for."""
    quadrants: Quadrants
    samples: NDArray[np.number]
    """Some of the images, shaped (count, height, width)."""
    n_train: int
    n_validation: int
    seconds: dict[str, float]
    """For each stage, in order, keyed by the name of the field that it fills."""
    threads: int
    extension: Extension | None = None

    def as_json(self) -> dict[str, object]:
        """The content of results.json."""
        tables = ("holdout", "cross_validation", "neighbors", "sigmoid", "sweeps")
        return {
            **{name: [row.as_json() for row in getattr(self, name)] for name in tables},
            "quadrants": {"accuracy": self.quadrants.accuracy},
            "extension": self.extension and self.extension.as_json(),
            "seconds": self.seconds,
        }
