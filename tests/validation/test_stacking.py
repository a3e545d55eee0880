from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor

from widemargin.validation import stacking
from widemargin.validation.formulas import softmax
from widemargin.validation.metrics import METRICS
from widemargin.validation.scores import Scores
from widemargin.validation.stacking import cross_fit_stack, fit_stack
from widemargin.validation.task import Task

N = 600
NOISE = np.random.default_rng(0).normal(size=(4, N))


def member(truth, response, n_splits=3):
    is_class = truth.dtype.kind == "i"
    return Scores(
        rows=np.arange(N),
        splits=np.arange(N) * n_splits // N,
        truth=truth,
        weights=None,
        labels=(response > 0) * 1 if is_class else None,
        outputs=np.c_[-response, response] if is_class else response[:, None],
    )


@pytest.fixture
def no_prior(monkeypatch):
    monkeypatch.setattr(stacking, "_SHARE_PRIOR", 1e6)


@pytest.mark.usefixtures("no_prior")
def test_two_classes_are_blended_as_logistic_regression_would():
    truth = (NOISE[0] + NOISE[1] + NOISE[2] > 1) * 1
    members = [member(truth, response) for response in (NOISE[0], 100 * NOISE[1], -NOISE[0])]
    stack = fit_stack(members, Task(METRICS["log_loss"]))
    found = softmax(stack.combine(np.stack([each.outputs for each in members])))
    expected = LogisticRegression(C=1e9).fit(NOISE[:2].T, truth).predict_proba(NOISE[:2].T)
    assert stack.members.tolist() == [0, 1]
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.usefixtures("no_prior")
def test_values_are_blended_by_non_negative_least_squares():
    truth = 5 + 2 * NOISE[0] + NOISE[1] - NOISE[2] + NOISE[3]
    stack = fit_stack([member(truth, response) for response in NOISE[:3]], Task(METRICS["rmse"]))
    peer = LinearRegression(positive=True).fit(NOISE[:3].T, truth)
    np.testing.assert_allclose(
        [*stack.weights, 0, *stack.intercepts], [*peer.coef_, peer.intercept_]
    )


@pytest.mark.usefixtures("no_prior")
def test_the_absolute_error_is_least_under_its_metric():
    truth = 2 * NOISE[0] + NOISE[1] + np.exp(NOISE[2])
    stack = fit_stack([member(truth, response) for response in NOISE[:2]], Task(METRICS["mae"]))
    peer = QuantileRegressor(alpha=0).fit(NOISE[:2].T, truth)
    expected = [*peer.coef_, peer.intercept_]
    assert [*stack.weights, *stack.intercepts] == pytest.approx(expected, abs=0.02)


def test_members_that_the_rows_cannot_tell_apart_are_averaged():
    truth, responses = NOISE[0] + NOISE[1], NOISE[0] + NOISE[2:] / 100
    stack = fit_stack([member(truth, response) for response in responses], Task(METRICS["rmse"]))
    assert stack.shares == pytest.approx([0.5, 0.5], abs=0.05)


def test_scores_that_are_probabilities_are_linked_to_them():
    random = np.random.default_rng(0)
    shares = random.dirichlet([0.3] * 4, N)
    truth = np.argmax(np.log(shares) + random.gumbel(size=shares.shape), axis=1)
    scores = replace(member(truth, NOISE[0]), outputs=shares)
    found = fit_stack([scores], Task(METRICS["log_loss"])).probabilities([scores])
    assert np.abs(found - shares).mean() < 0.025  # It is 0.047 without the link.


@pytest.mark.parametrize("n_splits", [1, 3])
@pytest.mark.parametrize("metric", ["log_loss", "f1"])
def test_no_label_has_a_say_in_its_own_response(n_splits, metric):
    honest = member((NOISE[0] + NOISE[1] > 1) * 1, NOISE[0], n_splits)
    flipped = replace(honest, truth=np.r_[1 - honest.truth[0], honest.truth[1:]])
    a, b = (
        cross_fit_stack([each], Task(METRICS[metric], positive=1)) for each in (honest, flipped)
    )
    assert (a.outputs[0].tolist(), a.margins[0]) == (b.outputs[0].tolist(), b.margins[0])
    assert not np.allclose(a.outputs[-1], b.outputs[-1], atol=1e-6)


def test_hundreds_of_classes_are_calibrated_without_intercepts():
    random = np.random.default_rng(0)
    scores = random.normal(size=(N, 400))
    truth = np.argmax(3 * scores + random.gumbel(size=scores.shape), axis=1)
    responses = replace(member(truth, NOISE[0]), outputs=scores)
    stack = fit_stack([responses], Task(METRICS["log_loss"]))
    assert stack.weights == pytest.approx([3], rel=0.1)
    assert not stack.intercepts.any()
