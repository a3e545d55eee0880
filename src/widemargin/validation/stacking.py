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
from widemargin.validation.formulas import Values, log_loss, softmax
from widemargin.validation.rule import Rule
from widemargin.validation.scores import Scores
from widemargin.validation.task import Task

Floats = NDArray[np.float64]

_SIGNIFICANT_DEVIANCE = 6.63
"""Chi-squared with one degree of freedom passes this once in a hundred times."""

# All empirical.
_LEAST_SHARE = 0.05
"""A member with less of the weight is not worth its refit and its predictions."""
_LEAST_WEIGHT = 1e-3
"""Keeps the rows in the order of a lone member's scores, even where those are worthless."""
_INTERCEPT_PENALTY = 0.1
_MOST_INTERCEPTS, _MOST_SCORES = 32, 200_000
"""More classes get no intercepts, and so many scores of each member then settle the weights."""


@dataclass(frozen=True, eq=False)
class Stack:
    members: Indices
    """The positions of those that have weight."""
    weights: Floats
    shares: Floats
    """The weights, freed of the scale of each member's scores. They sum to 1."""
    intercepts: Floats
    """One for each class, or one."""
    rule: Rule | None = None
    """For its probabilities. None in regression."""

    def combine(self, scores: Floats) -> Floats:
        """From [member][row][class] to [row][class]."""
        return np.tensordot(self.weights, scores[self.members], 1) + self.intercepts

    def probabilities(self, members: Sequence[Scores]) -> Floats:
        return softmax(self.combine(_scores(members)))


def fit_stack(members: Sequence[Scores], task: Task) -> Stack:
    first = members[0]
    return _fit(_scores(members), first.truth, first.weights, task)


def cross_fit_stack(members: Sequence[Scores], task: Task) -> Scores:
    """The stack's own responses. Each row's come from a stack and rule that never saw that row.

    The variance is that of the first member that has one.
    """
    first, scores = members[0], _scores(members)
    combined = np.empty(scores.shape[1:])
    predicted, margins = np.empty(len(combined), np.intp), np.empty(len(combined))
    for split in first.by_split():
        is_alone = np.isin(first.rows, first.rows[split]).all()
        for held in (split[::2], split[1::2]) if is_alone else (split,):
            rest = np.flatnonzero(~np.isin(first.rows, first.rows[held]))
            stack = _fit(scores[:, rest], first.truth[rest], first.weights_of(rest), task)
            combined[held] = stack.combine(scores[:, held])
            if rule := stack.rule:
                shares = softmax(combined[held])
                predicted[held], margins[held] = rule.decide(shares), rule.margins(shares)
    variance = next((each.variance for each in members if each.variance is not None), None)
    if task.is_regression:
        return replace(first, outputs=combined, variance=variance)
    return replace(
        first,
        labels=predicted,
        variance=variance,
        margins=margins,
        pairwise=first.pairwise if len(members) == 1 else None,
        outputs=combined,
        probabilities=softmax(combined),
    )


def stack_without_intercepts(member: Scores) -> Stack | None:
    """It leaves the member's labels as they are. None where intercepts fit significantly better."""
    scores, truth = _scores([member]), member.truth
    shares, size = _shares(len(truth), member.weights), scores.std(axis=1).mean() or 1
    stacks, losses = [], []
    for may_shift in (False, True):
        found, intercepts = _least_log_loss(scores / size, truth, shares, may_shift=may_shift)
        stacks.append(stack := Stack(np.arange(1), found / size, np.ones(1), intercepts))
        losses.append(log_loss(truth, softmax(stack.combine(scores)), shares))
    deviance = 2 * len(member.first_entries()) * (losses[0] - losses[1])
    return stacks[0] if deviance < _SIGNIFICANT_DEVIANCE else None


def _shares(n_rows: int, weights: Floats | None) -> Floats:
    shares = np.ones(n_rows) if weights is None or not weights.any() else weights
    return np.asarray(shares / shares.sum())


def _scores(members: Sequence[Scores]) -> Floats:
    return np.stack([np.asarray(member.outputs) for member in members])


def _fit(scores: Floats, truth: Values, weights: Floats | None, task: Task) -> Stack:
    shares = _shares(len(truth), weights)
    solve = _least_squares if task.is_regression else _least_log_loss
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
    if task.is_regression:
        return stack
    return replace(stack, rule=task.rule(softmax(stack.combine(scores)), truth, weights))


def _least_squares(scores: Floats, truth: Values, shares: Floats) -> tuple[Floats, Floats]:
    columns, roots = scores[:, :, 0].T, np.sqrt(shares)
    centres, centre = shares @ columns, shares @ truth
    weights = nnls((columns - centres) * roots[:, None], (truth - centre) * roots)[0]
    return weights, np.array([centre - centres @ weights])


def _least_log_loss(
    scores: Floats, truth: Values, shares: Floats, *, may_shift: bool = True
) -> tuple[Floats, Floats]:
    has_intercepts = may_shift and scores.shape[2] <= _MOST_INTERCEPTS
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
