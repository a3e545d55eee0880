"""Differences and ratios of two columns, where one explains what a model has left unexplained.

A distance sums over columns, so it sees a - b only as far as both a and b lie close. A candidate's
rows are cut into bins of equal size by its rank. If it says nothing, the bins' mean residuals have
a chi-squared statistic. A bin whose residuals are larger than the others' is judged by its own.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from widemargin.engine.rows import Floats

Pairs = NDArray[np.intp]
"""For each derived column: whether it is a ratio, and the positions of its two operands."""

_LARGEST = np.finfo(float).max

# All empirical.
_N_BINS = 16
_MOST_DERIVED = 8
_FEWEST_VALUES = 8
"""A column with no more distinct values than these is as good as a category."""
_MOST_OPERANDS = 80
_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2**23, 200, 10_000
_FALSE_DISCOVERY = 0.02
"""The chance that any candidate passes by luck."""


def with_derived(X: Floats, pairs: Pairs) -> Floats:
    """The derived columns follow the others."""
    if not len(pairs):
        return X
    is_ratio, first, second = pairs.T
    return np.concatenate(
        [X, _derived(X.take(first, axis=1), X.take(second, axis=1), is_ratio > 0)], axis=1
    )


def operands_of(X: Floats, importances: Floats) -> tuple[NDArray[np.intp], int]:
    """The columns to pair, and the rows that a search of their pairs can afford, if any."""
    counts = np.count_nonzero(np.diff(np.sort(X[:_MOST_ROWS], axis=0), axis=0), axis=0)
    able = np.flatnonzero(counts >= _FEWEST_VALUES)
    operands = np.sort(able[np.argsort(-importances[able], kind="stable")[:_MOST_OPERANDS]])
    if len(operands) < 2 or len(X) < _FEWEST_ROWS:
        return operands, 0
    return operands, min(_MOST_CELLS // len(operands) ** 2, _MOST_ROWS)


def telling_pairs(X: Floats, operands: NDArray[np.intp], residuals: Floats) -> Pairs:
    """The best first. The rows must be in random order, since that breaks ties of rank."""
    centred = residuals - residuals.mean(axis=0)
    main = np.linalg.svd(centred, full_matrices=False)[0][:, 0] * np.sqrt(len(X))
    starts = np.linspace(0, len(X), _N_BINS + 1).astype(int)

    def statistics_of(candidates: Floats) -> Floats:
        ranked = main[candidates.argsort(axis=1)]
        sums, squares = np.add.reduceat([ranked, ranked**2], starts[:-1], axis=2)
        return np.asarray(np.sum(sums**2 / np.maximum(squares, np.diff(starts)), axis=1))

    columns, pairs, statistics = np.ascontiguousarray(X[:, operands].T), [], []
    # A pair must say more than either of its columns, or any partner would do for a telling one.
    alone = np.maximum(statistics_of(columns) - (_N_BINS - 1), 0)
    for at, first in enumerate(operands[:-1]):
        for is_ratio in (False, True):
            own = statistics_of(_derived(columns[at], columns[at + 1 :], is_ratio))
            statistics += list(own - np.maximum(alone[at], alone[at + 1 :]))
            pairs += [(is_ratio, first, second) for second in operands[at + 1 :]]
    best = np.argsort(statistics)[::-1][:_MOST_DERIVED]
    least = chdtri(_N_BINS - 1, _FALSE_DISCOVERY / len(pairs))
    return np.array(pairs, np.intp)[best[np.take(statistics, best) > least]]


@np.errstate(over="ignore")
def _derived(a: Floats, b: Floats, is_ratio: bool | NDArray[np.bool]) -> Floats:
    """Finite. A ratio is 0 where b is."""
    values = np.where(is_ratio, a / np.where(b, b, np.inf), a - b)
    return np.asarray(np.minimum(np.maximum(values, -_LARGEST), _LARGEST))
