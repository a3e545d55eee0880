import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from widemargin.validation import formulas

f1_score = partial(metrics.f1_score, zero_division=0)
CLASS_PEERS = {
    formulas.accuracy: metrics.accuracy_score,
    formulas.balanced_accuracy: metrics.balanced_accuracy_score,
    formulas.f1: partial(f1_score, labels=[1], average="macro"),
    formulas.f1_macro: partial(f1_score, average="macro"),
    formulas.f1_weighted: partial(f1_score, average="weighted"),
}
VALUE_PEERS = {
    formulas.r2: metrics.r2_score,
    formulas.rmse: metrics.root_mean_squared_error,
    formulas.mae: metrics.mean_absolute_error,
}

small = st.integers(0, 4)
triples = st.lists(st.tuples(small, small, st.integers(1, 3)), min_size=2).map(np.transpose)


@pytest.mark.parametrize("score", CLASS_PEERS)
@given(triples)
def test_classes(score, rows):
    truth, predicted, counts = rows
    written_out = truth.repeat(counts), predicted.repeat(counts)
    with warnings.catch_warnings(action="ignore"):
        expected = CLASS_PEERS[score](*written_out)
    assert [score(*rows), score(*written_out)] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("score", VALUE_PEERS)
@given(triples)
def test_values(score, rows):
    truth, predicted, weights = rows / 4
    expected = VALUE_PEERS[score](truth, predicted, sample_weight=weights)
    assert score(truth, predicted, weights) == pytest.approx(expected)


@given(triples)
def test_ranks_with_ties(rows):
    truth, decisions = rows[0] % 2, rows[1]
    expected = metrics.roc_auc_score(truth, decisions) if np.ptp(truth) else np.nan
    assert formulas.roc_auc(truth, decisions) == pytest.approx(expected, nan_ok=True)


@given(triples)
def test_average_precision_with_ties(rows):
    truth, decisions, weights = rows[0] % 2, rows[1], rows[2]
    for positive, sign in [(1, 1), (0, -1)] if np.ptp(truth) else []:
        expected = metrics.average_precision_score(
            truth == positive, sign * decisions, sample_weight=weights
        )
        assert formulas.average_precision(truth, decisions, weights, positive) == pytest.approx(
            expected
        )


def test_log_loss_where_a_class_has_no_column():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], 8)
    truth = np.arange(8) % 4
    expected = metrics.log_loss(truth, np.c_[probabilities, np.zeros(8)])
    assert formulas.log_loss(truth, probabilities) == pytest.approx(expected)
