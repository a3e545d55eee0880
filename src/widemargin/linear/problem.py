"""The problem of a linear SVM: minimise |w|^2 / 2 + the sum of c_i loss(y_i - w.x_i).

The loss is the residual's excess, or its square. For a class, y is 1 or -1, and only a residual on
the side of y is in excess. For a value, the part beyond epsilon on either side is.

Here too are its second-order methods. A step is costly, but a few suffice however the columns are
scaled. Each solves a system in I + the sum of curvature x x', where the bias is the last feature.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.engine.rows import Floats, Rows, dense, is_sparse

WIDEST_FACTORISED = 2048
_ROUNDING = 4e-15
# All empirical.
_HEAVY_COLUMNS = 256
_MOST_STEPS = 500
_DAMPING = 1e-3
_CHUNK_VALUES = 2**20
_SPARSE_SHARE = 0.05
_MOST_HALVINGS = 40
_TO_THE_BOUNDARY = 0.99
_LEAST_GAP = 1e-14
_WAITING, _FADING = 0.01, 0.8


@dataclass(frozen=True, eq=False)
class Problems:
    """One regression, or some classes that each stand against the rest."""

    X: Rows
    bias: float
    """A further feature of every row, whose weight gives the intercept."""
    labels: Floats
    weights: Floats
    """Each row's factor on C."""
    tolerance: float
    most_iterations: int
    seed: int
    n_jobs: int | None
    is_squared: bool = False
    epsilon: float = 0.0
    positives: Floats = field(default_factory=lambda: np.empty(0))
    """The label of each problem's positive rows. Empty for regression."""
    positive_factors: Floats = field(default_factory=lambda: np.empty(0))
    """A further factor on C for those rows."""

    @property
    def count(self) -> int:
        return max(len(self.positives), 1)

    def terms(self, number: int, cost: float) -> tuple[Floats, Floats, Floats]:
        """One problem's losses, as the sum of c max(t - s w.x, 0), or of c times its square.

        Gives s, t and c, each as [side][row]. A class has one side, and a value has two.
        """
        costs = cost * self.weights
        if not len(self.positives):
            signs = np.array([[1.0], [-1.0]]).repeat(len(costs), axis=1)
            return signs, signs * self.labels - self.epsilon, np.stack([costs, costs])
        is_positive = (self.labels == self.positives[number])[None]
        costs = np.where(is_positive, self.positive_factors[number] * costs, costs)
        return np.where(is_positive, 1.0, -1.0), np.ones(costs.shape), costs

    def values(self, weights: Floats) -> Floats:
        """w.x for each row, where the last weight is that of the bias."""
        return np.asarray(self.X @ weights[:-1] + self.bias * weights[-1])

    def combination(self, factors: Floats) -> Floats:
        """The sum of factor * x, over [side][row], with the bias last."""
        sums = factors.sum(axis=0)
        return np.append(sums @ self.X, self.bias * sums.sum())


def newton(
    problems: Problems, number: int, cost: float, weights: Floats
) -> Iterator[tuple[Floats, float]]:
    """One problem's weights step by step, with their duality gap as a share of the objective.

    This is for a squared loss (Keerthi and DeCoste, JMLR 6, 2005).
    """
    signs, targets, costs = problems.terms(number, cost)

    def measure(weights: Floats, shortfall: Floats) -> float:
        return float(weights @ weights / 2 + np.vdot(costs, shortfall.clip(min=0) ** 2))

    shortfall = targets - signs * problems.values(weights)
    objective = measure(weights, shortfall)
    while True:
        gradient = weights - problems.combination(2 * costs * signs * shortfall.clip(min=0))
        yield weights, float(gradient @ gradient / 2 / (objective or 1))
        step = -_inverse_hessian(problems, (2 * costs * (shortfall > 0)).sum(axis=0))(gradient)
        change = signs * problems.values(step)
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = weights + length * step, shortfall - length * change
            if (found := measure(*trial)) < objective + 1e-4 * length * (gradient @ step):
                break
        else:
            return
        (weights, shortfall), objective = trial, found


def interior_point(
    problems: Problems, number: int, cost: float, weights: Floats
) -> Iterator[tuple[Floats, float]]:
    """As `newton`, for a loss that is not squared (Ferris and Munson, SIOPT 13, 2002).

    Each term c max(t - s w.x, 0) has a loss and a surplus, both at least 0, that differ by
    t - s w.x. Its dual lies between 0 and c. At the optimum, w is the sum of dual s x, and both
    dual * surplus and (c - dual) * loss are 0. Mehrotra's predictor and corrector bring those
    products down together, in some tens of steps. They start from the middle, whatever the weights.
    No row may have a cost of 0.
    """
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

    best, lowest, bound, floor = weights, np.inf, 0.0, _damping(problems.X)
    while True:
        shortfall, products = targets - signs * problems.values(weights), duals * slacks
        objective = weights @ weights / 2 + np.vdot(costs, shortfall.clip(min=0))
        implied = problems.combination(signs * duals[0])
        bound = max(bound, np.vdot(duals[0], targets) - implied @ implied / 2)
        if objective < lowest:
            best, lowest = weights, objective
        yield best, float(max(lowest - bound, 0) / (lowest or 1))
        if not products.sum() > _LEAST_GAP * objective:
            return
        curvatures = 1 / ((slacks / duals).sum(axis=0) + floor)
        solve = _inverse_hessian(problems, curvatures.sum(axis=0))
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


def _inverse_hessian(problems: Problems, curvatures: Floats) -> Callable[[Floats], Floats]:
    """Exact for narrow rows. Wide ones take conjugate gradients, which the scales of the columns
    would hold up: so the preconditioner is exact on the heaviest, and diagonal on the others."""
    X, bias, width = problems.X, problems.bias, problems.X.shape[1]
    if width <= WIDEST_FACTORISED:
        return _inverse(X, bias, curvatures)
    diagonal = 1 + curvatures @ X**2
    heavy = np.argsort(diagonal)[-_HEAVY_COLUMNS:]
    exact, places = _inverse(X[:, heavy], bias, curvatures), np.append(heavy, width)

    def product(step: Floats) -> Floats:
        return step + problems.combination(curvatures * problems.values(step)[None])

    def estimate(side: Floats) -> Floats:
        step: Floats = side / np.append(diagonal, 1)
        step[places] = exact(side[places])
        return step

    matrix, near = (LinearOperator((width + 1,) * 2, f, dtype=float) for f in (product, estimate))
    return lambda side: cg(matrix, side, rtol=1e-12, maxiter=_MOST_STEPS, M=near)[0]


def _damping(X: Rows) -> float:
    """What to add to 1 / curvature, so that the system stays in reach of conjugate gradients."""
    if X.shape[1] <= WIDEST_FACTORISED:
        return 0.0
    squares = (X**2).mean(axis=0)
    # A share of a row's squared length, were no column heavier than the typical one.
    typical = np.median(squares[squares > 0]) if squares.any() else 0
    return float(_DAMPING * np.minimum(squares, typical).sum())


def _inverse(X: Rows, bias: float, curvatures: Floats) -> Callable[[Floats], Floats]:
    hessian, active = np.eye(X.shape[1] + 1), np.flatnonzero(curvatures)
    stays_sparse = is_sparse(X) and X.nnz < _SPARSE_SHARE * X.shape[0] * X.shape[1]
    stack: Callable[..., Rows] = sparse.hstack if stays_sparse else np.hstack
    for rows in np.array_split(active, 1 + X.size * len(active) // X.shape[0] // _CHUNK_VALUES):
        roots = np.sqrt(curvatures[rows])
        scaled = sparse.diags_array(roots) @ X[rows]
        scaled = stack([scaled if stays_sparse else dense(scaled), bias * roots[:, None]])
        hessian += dense(scaled.T @ scaled)
    # Where huge columns repeat each other, rounding has swamped the identity.
    hessian.flat[:: len(hessian) + 1] *= 1 + _ROUNDING * len(hessian) ** 0.5
    return partial(linalg.cho_solve, linalg.cho_factor(hessian), check_finite=False)
