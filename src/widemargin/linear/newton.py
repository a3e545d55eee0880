"""Newton's method on a squared loss (Keerthi and DeCoste, JMLR 6, 2005).

A step costs the square of the width, but a few suffice however the columns are scaled.
"""

from collections.abc import Iterator

import numpy as np

from widemargin.engine.rows import Floats
from widemargin.linear.hessian import inverse_hessian
from widemargin.linear.problem import Problems

_MOST_HALVINGS = 40


def newton(
    problems: Problems, number: int, cost: float, weights: Floats
) -> Iterator[tuple[Floats, float]]:
    """One problem's weights step by step, with their duality gap as a share of the objective."""
    signs, targets, costs = problems.terms(number, cost)

    def measure(weights: Floats, shortfall: Floats) -> float:
        return float(weights @ weights / 2 + np.vdot(costs, shortfall.clip(min=0) ** 2))

    shortfall = targets - signs * problems.values(weights)
    objective = measure(weights, shortfall)
    while True:
        gradient = weights - problems.combination(2 * costs * signs * shortfall.clip(min=0))
        yield weights, float(gradient @ gradient / 2 / (objective or 1))
        step = -inverse_hessian(problems, (2 * costs * (shortfall > 0)).sum(axis=0))(gradient)
        change = signs * problems.values(step)
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = weights + length * step, shortfall - length * change
            if (found := measure(*trial)) < objective + 1e-4 * length * (gradient @ step):
                break
        else:
            return
        (weights, shortfall), objective = trial, found
