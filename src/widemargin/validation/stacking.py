"""Blends and calibrates models in one step, from their out-of-fold responses.

For classes, P(c | x) = softmax_c(z_c), with z_c = sum_m w_m s_mc(x) + b_c, where s_mc is member m's
score for class c. The weights w >= 0 and intercepts b minimise the log loss. With one member and
two classes this is Platt scaling. Where a link of two parameters fits clearly better, z passes it.
For values, y = sum_m w_m s_m(x) + b by non-negative least squares, which is Breiman's stacked
regression (Machine Learning 24, 1996), or by least absolute errors.

A prior draws the weights towards each other, so that few rows give a plain average.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from widemargin.engine.rows import Floats, Indices
from widemargin.validation.formulas import Values, linked, log_loss, log_softplus, softmax
from widemargin.validation.newton import Taylor, minimum, quadratic_minimum
from widemargin.validation.scores import Scores
from widemargin.validation.task import Rule, Task

_SIGNIFICANT_DEVIANCE = 6.63
"""Chi-squared with one degree of freedom passes this once in a hundred times."""
_ROUNDING = 1e-13

# All empirical.
_LEAST_SHARE = 0.05
"""A member with less of the weight is not worth its refit and its predictions."""
_LEAST_WEIGHT = 1e-3
"""Keeps the rows in the order of a lone member's scores, even where those are worthless."""
_SHARE_PRIOR = 0.3
"""The standard deviation of a member's share of the weight."""
_REWEIGHTINGS = 15
_INTERCEPT_PENALTY = 0.1
_SHIFT, _LOG_POWER, _FREE = (2, -20, 5), (0, -2, 3), (0, -np.inf, np.inf)
"""The start and the bounds of the link's two parameters, and of an intercept."""
_FIRST_SCALE, _MOST_SCALE = 4.5, 55
"""Of the scores that enter the link, in their standard deviations."""
_MOST_INTERCEPTS, _MOST_SCORES = 32, 200_000
"""More classes get no intercepts and no link. So many scores of each member settle the weights."""


@dataclass(frozen=True, eq=False)
class Stack:
    members: Indices
    """The positions of those that have weight."""
    weights: Floats
    intercepts: Floats
    """One for each class, or one."""
    power: float | None = None
    biases: Floats | None = None
    """Those of `linked`."""
    shares: Floats | None = None
    """The weights, freed of the scale of each member's scores. They sum to 1."""
    rule: Rule | None = None
    """For its probabilities. None in regression."""

    def combine(self, scores: Floats) -> Floats:
        """From [member][row][class] to [row][class]."""
        sums = np.tensordot(self.weights, scores[self.members], 1) + self.intercepts
        return linked(sums, self.power, self.biases)

    def probabilities(self, members: Sequence[Scores]) -> Floats:
        return softmax(self.combine(_scores(members)))


def fit_stack(members: Sequence[Scores], task: Task, *, may_link: bool = False) -> Stack:
    """Two classes get a link only if they `may_link`."""
    first = members[0]
    return _fit(_scores(members), first.truth, first.weights, task, may_link)


def cross_fit_stack(members: Sequence[Scores], task: Task, *, may_link: bool = False) -> Scores:
    """The stack's own responses. Each row's come from a stack and rule that never saw that row."""
    first, scores = members[0], _scores(members)
    combined = np.empty(scores.shape[1:])
    predicted, margins = np.empty(len(combined), np.intp), np.empty(len(combined))
    for split in first.by_split():
        is_alone = np.isin(first.rows, first.rows[split]).all()
        for held in (split[::2], split[1::2]) if is_alone else (split,):
            rest = np.flatnonzero(~np.isin(first.rows, first.rows[held]))
            weights = None if first.weights is None else first.weights[rest]
            stack = _fit(scores[:, rest], first.truth[rest], weights, task, may_link)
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
    scores, shares = _scores([member]), _shares(len(member.truth), member.weights)
    problem = scores / (size := scores.std(axis=1).mean() or 1), member.truth, shares
    plain, shifted = _least_log_loss(*problem, may_shift=False), _least_log_loss(*problem)
    if _fits_better(shifted, plain, *problem, len(member.first_entries())):
        return None
    return replace(plain, weights=plain.weights / size)


def _fits_better(
    rich: Stack, plain: Stack, scores: Floats, truth: Values, shares: Floats, n_rows: int
) -> bool:
    """By more than its further parameters would gain by chance."""
    losses = [log_loss(truth, softmax(each.combine(scores)), shares) for each in (plain, rich)]
    return 2 * n_rows * (losses[0] - losses[1]) > _SIGNIFICANT_DEVIANCE


def _shares(n_rows: int, weights: Floats | None) -> Floats:
    shares = np.ones(n_rows) if weights is None or not weights.any() else weights
    return np.asarray(shares / shares.sum())


def _scores(members: Sequence[Scores]) -> Floats:
    return np.stack([np.asarray(member.outputs) for member in members])


def _fit(
    scores: Floats, truth: Values, weights: Floats | None, task: Task, may_link: bool
) -> Stack:
    shares = _shares(len(truth), weights)
    rows = np.flatnonzero(shares)[:: 1 + scores[0].size // _MOST_SCORES]
    sizes = scores.std(axis=1).mean(axis=1)
    sizes[sizes <= _ROUNDING * np.abs(scores.mean(axis=1)).max(axis=1)] = 1  # Constant scores.
    members, n_classes = np.arange(len(scores)), scores.shape[2]
    while True:
        known = scores[members][:, rows] / sizes[members, None, None]
        problem = known, truth[rows], shares[rows] / shares[rows].sum()
        if task.is_regression:
            stack = _least_errors(*problem, is_absolute=task.loss == "absolute")
        else:
            stack = _least_log_loss(*problem)
        if 2 - may_link < n_classes <= _MOST_INTERCEPTS and not task.is_regression:
            rival = _linked(*problem, stack.weights)
            stack = rival if _fits_better(rival, stack, *problem, len(rows)) else stack
        own = stack.weights / stack.weights.sum()
        if (is_kept := own >= min(_LEAST_SHARE, own.max())).all():
            break
        members = members[is_kept]
    stack = replace(stack, members=members, weights=stack.weights / sizes[members], shares=own)
    if task.is_regression:
        return stack
    return replace(stack, rule=task.rule(softmax(stack.combine(scores)), truth, weights))


def _least_errors(scores: Floats, truth: Values, shares: Floats, *, is_absolute: bool) -> Stack:
    """Squares that are each weighed by 1 / |error| add up to the absolute errors."""
    columns, factors = scores[:, :, 0].T, shares
    differences, prior = np.eye(len(scores)) - 1 / len(scores), 0.0
    bounds = np.zeros(len(scores)), np.full(len(scores), np.inf)
    least = _LEAST_WEIGHT * (truth.std() or 1)
    for _ in range(_REWEIGHTINGS if is_absolute else 2):
        centres, centre = factors @ columns, factors @ truth
        weighted = (design := columns - centres).T * factors
        hessian = weighted @ design + prior**2 * differences
        weights = quadratic_minimum(weighted @ (centre - truth), hessian, *bounds)
        errors = np.abs(truth - centre - design @ weights)
        if is_absolute:
            factors = _shares(len(truth), shares / errors.clip(min=errors.mean() / 100 or 1))
        # The prior is on the shares, so it would grow without bound as worthless weights shrink.
        prior = np.sqrt(factors @ errors**2 / len(truth)) / _SHARE_PRIOR / max(weights.sum(), least)
    weights = weights if weights.any() else weights + least
    return Stack(np.arange(len(scores)), weights, np.array([centre - centres @ weights]))


def _least_log_loss(
    scores: Floats, truth: Values, shares: Floats, *, may_shift: bool = True
) -> Stack:
    n_members, _, n_classes = scores.shape
    n_intercepts = n_classes * (may_shift and n_classes <= _MOST_INTERCEPTS)
    centres = scores.mean(axis=1) * bool(n_intercepts)
    slopes = (scores - centres[:, None]).mT.copy()
    cross_entropy = _cross_entropy(truth, shares, n_classes)

    def loss(point: Floats) -> Taylor:
        weights, intercepts = point[:n_members], point[n_members:]
        return cross_entropy(np.tensordot(weights, slopes, 1), slopes, weights, intercepts)[0]

    start = [(1 / n_members, _LEAST_WEIGHT, np.inf)] * n_members + [_FREE] * n_intercepts
    weights, intercepts = np.split(minimum(loss, *np.transpose(start)), [n_members])
    intercepts = (intercepts if n_intercepts else 0) - weights @ centres
    return Stack(np.arange(n_members), weights, intercepts)


def _linked(scores: Floats, truth: Values, shares: Floats, weights: Floats) -> Stack:
    """The weights anew, from these, with the link that suits their sum.

    Least squares gives scores that are more like probabilities than like their logarithms, above
    all for a rare class. The link is a logarithm above the shift, and a straight line below it.
    """
    (n_members, _, n_classes), centres = scores.shape, np.median(scores, axis=(1, 2))
    design = np.concatenate([scores.mT - centres[:, None, None], np.ones_like(scores[:1].mT)])
    cross_entropy, count = _cross_entropy(truth, shares, n_classes), len(design)

    def loss(point: Floats) -> Taylor:
        softened = log_softplus(z := np.tensordot(point[:count], design, 1))
        softplus, power = np.exp(softened), np.exp(point[count])
        rise = np.exp(z - softened - softplus)  # The slope of `softened` in z.
        slopes = power * np.concatenate([rise * design, [softened]])
        found, errors = cross_entropy(slopes[-1], slopes, point[:n_members], point[count + 1 :])
        # To the Hessian comes each logit's own curvature, times its error.
        bends = errors * slopes[n_members] * (1 - rise * softplus - rise)
        found[2][:count, :count] += np.tensordot(bends * design, design, ((1, 2), (1, 2)))
        found[2][count, : count + 1] += np.tensordot(slopes, errors)
        found[2][:count, count] = found[2][count, :count]
        return found

    start = [(own, _LEAST_WEIGHT, _MOST_SCALE) for own in _FIRST_SCALE * weights / weights.sum()]
    point = minimum(loss, *np.transpose([*start, _SHIFT, _LOG_POWER, *[_FREE] * n_classes]))
    weights, (shift, log_power), biases = np.split(point, [n_members, count + 1])
    intercepts = np.full(n_classes, shift - weights @ centres)
    return Stack(np.arange(n_members), weights, intercepts, float(np.exp(log_power)), biases)


def _cross_entropy(
    truth: Values, shares: Floats, n_classes: int
) -> Callable[[Floats, Floats, Floats, Floats], tuple[Taylor, Floats]]:
    """Takes logits as [class][row], their slopes in some parameters, the weights that are the
    first of those, and any intercepts.

    Gives the loss with its priors, as if the slopes were constant, and its own slope in each logit.
    """
    n_rows, penalty = len(truth), 2 * _INTERCEPT_PENALTY / len(truth)
    # As Platt's, the targets stop short of 0 and 1, so that separable classes have an optimum.
    targets = (np.equal.outer(np.arange(n_classes), truth) * n_rows + 1 / n_classes) / (n_rows + 1)
    targets, stiffness = targets * shares, _SHARE_PRIOR**-2 / n_rows

    def loss(
        logits: Floats, slopes: Floats, weights: Floats, intercepts: Floats
    ) -> tuple[Taylor, Floats]:
        shifted, flat = slice(len(intercepts)), slopes.reshape(count := len(slopes), -1)
        logits = logits + intercepts[:, None] if len(intercepts) else logits
        logits = logits - logits.max(axis=0)
        totals = (powers := np.exp(logits)).sum(axis=0)
        value = np.log(totals) @ shares - np.vdot(targets, logits)
        masses = (probabilities := powers / totals) * shares
        # The Hessian is the mean of the slopes' covariance among the classes.
        means = np.vstack([np.einsum("kcr,cr->kr", slopes, probabilities), probabilities[shifted]])
        weighted, errors = slopes * masses, masses - targets
        hessian = np.diag(np.append(np.zeros(count), masses[shifted].sum(axis=1) + penalty))
        hessian[:count, :count] = weighted.reshape(count, -1) @ flat.T
        hessian[:count, count:] = weighted[:, shifted].sum(axis=2)
        hessian[count:, :count] = hessian[:count, count:].T
        hessian -= means * shares @ means.T
        gradient = np.append(flat @ errors.ravel(), errors[shifted].sum(1) + penalty * intercepts)
        own, size = weights / weights.sum(), len(weights)
        departures, in_weights = own - 1 / size, (np.eye(size) - own) / weights.sum()
        gradient[:size] += stiffness * in_weights @ departures
        hessian[:size, :size] += stiffness * in_weights @ in_weights.T
        value += (penalty * intercepts @ intercepts + stiffness * departures @ departures) / 2
        return (value, gradient, hessian), errors

    return loss
