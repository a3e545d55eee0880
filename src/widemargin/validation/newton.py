"""Newton's method for a few parameters within bounds. Importing scipy.optimize takes longer."""

from collections.abc import Callable

import numpy as np

from widemargin.engine.rows import Floats

Taylor = tuple[float, Floats, Floats]
"""A function's value at a point, with its gradient and its Hessian."""

_MOST_STEPS = 100
_TOLERANCE = 1e-5
"""On the decrease that a step promises."""


def minimum(loss: Callable[[Floats], Taylor], point: Floats, *bounds: Floats) -> Floats:
    """Each step stays in a box, which grows while the quadratic model holds and else shrinks.

    The bounds are the lowest and the highest point.
    """
    (value, gradient, hessian), radius = loss(point), 1.0
    for _ in range(_MOST_STEPS if np.isfinite(value) else 0):
        # Where the loss curves downwards, the step must still go down the slope.
        curvatures, axes = np.linalg.eigh(hessian)
        convex = axes * np.abs(curvatures) @ axes.T
        step = quadratic_minimum(gradient, convex, *(bounds - point).clip(-radius, radius))
        promise, goal = -step @ (gradient + convex @ step / 2), (point + step).clip(*bounds)
        if promise < _TOLERANCE:
            return goal
        gain = value - (trial := loss(goal))[0]
        if gain > 0:
            point, (value, gradient, hessian) = goal, trial
        length = np.abs(step).max()
        radius = max(radius, 2 * length) if gain > promise / 2 else length / 2
    return point


def quadratic_minimum(gradient: Floats, hessian: Floats, low: Floats, high: Floats) -> Floats:
    """Of g'x + x'Hx / 2 within bounds that include 0, by Lawson and Hanson's active set."""
    hessian = hessian + (1e-13 * hessian.trace() + 1e-30) * np.eye(len(hessian))
    x, is_free = np.zeros(len(gradient)), np.ones(len(gradient), bool)
    for _ in range(4 * len(x)):
        move = np.zeros(len(x))
        pulls = -(gradient + hessian @ x)
        move[is_free] = np.linalg.solve(hessian[is_free][:, is_free], pulls[is_free])
        goal = (x + move).clip(low, high)
        if (is_stopped := goal != x + move).any():
            shares = np.divide(goal - x, move, out=np.ones(len(x)), where=is_stopped)
            x += shares[at := shares.argmin()] * move
            x[at], is_free[at] = goal[at], False
            continue
        x, inwards = goal, (pulls - hessian @ move) * np.where(goal <= low, 1, -1) * ~is_free
        if inwards.max() <= 0:
            break
        is_free[inwards.argmax()] = True
    return x.clip(low, high)
