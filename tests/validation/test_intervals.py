import numpy as np
import pytest
from problems import wilson

from widemargin.validation.metrics import METRICS
from widemargin.validation.scores import Scores


def confidence_interval(metric, truth, answers, groups=None, weights=None):
    scores = Scores(rows=np.arange(len(truth)), truth=truth, labels=answers, weights=weights)
    return scores.interval(metric, groups)


def answered(rng, truth, rates):
    """Two-class answers that are right at the given rate in each class."""
    return np.where(rng.random(len(truth)) < np.array(rates)[truth], truth, 1 - truth)


def test_accuracy_has_wilsons_interval():
    truth = np.arange(200) % 2
    answers = np.where(np.arange(200) < 14, 1 - truth, truth)
    found = confidence_interval(METRICS["accuracy"], truth, answers)
    assert found == pytest.approx(wilson(186, 200), abs=1e-6)


def test_the_bootstrap_agrees_with_the_normal_approximation():
    truth = np.repeat([0, 1], [800, 200])
    answers = answered(np.random.default_rng(0), truth, [0.9, 0.6])
    recalls = np.array([np.mean(answers[truth == code] == code) for code in (0, 1)])
    half = 1.96 * np.sqrt(np.sum(recalls * (1 - recalls) / [800, 200])) / 2
    found = confidence_interval(METRICS["balanced_accuracy"], truth, answers)
    assert found == pytest.approx([recalls.mean() - half, recalls.mean() + half], abs=0.005)


def test_copies_within_a_group_add_no_certainty():
    truth = np.arange(100) % 2
    answers, groups = answered(np.random.default_rng(0), truth, [0.7, 0.7]), np.arange(100)
    found = confidence_interval(
        METRICS["accuracy"], *(part.repeat(9) for part in (truth, answers, groups))
    )
    assert found == pytest.approx(wilson(np.sum(truth == answers), 100), abs=0.02)


def test_a_perfect_score_is_as_uncertain_as_its_rarest_class():
    truth = np.repeat([0, 1], [95, 5])
    found = confidence_interval(METRICS["balanced_accuracy"], truth, truth)
    assert found == pytest.approx(wilson(5, 5), abs=1e-6)


def test_rows_without_weight_add_no_certainty():
    truth = np.arange(1000) % 2
    answers, weights = answered(np.random.default_rng(0), truth, [0.7, 0.7]), np.arange(1000) < 100
    found = confidence_interval(METRICS["accuracy"], truth, answers, weights=1.0 * weights)
    assert found == pytest.approx(wilson(np.sum((truth == answers)[weights]), 100), abs=0.02)
