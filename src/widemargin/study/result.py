"""What a run of the study measured, as plain data."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.study.quadrants import Quadrants
from widemargin.tuning.result import Candidate, Params


@dataclass(frozen=True)
class Row(Candidate):
    """A row of a table. Its settings are an SVM's, or the k of nearest neighbours."""

    published: tuple[float, ...] = ()
    """The study gives some settings more than once. Accuracies are fractions."""
    libsvm: float | None = None

    @classmethod
    def of(cls, params: Params, **figures: Any) -> Self:
        """Before it is measured."""
        family = str(params.get("kernel", "knn"))
        return cls(family, params, fold_scores=(), n_rows=0, seconds=0.0, **figures)

    def as_json(self) -> dict[str, object]:
        outcome = {"error": self.reason} if self.reason else {"converged": self.status == "scored"}
        return {**self.params, "accuracy": self.score, **outcome}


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
