"""Runs the study of Ayzenshtat (2012): SVMs and nearest neighbours on MNIST."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.engine.resources import thread_count
from widemargin.engine.tasks import reporting
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.preprocessing import RangeScaler
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.study.digits import N_PIXELS, STUDY_ROWS, Digits
from widemargin.study.extension import Extension
from widemargin.svm.classifier import SVC
from widemargin.tuning.clock import ShowProgress
from widemargin.tuning.result import Candidate
from widemargin.validation.folds import Split

_GAMMA = 1 / N_PIXELS
_SWEPT_C = (2, 5, 10, 20, 50, 100, 200, 500, 1000)
# The text gives gamma a range of (0, 1/784], yet every gamma in the tables lies above it.
_GAMMAS = (_GAMMA / 4, _GAMMA / 2, _GAMMA, 0.004, 0.007, 0.01)
_SIGMOID = {"C": (1, 10, 100), "gamma": (_GAMMA / 4, _GAMMA), "coef0": (0, -1)}
"""The study names this kernel and never tries it."""
_N_TRAINING_POINTS, _N_TEST_POINTS = 1_000, 10_000
"""The study does not give the first."""

Entry = dict[str, Any]
"""A row of a table as published.json has it: a "setting", and perhaps figures in percent."""


@dataclass(frozen=True)
class Row(Candidate):
    """A row of a table. Its settings are an SVM's, or the k of nearest neighbours."""

    published: tuple[float, ...] = ()
    """The study gives some settings more than once. Accuracies are fractions."""
    libsvm: float | None = None

    def as_json(self) -> dict[str, object]:
        outcome = {"error": self.reason} if self.reason else {"converged": self.status == "scored"}
        return {**self.params, "accuracy": self.score, **outcome}


class Quadrants:
    """The study's warm-up: a linear SVM on three linearly separable regions of the plane.

    A label is 0 for red on the right, 1 for green at the top left, and 2 for blue below it.
    """

    half_width = 5.0

    def __init__(self, seed: int, n_jobs: int | None) -> None:
        shape = _N_TRAINING_POINTS + _N_TEST_POINTS, 2
        points = np.random.RandomState(seed).uniform(-self.half_width, self.half_width, shape)
        labels = np.select(list(points.T >= 0), [0, 1], default=2)
        self.train_points, self.test_points = np.split(points, [_N_TRAINING_POINTS])
        self.train_labels, self.test_labels = np.split(labels, [_N_TRAINING_POINTS])
        model = SVC(kernel="linear", n_jobs=n_jobs).fit(self.train_points, self.train_labels)
        self.predictions = model.predict(self.test_points)
        self.accuracy = float(np.mean(self.predictions == self.test_labels))


class Study:
    """Measures every table. `full` adds the sweeps that the study's text describes."""

    def __init__(
        self, digits: Digits, *, full: bool, seed: int, n_jobs: int | None, show: ShowProgress
    ) -> None:
        self._all_digits, self._seed, self._n_jobs, self._show = digits, seed, n_jobs, show
        self.digits, self.threads = digits[:STUDY_ROWS], thread_count(n_jobs)
        self.tables: dict[str, list[Row]] = {}
        """Tables 1, 2 and 4 are "holdout", 3 and 5 "cross_validation", and 6 "neighbors"."""
        self.seconds: dict[str, float] = {}
        self.extension: Extension | None = None
        self.n_train, self.n_validation = (len(part.y) for part in self.digits.hold_out())

        entries = json.loads(files("widemargin.study").joinpath("published.json").read_bytes())
        swept = partial(_grid, C=_SWEPT_C)
        sweeps = swept("linear") + swept("poly", degree=range(5, 10)) + swept("rbf", gamma=_GAMMAS)
        # The rows come shuffled, so consecutive blocks of them are random splits.
        train, validation = np.split(rows := np.arange(len(self.digits.y)), [self.n_train])
        others = {"sigmoid": _grid("sigmoid", **_SIGMOID), "sweeps": sweeps * full}
        title = "SVMs on the hold-out split"
        self._measure(title, [(train, validation)], holdout=entries["holdout"], **others)
        three, six = (list(KFold(count).split(rows)) for count in (3, 6))
        self._measure("Cross-validating SVMs", three, cross_validation=entries["cross_validation"])
        self._measure("Cross-validating nearest neighbours", six, neighbors=entries["neighbors"])
        self.quadrants = Quadrants(seed, n_jobs)

    def extend(self, test: Digits | None) -> None:
        start = perf_counter()
        self.extension = Extension(self._all_digits, test, self._seed, self._n_jobs, self._show)
        self.seconds["extension"] = perf_counter() - start

    def as_json(self) -> dict[str, object]:
        """The content of results.json."""
        return {
            **{name: [row.as_json() for row in rows] for name, rows in self.tables.items()},
            "quadrants": {"accuracy": self.quadrants.accuracy},
            "extension": self.extension and self.extension.as_json(),
            "seconds": self.seconds,
        }

    def _measure(self, title: str, splits: list[Split], **tables: list[Entry]) -> None:
        """All in one call, where they share their dot products. The time is the first one's."""
        start, n_rows = perf_counter(), len(splits[0][0])
        self._show(title, 0.0)
        evaluator = Evaluator(self.digits.X, self.digits.y, splits, n_jobs=self._n_jobs)
        with reporting(partial(self._show, title)):
            found = iter(evaluator.evaluate([_model(e) for own in tables.values() for e in own]))
        for name, entries in tables.items():
            self.tables[name] = [_row(entry, next(found), n_rows) for entry in entries]
        self.seconds[next(iter(tables))] = perf_counter() - start


def _grid(kernel: str, **axes: Any) -> list[Entry]:
    settings = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return [{"setting": {"kernel": kernel, **setting}} for setting in settings]


def _model(entry: Entry) -> Pipeline:
    if "k" in (setting := entry["setting"]):
        return make_pipeline(RangeScaler(), KNeighborsClassifier(setting["k"]))
    return make_pipeline(RangeScaler(), SVC(gamma=_GAMMA).set_params(**setting))


def _row(entry: Entry, outcomes: Sequence[Outcome], n_rows: int) -> Row:
    published = tuple(percent / 100 for percent in entry.get("published", ()))
    setting, libsvm = entry["setting"], entry["libsvm"] / 100 if "libsvm" in entry else None
    row = Row(setting.get("kernel", "knn"), setting, (), n_rows, 0, "scored", "", published, libsvm)
    if errors := [outcome.error for outcome in outcomes if outcome.error is not None]:
        return replace(row, status="failed", reason=str(errors[0]))
    row = replace(row, fold_scores=tuple(outcome.test_scores["accuracy"] for outcome in outcomes))
    return row if all(each.converged for each in outcomes) else replace(row, status="unconverged")
