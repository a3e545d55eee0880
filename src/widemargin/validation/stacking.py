"""Blends and calibrates models in one step, from their out-of-fold responses.

For classes, P(c | x) = softmax_c(sum_m w_m s_mc(x) + b_c), where s_mc is member m's score for class
c. The weights w >= 0 and intercepts b minimise the log loss. With one member and two classes this
is Platt scaling. For values, y = sum_m w_m s_m(x) + b by non-negative least squares, which is
Breiman's stacked regression (Machine Learning 24, 1996).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls

from widemargin.validation.folds import Indices
from widemargin.validation.metrics import Metric
from widemargin.validation.out_of_fold import OutOfFold
from widemargin.validation.scores import Values, softmax

Floats = NDArray[np.float64]

# All empirical.
_LEAST_SHARE = 0.05
"""A member with less of the weight is not worth its refit and its predictions."""
_LEAST_WEIGHT = 1e-3
"""Keeps the rows in the order of a lone member's scores, even where those are worthless."""
_INTERCEPT_PENALTY = 0.1
_MOST_INTERCEPTS, _MOST_SCORES = 32, 200_000
"""More classes get no intercepts, and so many scores of each member then settle the weights."""
_PRIOR_POWERS = np.linspace(0, 1.2, 13)


@dataclass(frozen=True, eq=False)
class Stack:
    members: Indices
    """The positions of those that have weight."""
    weights: Floats
    shares: Floats
    """The weights, freed of the scale of each member's scores. They sum to 1."""
    intercepts: Floats
    """One for each class, or one."""
    offsets: Floats | None = None
    """Added to each class's score before the largest is chosen, for a metric that favours some."""

    def combine(self, scores: Floats) -> Floats:
        """From [member][row][class] to [row][class]."""
        return np.tensordot(self.weights, scores[self.members], 1) + self.intercepts


def fit_stack(members: Sequence[OutOfFold], metric: Metric) -> Stack:
    first = members[0]
    return _fit(_scores(members), first.truth, first.weights, metric)


def cross_fit_stack(members: Sequence[OutOfFold], metric: Metric) -> OutOfFold:
    """The stack's own responses. Each row's come from a stack that was fitted without that row."""
    first, scores = members[0], _scores(members)
    combined, decided = np.empty((2, *scores.shape[1:]))
    for split in first.by_split():
        is_alone = np.isin(first.rows, first.rows[split]).all()
        for held in (split[::2], split[1::2]) if is_alone else (split,):
            rest = np.flatnonzero(~np.isin(first.rows, first.rows[held]))
            stack = _fit(scores[:, rest], first.truth[rest], first.weights_of(rest), metric)
            combined[held] = stack.combine(scores[:, held])
            decided[held] = combined[held] + (0 if stack.offsets is None else stack.offsets)
    if first.class_scores is None:
        return replace(first, predicted=combined[:, 0])
    margins = np.diff(np.sort(decided, axis=1)[:, -2:])[:, 0]
    predicted = decided.argmax(axis=1)
    return replace(
        first, predicted=predicted, margins=margins, pairwise=None, class_scores=combined
    )


def _scores(members: Sequence[OutOfFold]) -> Floats:
    return np.stack(
        [m.predicted[:, None] if m.class_scores is None else m.class_scores for m in members]
    )


def _fit(scores: Floats, truth: Values, weights: Floats | None, metric: Metric) -> Stack:
    shares = np.ones(len(truth)) if weights is None or not weights.any() else weights
    shares = shares / shares.sum()
    solve = _least_squares if metric.task == "regression" else _least_log_loss
    sizes = scores.std(axis=1).mean(axis=1)
    sizes[sizes == 0] = 1
    members = np.arange(len(scores))
    while True:
        found, intercepts = solve(scores[members] / sizes[members, None, None], truth, shares)
        is_kept = found >= _LEAST_SHARE * found.sum()
        is_kept[found.argmax()] = True
        if is_kept.all():
            break
        members = members[is_kept]
    stack = Stack(members, found / sizes[members], found / (found.sum() or 1), intercepts)
    if not metric.needs_thresholds:
        return stack
    # Dividing the probabilities by the class sizes is best for balanced accuracy, and by a power of
    # them comes near for metrics such as F1.
    combined = stack.combine(scores)
    rarity = -np.log(np.bincount(truth, shares, scores.shape[2]) + 1 / len(truth))
    options = [power * (rarity - rarity.min()) for power in _PRIOR_POWERS]
    merits = [metric.score(truth, (combined + each).argmax(axis=1), weights) for each in options]
    return replace(stack, offsets=options[int(np.argmax(merits))])


def _least_squares(scores: Floats, truth: Values, shares: Floats) -> tuple[Floats, Floats]:
    columns, roots = scores[:, :, 0].T, np.sqrt(shares)
    centres, centre = shares @ columns, shares @ truth
    weights = nnls((columns - centres) * roots[:, None], (truth - centre) * roots)[0]
    return weights, np.array([centre - centres @ weights])


def _least_log_loss(scores: Floats, truth: Values, shares: Floats) -> tuple[Floats, Floats]:
    has_intercepts = scores.shape[2] <= _MOST_INTERCEPTS
    if not has_intercepts:
        rows = np.flatnonzero(shares)[:: 1 + scores[0].size // _MOST_SCORES]
        scores, truth, shares = scores[:, rows], truth[rows], shares[rows] / shares[rows].sum()
    n_members, n_rows, n_classes = scores.shape
    # Centred for a well-conditioned problem, and by class because NumPy reduces that way faster.
    centres = scores.mean(axis=1) * has_intercepts
    flat = (scores - centres[:, None]).mT.reshape(n_members, -1)
    # As Platt's, the targets stop short of 0 and 1, so that separable classes have an optimum.
    targets = (np.equal.outer(np.arange(n_classes), truth) * n_rows + 1 / n_classes) / (n_rows + 1)
    penalty = _INTERCEPT_PENALTY / n_rows

    def loss(point: Floats) -> tuple[float, Floats]:
        intercepts = point[n_members:]
        logits = (point[:n_members] @ flat).reshape(n_classes, n_rows) + intercepts[:, None]
        probabilities = softmax(logits.T).T
        value = -np.sum(targets * np.log(probabilities + 1e-300), axis=0) @ shares
        residuals = (probabilities - targets) * shares
        slopes = np.r_[flat @ residuals.ravel(), residuals.sum(axis=1) + 2 * penalty * intercepts]
        return value + penalty * intercepts @ intercepts, slopes

    bounds = [(_LEAST_WEIGHT, None)] * n_members + [
        (None, None) if has_intercepts else (0, 0)
    ] * n_classes
    start = np.r_[np.full(n_members, 1 / n_members), np.zeros(n_classes)]
    point = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return point[:n_members], point[n_members:] - point[:n_members] @ centres
