"""Runs the study of Ayzenshtat (2012): SVMs and nearest neighbours on MNIST."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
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
from widemargin.study import tables
from widemargin.study.digits import STUDY_ROWS, Digits
from widemargin.study.quadrants import Quadrants
from widemargin.study.result import Row, StudyResult
from widemargin.svm.classifier import SVC
from widemargin.validation.folds import Split

_SVM_FOLDS, _NEIGHBOR_FOLDS = 3, 6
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

    def measure(
        stage: str, title: str, rows: Sequence[Row], splits: list[Split]
    ) -> tuple[Row, ...]:
        start = perf_counter()
        progress(title, 0.0)
        evaluator = Evaluator(digits.X, digits.y, splits, n_jobs=n_jobs)
        with reporting(partial(progress, title)):
            outcomes = evaluator.evaluate([_model(row.params) for row in rows])
        seconds[stage] = perf_counter() - start
        return tuple(map(partial(_measured, len(splits[0][0])), rows, outcomes))

    def validate(stage: str, title: str, n_folds: int) -> tuple[Row, ...]:
        return measure(stage, title, tables.published(stage), list(KFold(n_folds).split(digits.y)))

    # The rows come shuffled, so consecutive blocks of them are random splits.
    train, validation = np.split(np.arange(len(digits.y)), [len(digits.hold_out()[0].y)])
    # Every table on the hold-out split goes into one call, where they share their dot products.
    rows = tables.published("holdout") + tables.SIGMOID + tables.SWEEPS * full
    held_out = measure("holdout", "SVMs on the hold-out split", rows, [(train, validation)])
    return StudyResult(
        holdout=tuple(row for row in held_out if row.published),
        cross_validation=validate("cross_validation", "Cross-validating SVMs", _SVM_FOLDS),
        neighbors=validate("neighbors", "Cross-validating nearest neighbours", _NEIGHBOR_FOLDS),
        sigmoid=tuple(row for row in held_out if row.family == "sigmoid"),
        sweeps=held_out[-len(tables.SWEEPS) :] if full else (),
        quadrants=Quadrants(seed, n_jobs),
        samples=digits.X[:_N_SAMPLES].reshape(-1, *tables.IMAGE_SHAPE),
        n_train=len(train),
        n_validation=len(validation),
        seconds=seconds,
        threads=thread_count(n_jobs),
    )


def _model(params: dict[str, Any]) -> Pipeline:
    if "k" in params:
        return make_pipeline(RangeScaler(), KNeighborsClassifier(params["k"]))
    return make_pipeline(RangeScaler(), SVC(gamma=tables.DEFAULT_GAMMA).set_params(**params))


def _measured(n_rows: int, row: Row, outcomes: Sequence[Outcome]) -> Row:
    row = replace(row, n_rows=n_rows)
    if errors := [outcome.error for outcome in outcomes if outcome.error is not None]:
        return replace(row, status="failed", reason=str(errors[0]))
    row = replace(row, fold_scores=tuple(outcome.test_scores["accuracy"] for outcome in outcomes))
    return row if all(each.converged for each in outcomes) else replace(row, status="unconverged")
