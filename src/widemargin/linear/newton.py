"""Newton's method on a squared loss (Keerthi and DeCoste, JMLR 6, 2005).

A step costs the square of the width, but a few suffice however the columns are scaled.
"""

import numpy as np
from scipy import linalg, sparse

from widemargin.engine.rows import Floats, Rows, dense
from widemargin.linear.problem import Problems

_CHUNK_VALUES = 2**20
_MOST_HALVINGS = 40


def newton(
    problems: Problems, number: int, cost: float, start: Floats, tolerance: float, most_steps: int
) -> tuple[Floats, float, int]:
    """One problem's weights, with their duality gap as a share of the objective, and the steps."""
    X, bias, y, costs = problems.X, problems.bias, problems.labels, cost * problems.weights
    low: float | Floats = -problems.epsilon
    high: float | Floats = problems.epsilon
    if len(problems.positives):
        is_positive = y == problems.positives[number]
        y = np.where(is_positive, 1.0, -1.0)
        costs = np.where(is_positive, problems.positive_factors[number] * costs, costs)
        low, high = np.where(is_positive, -np.inf, 0), np.where(is_positive, 0, np.inf)

    def measure(weights: Floats, residual: Floats) -> tuple[Floats, float]:
        excess = residual - residual.clip(low, high)
        return excess, float(weights @ weights / 2 + costs @ excess**2)

    weights, residual = start, y - X @ start[:-1] - bias * start[-1]
    excess, objective = measure(weights, residual)
    for steps in range(most_steps + 1):
        duals = 2 * costs * excess
        gradient = weights - np.append(duals @ X, bias * duals.sum())
        # The gap between these weights and these duals.
        gap = float(gradient @ gradient / 2 / (objective or 1))
        if not gap > tolerance or steps == most_steps:
            break
        hessian = _hessian(X, bias, 2 * costs * (excess != 0))
        step = -_solve(hessian, gradient)
        change = X @ step[:-1] + bias * step[-1]
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = weights + length * step, residual - length * change
            if (found := measure(*trial))[1] < objective + 1e-4 * length * (gradient @ step):
                break
        else:
            break
        (weights, residual), (excess, objective) = trial, found
    return weights, gap, steps


def _hessian(X: Rows, bias: float, curvatures: Floats) -> Floats:
    """I + the sum of curvature x x', with the bias as the last feature."""
    hessian, active = np.eye(X.shape[1] + 1), np.flatnonzero(curvatures)
    for rows in np.array_split(active, 1 + len(active) * X.shape[1] // _CHUNK_VALUES):
        roots = np.sqrt(curvatures[rows])
        scaled = np.column_stack([dense(sparse.diags_array(roots) @ X[rows]), bias * roots])
        hessian += scaled.T @ scaled
    return hessian


def _solve(hessian: Floats, gradient: Floats) -> Floats:
    try:
        return np.asarray(linalg.cho_solve(linalg.cho_factor(hessian), gradient))
    except linalg.LinAlgError:  # Huge features have swamped the identity.
        scales = 1 / np.sqrt(hessian.diagonal())
        return np.asarray(
            scales * linalg.lstsq(scales * hessian * scales[:, None], scales * gradient)[0]
        )
