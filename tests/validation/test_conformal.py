import numpy as np
import pytest

from widemargin.validation.conformal import Conformal, Predictive
from widemargin.validation.scores import Scores


def folds(truth, predicted, weights=None):
    rows = np.arange(len(truth))
    return Scores(
        rows=rows, splits=rows % 3, truth=truth, weights=weights, outputs=predicted[:, None]
    )


def of_values(scores):
    return Conformal.of_values(scores, np.empty((len(scores.rows), 0)), [])


def intervals(conformal, predicted, level):
    X = np.empty((len(predicted), 0))
    return Predictive(conformal, predicted, X, None, -np.inf).intervals(level)


def test_the_radius_is_the_conformal_order_statistic():
    conformal = of_values(folds(np.arange(19.0, 0, -1), np.zeros(19)))
    np.testing.assert_allclose(intervals(conformal, np.zeros(1), 0.9), [[-18, 18]])
    np.testing.assert_allclose(intervals(conformal, np.ones(1), 0.95), [[-18, 20]])
    with pytest.raises(ValueError, match=r"19 errors .* at most 0\.95"):
        conformal.largest_error(0.96)


@pytest.mark.parametrize("level", [0, 1, 90, np.nan, "0.9"])
def test_a_level_is_a_fraction(level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        of_values(folds(np.arange(19.0), np.zeros(19))).largest_error(level)


def test_intervals_widen_with_the_errors_and_cover_throughout():
    random = np.random.default_rng(0)
    predicted = random.uniform(1, 10, 30_000)
    truth = predicted * (1 + random.normal(size=30_000) / 10)
    conformal = of_values(folds(truth[:5000], predicted[:5000]))
    low, high = intervals(conformal, predicted, 0.9).T
    is_held = (low <= truth) & (truth <= high)
    for part in (predicted < 4, predicted > 7):
        assert is_held[part].mean() == pytest.approx(0.9, abs=0.02)


def test_rows_without_weight_have_no_say():
    truth, weights = np.r_[np.ones(30), np.full(30, 9.0)], np.repeat([1.0, 0], 30)
    conformal = of_values(folds(truth, np.zeros(60), weights))
    np.testing.assert_allclose(intervals(conformal, np.zeros(1), 0.9), [[-1, 1]])


def test_a_set_has_the_likely_classes_and_the_predicted_one():
    conformal = Conformal.of_classes(folds(np.zeros(9), np.zeros(9)), np.arange(1, 10) / 10)
    sets = conformal.sets(np.array([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]), np.array([0, 1]), 0.7)
    assert sets.tolist() == [[True, True, False], [False, True, True]]
