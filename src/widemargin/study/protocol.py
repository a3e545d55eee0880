"""Runs the study of Ayzenshtat (2012): SVMs and nearest neighbours on MNIST."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.engine.resources import thread_count
from widemargin.engine.watch import reporting
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.preprocessing import RangeScaler
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.study import tables
from widemargin.study.digits import STUDY_ROWS, Digits
from widemargin.study.quadrants import classify_quadrants
from widemargin.study.result import Entry, Row, Setting, StudyResult
from widemargin.svm.classifier import SVC
from widemargin.validation.folds import Split

_SVM_FOLDS = 3
_NEIGHBOR_FOLDS = 6
_N_SAMPLES = 30


def run_study(
    digits: Digits,
    *,
    full: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[str, float], None] = lambda stage, fraction: None,
) -> StudyResult:
    """Measure every table. `progress` gets each stage's name and finished fraction."""
    digits = digits[:STUDY_ROWS]
    seconds: dict[str, float] = {}

    def measure(stage: str, title: str, entries: Sequence[Entry], splits: list[Split]) -> list[Row]:
        start = perf_counter()
        progress(title, 0.0)
        evaluator = Evaluator(digits.X, digits.y, splits, n_jobs=n_jobs)
        models = [_model(entry.setting) for entry in entries]
        with reporting(partial(progress, title)):
            outcomes = evaluator.evaluate(models)
        seconds[stage] = perf_counter() - start
        return [_row(entry, found) for entry, found in zip(entries, outcomes, strict=True)]

    # The rows come shuffled, so consecutive blocks of them are random splits.
    rows = np.arange(len(digits.y))
    n_train = len(digits.hold_out()[0].y)

    # Every table on the hold-out split goes into one call, where they share their dot products.
    tabulated, sigmoid = tables.published("holdout"), tables.sigmoid_sweep()
    sweeps = tables.described_sweeps() if full else []
    held_out = measure(
        "holdout",
        "SVMs on the hold-out split",
        tabulated + sigmoid + sweeps,
        [(rows[:n_train], rows[n_train:])],
    )
    cross_validation = measure(
        "cross_validation",
        "Cross-validating SVMs",
        tables.published("cross_validation"),
        list(KFold(_SVM_FOLDS).split(rows)),
    )
    neighbors = measure(
        "neighbors",
        "Cross-validating nearest neighbours",
        tables.published("neighbors"),
        list(KFold(_NEIGHBOR_FOLDS).split(rows)),
    )

    def rows_of(entries: Sequence[Entry]) -> tuple[Row, ...]:
        return tuple(row for row in held_out if row.entry in entries)

    return StudyResult(
        holdout=rows_of(tabulated),
        cross_validation=tuple(cross_validation),
        neighbors=tuple(neighbors),
        sigmoid=rows_of(sigmoid),
        sweeps=rows_of(sweeps),
        quadrants=classify_quadrants(seed, n_jobs),
        samples=digits.X[:_N_SAMPLES].reshape(-1, *tables.IMAGE_SHAPE),
        n_train=n_train,
        n_validation=len(rows) - n_train,
        seconds=seconds,
        threads=thread_count(n_jobs),
    )


def _model(setting: Setting) -> Pipeline:
    if setting.k is not None:
        return make_pipeline(RangeScaler(), KNeighborsClassifier(n_neighbors=setting.k))
    assert setting.kernel is not None
    assert setting.C is not None
    machine = SVC(
        kernel=setting.kernel,
        C=setting.C,
        degree=setting.degree or 3,
        gamma=setting.gamma or tables.DEFAULT_GAMMA,
        coef0=setting.coef0 or 0.0,
    )
    return make_pipeline(RangeScaler(), machine)


def _row(entry: Entry, outcomes: Sequence[Outcome]) -> Row:
    for outcome in outcomes:
        if outcome.error is not None:
            return Row(entry, None, error=str(outcome.error))
    accuracy = float(np.mean([outcome.test_scores["accuracy"] for outcome in outcomes]))
    return Row(entry, accuracy, converged=all(outcome.converged for outcome in outcomes))
