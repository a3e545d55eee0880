import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve

from widemargin.validation.metrics import METRICS
from widemargin.validation.task import Counts, Rule, Task

AUC = METRICS["roc_auc"]


def calibrated(n_rows, seed=0):
    random = np.random.default_rng(seed)
    p = random.beta(1, 3, n_rows)
    return np.c_[1 - p, p], (random.random(n_rows) < p) * 1


def test_a_threshold_is_inclusive_and_costs_multiply():
    assert Rule(0, 0.25).decide(np.array([[0.25, 0.75], [0.2, 0.8]])).tolist() == [0, 1]
    assert Rule(costs=(1, 1, 4)).decide(np.array([[0.6, 0.2, 0.2], [0.8, 0.1, 0.1]])).tolist() == [
        2,
        0,
    ]


def test_counts():
    counts = Counts.of(0.5, np.array([1, 1, 1, 0, 0, 0], bool), np.array([1, 0, 0, 1, 1, 1], bool))
    assert (counts, counts.recall, counts.precision) == (Counts(0.5, 1, 2, 3, 0), 1 / 3, 1 / 4)


def test_few_rows_give_the_recall_on_average():
    new, truth = calibrated(20_000, seed=1000)
    rules = [
        Task(AUC, positive=1, recall=0.8).rule(*calibrated(80, seed), None) for seed in range(200)
    ]
    assert 0.8 <= np.mean([rule.decide(new[truth == 1]).mean() for rule in rules]) < 0.87


@pytest.mark.parametrize("precision", [0.3, 0.5, 0.6])
def test_a_precision_is_met_with_the_most_recall(precision):
    probabilities, truth = calibrated(2000)
    flagged = (
        Task(AUC, positive=1, precision=precision)
        .rule(probabilities, truth, None)
        .decide(probabilities)
    )
    precisions, recalls, _ = precision_recall_curve(truth, probabilities[:, 1])
    assert truth[flagged == 1].mean() >= precision
    assert flagged[truth == 1].mean() == pytest.approx(recalls[precisions >= precision].max())


def test_an_unreachable_precision_is_not_claimed_from_a_few_rows():
    probabilities, truth = calibrated(2000)
    truth[probabilities[:, 1].argsort()[-4:]] = [0, 0, 1, 1]
    flagged = (
        Task(AUC, positive=1, precision=0.99).rule(probabilities, truth, None).decide(probabilities)
    )
    assert flagged.sum() > 20
    assert truth[flagged == 1].mean() > 0.6


def test_f1_comes_near_its_best():
    probabilities, truth = calibrated(2000)
    rule = Task(METRICS["f1"], positive=1).rule(probabilities, truth, None)
    precisions, recalls, _ = precision_recall_curve(truth, probabilities[:, 1])
    best = np.max(2 * precisions * recalls / (precisions + recalls + 1e-12))
    assert f1_score(truth, rule.decide(probabilities)) == pytest.approx(best, abs=0.005)


def test_weights_count_as_repeated_rows():
    probabilities, truth = calibrated(300)
    weights = np.arange(300) % 3
    aim = Task(AUC, positive=1, precision=0.4)
    repeated = aim.rule(probabilities.repeat(weights, 0), truth.repeat(weights), None)
    assert aim.rule(probabilities, truth, weights.astype(float)) == repeated


def test_tied_probabilities_are_never_split():
    p = np.repeat([0, 1 / 3, 1.0], 10)
    truth = np.r_[[0] * 10, [0, 1] * 5, [1] * 10]
    assert (
        0 < Task(AUC, positive=1, recall=0.8).rule(np.c_[1 - p, p], truth, None).threshold < 1 / 3
    )
