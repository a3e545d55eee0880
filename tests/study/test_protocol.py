from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from study.small_digits import QUIETLY, small_digits, small_study

from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.study.protocol import Study


def peer_accuracy(setting, splits):
    """The study's method, written out with NumPy and scikit-learn."""
    digits = small_digits()
    X, y, scores = digits.X.astype(float), digits.y, []
    for train, test in splits:
        low, width = X[train].min(axis=0), np.ptp(X[train], axis=0)
        scaled = np.where(width > 0, 2 * (X - low) / np.maximum(width, 1) - 1, 0)
        k = setting.get("k")
        model = KNeighborsClassifier(k) if k else SVC(**{"gamma": 1 / 784} | setting)
        scores.append(model.fit(scaled[train], y[train]).score(scaled[test], y[test]))
    return np.mean(scores)


@pytest.mark.parametrize(
    ("table", "splits", "rows_scored"),
    [
        ("holdout", [(np.arange(150), np.arange(150, 200))], 50),
        ("cross_validation", list(KFold(3).split(range(200))), 200),
        ("neighbors", list(KFold(6).split(range(200))), 200),
    ],
)
def test_tables_agree_with_scikit_learn(table, splits, rows_scored):
    rows = small_study().tables[table]
    ours = np.array([row.score for row in rows])
    theirs = np.array([peer_accuracy(row.params, splits) for row in rows])
    assert ours.max() > 0.9
    # A row on a decision boundary may fall either way within the solver's tolerance.
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1.1 / rows_scored)


def test_the_full_study_has_every_table_and_sweep():
    result = SimpleNamespace(**small_study().tables)
    assert (len(result.holdout), len(result.cross_validation), len(result.neighbors)) == (30, 4, 14)
    assert {row.family for row in result.sigmoid} == {"sigmoid"}
    kernels = Counter(row.family for row in result.sweeps)
    assert kernels == {"linear": 9, "poly": 5 * 9, "rbf": 6 * 9}
    assert all(row.score and row.status == "scored" for row in result.sigmoid + result.sweeps)


def test_the_quadrant_example_is_above_98_percent():
    example = small_study().quadrants
    x, y = example.test_points.T
    truth = np.where(x > 0, 0, np.where(y > 0, 1, 2))
    assert len(truth) == 10_000
    assert example.accuracy == np.mean(example.predictions == truth) > 0.98


def test_unconverged_and_failed_fits_are_marked(monkeypatch):
    evaluate = Evaluator.evaluate

    def with_trouble(self, candidates, **options):
        outcomes = evaluate(self, candidates, **options)
        outcomes[0][-1] = replace(outcomes[0][-1], converged=False)
        outcomes[1][-1] = Outcome(error=ValueError("Overflow."))
        return outcomes

    monkeypatch.setattr(Evaluator, "evaluate", with_trouble)
    results = Study(small_digits(60), full=False, **QUIETLY).as_json()
    for table in ("holdout", "cross_validation", "neighbors"):
        unconverged, failed, *others = results[table]
        assert unconverged["converged"] is False
        assert (failed["accuracy"], failed["error"]) == (None, "Overflow.")
        assert all(row["converged"] for row in others)
