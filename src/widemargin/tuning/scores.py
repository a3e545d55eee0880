"""The formulas of the metrics, on checked arrays. Classes are codes from 0.

They give scikit-learn's values. Its functions check their input anew at each call, which on a small
table takes ten times as long as the fit that is scored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Values = NDArray[Any]


def accuracy(truth: Values, predicted: Values, counts: Values | None = None) -> float:
    return float(np.average(truth == predicted, weights=counts))


def balanced_accuracy(truth: Values, predicted: Values, counts: Values | None = None) -> float:
    hits, sizes, _ = _by_class(truth, predicted, counts)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def f1(truth: Values, predicted: Values, counts: Values | None = None) -> float:
    return float(_f1_by_class(*_by_class(truth, predicted, counts))[1])


def f1_macro(truth: Values, predicted: Values, counts: Values | None = None) -> float:
    hits, sizes, claims = _by_class(truth, predicted, counts)
    return float(np.mean(_f1_by_class(hits, sizes, claims)[sizes + claims > 0]))


def f1_weighted(truth: Values, predicted: Values, counts: Values | None = None) -> float:
    hits, sizes, claims = _by_class(truth, predicted, counts)
    return float(np.average(_f1_by_class(hits, sizes, claims), weights=sizes))


def roc_auc(truth: Values, leanings: Values) -> float:
    """The share of pairs of a positive and a negative row that are in order. A tie counts half."""
    ranks = rankdata(leanings)[truth == 1]
    n_pairs = len(ranks) * (len(truth) - len(ranks))
    return float(np.sum(ranks - np.arange(1, len(ranks) + 1)) / n_pairs) if n_pairs else np.nan


def r2(truth: Values, predicted: Values) -> float:
    """Constant labels score 1 if they are met exactly, and otherwise 0."""
    error, variance = np.mean((truth - predicted) ** 2), np.var(truth)
    return float(1 - error / variance if variance else error == 0)


def rmse(truth: Values, predicted: Values) -> float:
    return float(np.sqrt(np.mean((truth - predicted) ** 2)))


def mae(truth: Values, predicted: Values) -> float:
    return float(np.mean(np.abs(truth - predicted)))


def _by_class(truth: Values, predicted: Values, counts: Values | None) -> tuple[Values, ...]:
    """Each class's rows: those predicted rightly, those that it has, and those that it is given."""
    counts = np.ones(len(truth)) if counts is None else counts
    n_classes = max(truth.max(), predicted.max(), 1) + 1
    return (
        np.bincount(truth, counts * (truth == predicted), n_classes),
        np.bincount(truth, counts, n_classes),
        np.bincount(predicted, counts, n_classes),
    )


def _f1_by_class(hits: Values, sizes: Values, claims: Values) -> Values:
    scores: Values = 2 * hits / np.maximum(sizes + claims, 1)
    return scores
