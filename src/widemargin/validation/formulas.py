"""The formulas of the metrics, on checked arrays. Classes are codes from 0.

They give scikit-learn's values. Its functions check their input anew at each call, which on a small
table takes ten times as long as the fit that is scored. Checkpoints count them by their code.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[Any]

SOFTPLUS_TAIL = -18.0
"""Below it, log(softplus(z)) is z to within 1e-8."""
_Z = 1.959963984540054
"""The normal distribution has 95% of its mass within this many standard deviations."""


def accuracy(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    return float(np.average(truth == predicted, weights=weights))


def balanced_accuracy(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    sizes = np.bincount(truth, weights)
    hits = np.bincount(truth, (truth == predicted) * (1 if weights is None else weights))
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def cost(
    truth: Values, predicted: Values, weights: Values | None = None, *, costs: Sequence[float]
) -> float:
    """The mean over all rows of what each mistake costs, by its true class. Any other costs 1."""
    own = np.append(costs, 1).take(truth, mode="clip")
    return float(np.average(own * (truth != predicted), weights=weights))


def f1(truth: Values, predicted: Values, weights: Values | None = None, positive: int = 1) -> float:
    return float(_f1_by_class(truth, predicted, weights)[0][positive])


def f1_macro(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    scores, sizes, claims = _f1_by_class(truth, predicted, weights)
    return float(np.mean(scores[sizes + claims > 0]))


def f1_weighted(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    scores, sizes, _ = _f1_by_class(truth, predicted, weights)
    return float(np.average(scores, weights=sizes))


def roc_auc(truth: Values, decisions: Values, weights: Values | None = None) -> float:
    """The share of pairs of a positive and a negative row that are in order. A tie counts half."""
    negatives, positives = _by_decision(truth, decisions, weights)
    n_pairs = negatives.sum() * positives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / n_pairs) if n_pairs else np.nan


def average_precision(
    truth: Values, decisions: Values, weights: Values | None = None, positive: int | None = None
) -> float:
    """The mean over the positive rows of the precision at each one's decision value."""
    firsts, seconds = _by_decision(truth, decisions, weights)
    is_second = (rarer_class(truth) if positive is None else positive) == 1
    negatives, positives = (firsts[::-1], seconds[::-1]) if is_second else (seconds, firsts)
    claimed = np.cumsum(positives + negatives)
    precision = positives.cumsum() / np.where(claimed > 0, claimed, 1)
    return float(positives @ precision / positives.sum()) if positives.any() else np.nan


def rarer_class(truth: Values) -> int:
    """Of two. A tie goes to the second."""
    return int(2 * np.count_nonzero(truth) <= len(truth))


def log_loss(truth: Values, probabilities: Values, weights: Values | None = None) -> float:
    """A class that has no column has the probability 0, which counts as the machine epsilon."""
    is_known = truth < probabilities.shape[1]
    own = probabilities[np.arange(len(truth)), truth * is_known] * is_known
    return float(-np.average(np.log(own.clip(min=np.finfo(float).eps)), weights=weights))


def log_softplus(z: Values) -> NDArray[np.float64]:
    """log(log(1 + exp(z)))"""
    held = np.maximum(z, SOFTPLUS_TAIL)
    return np.asarray(np.log(np.logaddexp(0, held)) + (z - held))


def linked(sums: Values, power: float | None, biases: ArrayLike | None) -> NDArray[np.float64]:
    """A blend's logits. With a power, each class's sum z is power * log(softplus(z)) + its bias."""
    return sums if power is None else np.asarray(power * log_softplus(sums) + np.asarray(biases))


def softmax(scores: Values) -> NDArray[np.float64]:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def r2(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    """Constant labels score 1 if they are met exactly, and otherwise 0. One row has no score."""
    if len(truth) < 2:
        return np.nan
    error = mse(truth, predicted, weights)
    variance = mse(truth, np.average(truth, weights=weights), weights)
    return float(1 - error / variance if variance else error == 0)


def mse(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    return float(np.average((truth - predicted) ** 2, weights=weights))


def rmse(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    return float(np.sqrt(mse(truth, predicted, weights)))


def mae(truth: Values, predicted: Values, weights: Values | None = None) -> float:
    return float(np.average(np.abs(truth - predicted), weights=weights))


def ranks(decisions: Values) -> NDArray[np.uint32]:
    """These give the same ROC AUC and average precision, which then need no sorting."""
    return np.unique(decisions, return_inverse=True)[1].astype(np.uint32)


def _by_decision(truth: Values, decisions: Values, weights: Values | None) -> tuple[Values, Values]:
    """The negative and the positive rows at each distinct decision value, from the lowest."""
    levels = decisions if decisions.dtype == np.uint32 else ranks(decisions)
    weights = np.ones(len(truth)) if weights is None else weights
    return np.bincount(levels, weights * (truth != 1)), np.bincount(levels, weights * (truth == 1))


def _f1_by_class(truth: Values, predicted: Values, weights: Values | None) -> tuple[Values, ...]:
    """Each class's F1, the rows that it has, and the rows that it is given."""
    n_classes = max(truth.max(), predicted.max(), 1) + 1
    sizes, claims = (np.bincount(codes, weights, n_classes) for codes in (truth, predicted))
    hits = np.bincount(truth, (truth == predicted) * (1 if weights is None else weights), n_classes)
    return 2 * hits / np.where(sizes + claims > 0, sizes + claims, 1), sizes, claims


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Of 95% confidence, for the share that is right."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    radius = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - radius if right else 0.0, centre + radius if right < total else 1.0
