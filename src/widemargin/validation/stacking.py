"""Blends and calibrates models in one step, from their out-of-fold responses.

For classes, P(c | x) = softmax_c(z_c), with z_c = sum_m w_m s_mc(x) + b_c, where s_mc is member m's
score for class c. The weights w >= 0 and intercepts b minimise the log loss. With one member and
two classes this is Platt scaling. Among more classes, z first passes a link of two parameters.
For values, y = sum_m w_m s_m(x) + b by non-negative least squares, which is Breiman's stacked
regression (Machine Learning 24, 1996), or by least absolute errors.

A prior draws the weights towards each other, so that few rows give a plain average.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize, nnls

from widemargin.engine.rows import Floats
from widemargin.validation.folds import Indices
from widemargin.validation.formulas import Values, log_loss, log_softplus, softmax
from widemargin.validation.rule import Rule
from widemargin.validation.scores import Scores
from widemargin.validation.task import Task

_SIGNIFICANT_DEVIANCE = 6.63
"""Chi-squared with one degree of freedom passes this once in a hundred times."""

# All empirical.
_LEAST_SHARE = 0.05
"""A member with less of the weight is not worth its refit and its predictions."""
_LEAST_WEIGHT = 1e-3
"""Keeps the rows in the order of a lone member's scores, even where those are worthless."""
_SHARE_PRIOR = 0.3
"""The standard deviation of a member's share of the weight."""
_REWEIGHTINGS = 15
_INTERCEPT_PENALTY = 0.1
_MOST_INTERCEPTS, _MOST_SCORES = 32, 200_000
"""More classes get no intercepts and no link. So many scores of each member settle the weights."""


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
    power: float | None = None
    biases: Floats | None = None
    """The link takes each class's sum z to power * log(softplus(z)) + its bias."""

    def combine(self, scores: Floats) -> Floats:
        """From [member][row][class] to [row][class]."""
        sums: Floats = np.tensordot(self.weights, scores[self.members], 1) + self.intercepts
        if self.power is None or self.biases is None:
            return sums
        return self.power * log_softplus(sums) + self.biases

    def probabilities(self, members: Sequence[Scores]) -> Floats:
        return softmax(self.combine(_scores(members)))


def fit_stack(members: Sequence[Scores], task: Task) -> Stack:
    first = members[0]
    return _fit(_scores(members), first.truth, first.weights, task)


def cross_fit_stack(members: Sequence[Scores], task: Task) -> Scores:
    """The stack's own responses. Each row's come from a stack and rule that never saw that row."""
    first, scores = members[0], _scores(members)
    combined = np.empty(scores.shape[1:])
    predicted, margins = np.empty(len(combined), np.intp), np.empty(len(combined))
    for split in first.by_split():
        is_alone = np.isin(first.rows, first.rows[split]).all()
        for held in (split[::2], split[1::2]) if is_alone else (split,):
            rest = np.flatnonzero(~np.isin(first.rows, first.rows[held]))
            weights = None if first.weights is None else first.weights[rest]
            stack = _fit(scores[:, rest], first.truth[rest], weights, task)
            combined[held] = stack.combine(scores[:, held])
            if rule := stack.rule:
                shares = softmax(combined[held])
                predicted[held], margins[held] = rule.decide(shares), rule.margins(shares)
    if task.is_regression:
        return replace(first, outputs=combined)
    return replace(
        first,
        labels=predicted,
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
    rows = np.flatnonzero(shares)[:: 1 + scores[0].size // _MOST_SCORES]
    sizes = scores.std(axis=1).mean(axis=1)
    sizes[sizes == 0] = 1
    members, link = np.arange(len(scores)), dict[str, Any]()
    while True:
        known = scores[members][:, rows] / sizes[members, None, None]
        problem = known, truth[rows], shares[rows] / shares[rows].sum()
        if task.is_regression:
            found, intercepts = _least_errors(*problem, is_absolute=task.loss == "absolute")
        else:
            found, intercepts = _least_log_loss(*problem)
        is_kept = found >= _LEAST_SHARE * found.sum()
        is_kept[found.argmax()] = True
        if is_kept.all():
            break
        members = members[is_kept]
    if 2 < scores.shape[2] <= _MOST_INTERCEPTS:
        found, intercepts, link = _linked(*problem, found)
    stack = Stack(members, found / sizes[members], found / (found.sum() or 1), intercepts, **link)
    if task.is_regression:
        return stack
    return replace(stack, rule=task.rule(softmax(stack.combine(scores)), truth, weights))


def _least_errors(
    scores: Floats, truth: Values, shares: Floats, *, is_absolute: bool
) -> tuple[Floats, Floats]:
    """Squares that are each weighed by 1 / |error| add up to the absolute errors."""
    columns, factors = scores[:, :, 0].T, shares
    differences, prior = np.eye(len(scores)) - 1 / len(scores), 0.0
    for _ in range(_REWEIGHTINGS if is_absolute else 2):
        centres, centre, roots = factors @ columns, factors @ truth, np.sqrt(factors)
        sides = np.r_[(truth - centre) * roots, np.zeros(len(scores))]
        design = np.vstack([(columns - centres) * roots[:, None], prior * differences])
        weights = nnls(design, sides)[0]
        errors = np.abs(truth - centre - (columns - centres) @ weights)
        if is_absolute:
            factors = _shares(len(truth), shares / errors.clip(min=errors.mean() / 100 or 1))
        prior = np.sqrt(factors @ errors**2 / len(truth)) / (_SHARE_PRIOR * weights.sum() or 1)
    weights = weights if weights.any() else weights + _LEAST_WEIGHT * (truth.std() or 1)
    return weights, np.array([centre - centres @ weights])


def _least_log_loss(
    scores: Floats, truth: Values, shares: Floats, *, may_shift: bool = True
) -> tuple[Floats, Floats]:
    has_intercepts = may_shift and scores.shape[2] <= _MOST_INTERCEPTS
    n_members, n_rows, n_classes = scores.shape
    # Centred for a well-conditioned problem, and by class because NumPy reduces that way faster.
    centres = scores.mean(axis=1) * has_intercepts
    flat = (scores - centres[:, None]).mT.reshape(n_members, -1)
    cross_entropy = _cross_entropy(truth, shares, n_classes)

    def loss(point: Floats) -> tuple[float, Floats]:
        weights, intercepts = point[:n_members], point[n_members:]
        logits = (weights @ flat).reshape(n_classes, -1)
        value, in_logits, in_intercepts = cross_entropy(logits, intercepts)
        departures = weights / weights.sum() - 1 / n_members
        pulls = departures / (_SHARE_PRIOR**2 * n_rows)
        in_weights = flat @ in_logits.ravel() + (pulls - pulls @ departures) / weights.sum()
        return value + pulls @ departures / 2, np.r_[in_weights, in_intercepts]

    shifts = [(None, None) if has_intercepts else (0, 0)] * n_classes
    start = np.r_[np.full(n_members, 1 / n_members), np.zeros(n_classes)]
    point = _minimum(loss, start, [(_LEAST_WEIGHT, None)] * n_members + shifts)
    return point[:n_members], point[n_members:] - point[:n_members] @ centres


def _linked(
    scores: Floats, truth: Values, shares: Floats, weights: Floats
) -> tuple[Floats, Floats, dict[str, Any]]:
    """Scale and shift the weighted sum for the link that suits it.

    Least squares gives scores that are more like probabilities than like their logarithms. The link
    is a logarithm above the shift, and a straight line below it.
    """
    sums, n_classes = np.tensordot(weights, scores, 1).T.copy(), scores.shape[2]
    centre, size = np.median(sums), sums.std() or 1
    sums, cross_entropy = (sums - centre) / size, _cross_entropy(truth, shares, n_classes)

    def loss(point: Floats) -> tuple[float, Floats]:
        (scale, power), shift = np.exp(point[:2]), point[2]
        softened = log_softplus(z := scale * sums + shift)
        value, in_logits, in_biases = cross_entropy(power * softened, point[3:])
        in_z = in_logits * power * np.exp(-np.logaddexp(0, -z) - softened)
        own = scale * np.vdot(in_z, sums), power * np.vdot(in_logits, softened), in_z.sum()
        return value, np.r_[own, in_biases]

    bounds = [(-8, 4), (-2, 3), (-20, 5)] + [(None, None)] * n_classes
    point = _minimum(loss, np.r_[0.5, 0, 0, np.zeros(n_classes)], bounds)
    scale, power = np.exp(point[:2]).tolist()
    intercepts = np.full(n_classes, point[2] - scale * centre / size)
    return weights * scale / size, intercepts, {"power": power, "biases": point[3:]}


def _cross_entropy(
    truth: Values, shares: Floats, n_classes: int
) -> Callable[[Floats, Floats], tuple[float, Floats, Floats]]:
    """Takes logits as [class][row] and intercepts, and gives the loss with its slopes in both."""
    n_rows, penalty = len(truth), _INTERCEPT_PENALTY / len(truth)
    # As Platt's, the targets stop short of 0 and 1, so that separable classes have an optimum.
    targets = (np.equal.outer(np.arange(n_classes), truth) * n_rows + 1 / n_classes) / (n_rows + 1)

    def loss(logits: Floats, intercepts: Floats) -> tuple[float, Floats, Floats]:
        probabilities = softmax((logits + intercepts[:, None]).T).T
        value = -np.sum(targets * np.log(probabilities + 1e-300), axis=0) @ shares
        slopes = (probabilities - targets) * shares
        pulls = penalty * intercepts
        return value + pulls @ intercepts, slopes, slopes.sum(axis=1) + 2 * pulls

    return loss


def _minimum(loss: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: Any) -> Floats:
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
