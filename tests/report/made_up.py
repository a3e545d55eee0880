"""Results with made-up scores, shaped like those of a real search."""

import math
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np

from widemargin.explanation.effects import Effect, WordEffect
from widemargin.explanation.importance import ColumnImportance, Importance
from widemargin.tuning.result import Candidate, Coverage, Decision, Evaluation, Mistake, TuneResult
from widemargin.validation.task import Counts

ALL_ROWS, SAMPLE_ROWS = 20_000, 3_000


def candidate(family, score, n_rows=ALL_ROWS, status="scored", reason="", **params):
    kernel = {} if family == "knn" else {"kernel": family}
    scores = () if score is None else (score - 0.002, score, score + 0.002)
    params = {**kernel, **params, "scale": "range"}
    return Candidate(family, params, scores, n_rows, 0.4, status, reason)


def two_stage_search():
    """A coarse grid on a sample, a ragged fine one on all rows, and one of each misfortune."""

    def rbf(C, gamma, n_rows):
        loss = 0.001 * math.log2(C / 16) ** 2 + 0.004 * math.log2(64 * gamma) ** 2
        peak = 0.98 if n_rows == ALL_ROWS else 0.95
        return candidate("rbf", peak - loss, n_rows, C=C, gamma=gamma)

    fine = {*product((8.0, 16.0), (2**-7, 2**-6)), *product((16.0, 32.0), (2**-6, 2**-5))}
    coarse = set(product((0.5, 2.0, 8.0, 32.0, 128.0), (2**-9, 2**-7, 2**-5, 2**-3))) - fine
    return ranked(
        *(rbf(C, gamma, ALL_ROWS) for C, gamma in sorted(fine)),
        *(rbf(C, gamma, SAMPLE_ROWS) for C, gamma in sorted(coarse)),
        *(candidate("knn", 0.97 - 0.003 * abs(k - 3), neighbors=k) for k in (1, 3, 5, 9, 15)),
        *(
            candidate("poly", 0.9 + 0.002 * degree + C / 4000, SAMPLE_ROWS, C=C, degree=degree)
            for C, degree in product((2.0, 8.0, 32.0), (2, 3, 5))
        ),
        candidate("poly", None, SAMPLE_ROWS, "failed", "The kernel overflowed.", C=2.0, degree=9),
        candidate("linear", 0.91, C=0.5),
        candidate("linear", 0.9, status="unconverged", reason="Stopped at the limit.", C=2.0),
        candidate("linear", None, status="dropped", reason="Needed too many steps.", C=8.0),
    )


def ranked(*candidates):
    return tuple(sorted(candidates, key=lambda c: (c.score is None, -c.n_rows, -(c.score or 0))))


def tune_result(classes=tuple("0123456789"), **changes):
    rng = np.random.default_rng(0)
    n = len(classes)
    confusion = rng.poisson(min(2, 6 / n), (n, n)) + np.diag(rng.integers(500, 900, n))
    mistakes = tuple(
        Mistake(37 * i, classes[i % n], classes[(i + 1) % n], rng.integers(0, 17, 64))
        for i in range(24)
    )
    result = TuneResult(
        model=SimpleNamespace(classes_=classes),
        candidates=two_stage_search(),
        metric="accuracy",
        folds=3,
        fold_scores=(),
        n_samples=ALL_ROWS,
        n_features=64,
        baseline=0.125,
        evaluation=Evaluation("test", tuple(classes), confusion, mistakes),
        test_score=0.975,
        timings={"search": 9.0, "refit": 1.0},
        notes=("The label is the last column.",),
        image_shape=(8, 8),
        command="widemargin tune train.csv --test test.csv --out run",
        python='model = SVC(kernel="rbf", C=16.0, gamma=0.015625)',
    )
    best = changes.get("candidates", result.candidates)[0]
    return replace(result, **{"fold_scores": best.fold_scores, **changes})


def two_class_result(texts=None):
    """With all that a table's run can find. `texts` stand in for every name of the user's."""
    label, left, stays, monthly = texts or ("churn", "left", "stays", "monthly")
    plan, note, age, word = texts or ("plan", "note", "age", "thanks")
    left = label if texts else left
    chances, truth = np.repeat([0.2, 0.7], [150, 50]), np.repeat([0, 1, 0, 1], [15, 135, 35, 15])
    mistake = Mistake(0, left, stays, np.array([np.nan, "hello", monthly], object))
    evaluation = Evaluation(
        "test",
        (left, stays),
        np.array([[35, 15], [15, 135]]),
        (mistake,),
        None,
        truth,
        np.c_[chances, 1 - chances],
    )
    columns = (
        ColumnImportance(plan, 0.3, 0.01, Effect((monthly, "yearly"), (0.4, 0.1), left, False)),
        ColumnImportance(note, 0.19, 0.01, words=(WordEffect(word, -2.0, left),)),
        ColumnImportance(age, 0.01, 0.01),
    )
    table = Counts(0.1, 50, 0, 90, 60), Counts(0.3, 40, 10, 10, 140)
    return tune_result(
        (left, stays),
        evaluation=evaluation,
        n_features=3,
        image_shape=None,
        notes=("A fact.", "A doubt."),
        warnings=("A doubt.",),
        decision=Decision("a recall of 0.8", left, 0.3, validated=table[1], table=table),
        coverage=Coverage(0.9, 0.91, 1.2, 200),
        importance=Importance(columns, 200),
        label_name=label,
        feature_names=(age, note, plan),
    )
