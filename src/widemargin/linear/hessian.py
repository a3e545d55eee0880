"""Systems with the matrix I + the sum of curvature x x', where the bias is the last feature."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.engine.rows import Floats, Rows, dense, is_sparse
from widemargin.linear.problem import Problems

WIDEST_FACTORISED = 2048
_ROUNDING = 4e-15
# All empirical.
_HEAVY_COLUMNS = 256
_MOST_STEPS = 500
_DAMPING = 1e-3
_CHUNK_VALUES = 2**20
_SPARSE_SHARE = 0.05


def inverse_hessian(problems: Problems, curvatures: Floats) -> Callable[[Floats], Floats]:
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


def damping(X: Rows) -> float:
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
