"""An interior-point method for a loss that is not squared (Ferris and Munson, SIOPT 13, 2002).

Each term c max(t - s w.x, 0) has a loss and a surplus, both at least 0, that differ by t - s w.x.
Its dual lies between 0 and c. At the optimum, w is the sum of dual s x, and both dual * surplus and
(c - dual) * loss are 0. Mehrotra's predictor and corrector bring those products down together, in
some tens of steps however the columns are scaled.
"""

from collections.abc import Iterator

import numpy as np

from widemargin.engine.rows import Floats
from widemargin.linear.hessian import damping, inverse_hessian
from widemargin.linear.problem import Problems

_TO_THE_BOUNDARY = 0.99
_ROUNDING = 1e-14
_WAITING, _FADING = 0.01, 0.8  # Empirical.


def interior_point(
    problems: Problems, number: int, cost: float, weights: Floats
) -> Iterator[tuple[Floats, float]]:
    """As `newton`. It starts from the middle, whatever the weights. No row may have a cost of 0."""
    signs, targets, costs = problems.terms(number, cost)
    weights, margin = np.zeros_like(weights), np.abs(targets).mean() or 1.0
    # The duals and their distances from c; the surpluses and the losses.
    duals = np.stack([costs, costs]) / 2
    slacks = np.stack([-targets, targets]).clip(min=0) + margin

    def direction(wanted: Floats) -> tuple[Floats, Floats, Floats]:
        """Newton's step towards these changes in duals * slacks."""
        pull = wanted[0] / duals[0] - wanted[1] / duals[1] + shortfall + slacks[0] - slacks[1]
        step = solve(problems.combination(signs * (duals[0] + curvatures * pull)) - weights)
        change = curvatures * (pull - signs * problems.values(step))
        changes = np.stack([change, -change])
        return step, changes, (wanted - slacks * changes) / duals

    def reach(dual_changes: Floats, slack_changes: Floats) -> float:
        """The longest step, up to 1, that keeps all positive."""
        fall = max((-dual_changes / duals).max(), (-slack_changes / slacks).max())
        return float(1 / max(fall / _TO_THE_BOUNDARY, 1))

    best, lowest, bound, floor = weights, np.inf, 0.0, damping(problems.X)
    while True:
        shortfall, products = targets - signs * problems.values(weights), duals * slacks
        objective = weights @ weights / 2 + np.vdot(costs, shortfall.clip(min=0))
        implied = problems.combination(signs * duals[0])
        bound = max(bound, np.vdot(duals[0], targets) - implied @ implied / 2)
        if objective < lowest:
            best, lowest = weights, objective
        yield best, float(max(lowest - bound, 0) / (lowest or 1))
        if not products.sum() > _ROUNDING * objective:
            return
        curvatures = 1 / ((slacks / duals).sum(axis=0) + floor)
        solve = inverse_hessian(problems, curvatures.sum(axis=0))
        _, dual_changes, slack_changes = direction(-products)
        length = reach(dual_changes, slack_changes)
        hoped = np.vdot(duals + length * dual_changes, slacks + length * slack_changes)
        centre = (hoped / products.sum()) ** 3 * products.mean()
        if floor:  # Damped steps lag, so the products wait for them, and the damping fades.
            waiting = min(_WAITING * (lowest - bound) / products.size, products.mean())
            centre, floor = max(centre, waiting), _FADING * floor
        step, dual_changes, slack_changes = direction(
            centre - products - dual_changes * slack_changes
        )
        length = reach(dual_changes, slack_changes)
        weights = weights + length * step
        duals, slacks = duals + length * dual_changes, slacks + length * slack_changes
