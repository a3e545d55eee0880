"""Exact Shapley values of a kernel expansion whose kernel is a product over the players.

Against vector s, player j gives the factor k_j if it is present, and otherwise a_j, the mean of its
factor over the background. The game of one vector is the product of these, and its values are

    phi_j = (k_j - a_j) * integral from 0 to 1 of the product over i != j of (a_i + t (k_i - a_i)).

The integrand is a polynomial, so Gauss-Legendre quadrature is exact with half as many nodes as
there are players. Mohammadi, Chau and Muandet (2025) found the first polynomial algorithm for these
games, with a_j = 1.
"""

from collections.abc import Callable
from functools import cache
from itertools import count
from math import lgamma, log

import numpy as np
from scipy import sparse

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Rows, dense, written_out
from widemargin.explanation.players import Floats, Indices, Players

_TOLERANCE = 1e-11
"""The most by which fewer nodes may change an integral."""
_FARTHEST = 200.0
"""An exponent is cut off here, so that no factor is zero."""
_BLOCK_VALUES, _FEWEST_IN_A_BLOCK = 2**15, 256
"""A block of vectors should stay in the cache, and yet repay its calls. Empirical."""


def _chi2(x: Floats, z: Floats) -> Floats:
    return np.asarray((x - z) ** 2 / np.maximum(x + z, np.finfo(float).tiny))


_TERMS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "sqeuclidean": lambda x, z: (x - z) ** 2,
    "manhattan": lambda x, z: np.abs(x - z),
    "chi2": _chi2,
}


def has_exact_values(kernel: Kernel) -> bool:
    return kernel.definition.is_product or kernel.kind == "matern"


def product_values(
    expansion: Expansion, weights: Floats, X: Floats, background: Floats, players: Players
) -> tuple[Floats, Floats]:
    """Each row's game without players, and its values as [row][player]. A row's game is the sum of
    the expansion's functions under its `weights`."""
    kernel, vectors, coef = _terms(expansion, weights)
    values, empty = np.zeros((len(X), len(players))), weights @ expansion.intercept
    gammas, term = _gammas(kernel, X.shape[1]), _TERMS[kernel.definition.quantity]
    sums, used = players.features @ sparse.diags_array(gammas), np.flatnonzero(coef.any(axis=0))
    marginals = [
        (own, *np.unique(background[:, own], axis=0, return_counts=True)) for own in players
    ]
    for block in _blocks(used, X.shape[1]):
        columns = np.ascontiguousarray(vectors[block].T, np.float64)
        means = [
            counts @ _factors(kernel, gammas[own] @ term(cells[..., None], columns[own]))
            for own, cells, counts in marginals
        ]
        absent = np.stack(means, axis=1) / len(background)
        empty += coef[:, block] @ _products(kernel, absent)
        for at in np.flatnonzero(coef[:, block].any(axis=1)):
            present = _factors(kernel, sums @ term(X[at, :, None], columns))
            values[at] += _game_values(kernel, present, absent, coef[at, block])
    return empty, values


def sparse_product_values(expansion: Expansion, weights: Floats, X: Rows) -> tuple[Floats, Floats]:
    """The same where each stored entry of X is a player, and is zero when it is absent."""
    kernel, vectors, coef = _terms(expansion, weights)
    term, gammas = _TERMS[kernel.definition.quantity], _gammas(kernel, X.shape[1])
    by_feature = sparse.csr_array(vectors.T, dtype=np.float64)
    against_zero = by_feature.copy()
    against_zero.data = term(np.zeros(1), against_zero.data)
    totals = gammas @ against_zero
    values, empty = np.zeros(X.nnz), coef @ _products(kernel, _factors(kernel, totals[None]))
    for at, (start, end) in enumerate(zip(X.indptr[:-1], X.indptr[1:], strict=True)):
        features, x = X.indices[start:end], X.data[start:end, None]
        own, used = by_feature[features].tocsc(), np.flatnonzero(coef[at])
        for block in _blocks(used, len(x)):
            columns = dense(own[:, block])
            present, absent = (gammas[features, None] * term(each, columns) for each in (x, 0 * x))
            # The features that the row lacks are one more player, who changes nothing.
            rest = (totals[block] - absent.sum(axis=0)).clip(min=0)
            present, absent = (_factors(kernel, np.vstack([d, rest])) for d in (present, absent))
            values[start:end] += _game_values(kernel, present, absent, coef[at, block])[:-1]
    return empty + weights @ expansion.intercept, values


def _terms(expansion: Expansion, weights: Floats) -> tuple[Kernel, Rows, Floats]:
    """The coefficients are [row][vector]."""
    return expansion.kernel, written_out(expansion.vectors), (expansion.coef @ weights.T).T


def _blocks(vectors: Indices, width: int) -> list[Indices]:
    size = max(_BLOCK_VALUES // (width + 1), _FEWEST_IN_A_BLOCK)
    return np.array_split(vectors, 1 + len(vectors) // size)


def _gammas(kernel: Kernel, width: int) -> Floats:
    return kernel.gamma * (np.ones(width) if kernel.weights is None else np.array(kernel.weights))


@cache
def _mixture(kind: str) -> Floats:
    """Rows of (w, rate), where the kernel is the sum of w exp(-rate * distance)."""
    if kind != "matern":
        return np.ones((1, 2))
    # (1 + r) exp(-r) is the mean of exp(-r^2 / 4s) for s from a gamma distribution of shape 3/2.
    # The trapezoidal rule in t, where s = exp(t - exp(-t - 7)), is within 3e-10 of it for every r.
    step = 0.35
    t = np.arange(-9.4, 3.4, step)
    s = np.exp(t - np.exp(-t - 7))
    weights = step * (1 + np.exp(-t - 7)) * s**1.5 * np.exp(-s - lgamma(1.5))
    return np.column_stack([weights, 3 / (4 * s)])


def _factors(kernel: Kernel, distances: Floats) -> Floats:
    """[component of the mixture][player][vector]"""
    return np.exp(-np.minimum(_mixture(kernel.kind)[:, 1, None, None] * distances, _FARTHEST))


def _products(kernel: Kernel, factors: Floats) -> Floats:
    return np.asarray(_mixture(kernel.kind)[:, 0] @ factors.prod(axis=1))


def _game_values(kernel: Kernel, presents: Floats, absents: Floats, coef: Floats) -> Floats:
    values = np.zeros(presents.shape[1])
    for (share, _), present, absent in zip(_mixture(kernel.kind), presents, absents, strict=True):
        gains, integrals = present - absent, np.zeros_like(present)
        spread = float(np.abs(gains).sum(axis=0).max(initial=0))
        for node, weight in _quadrature(_n_nodes(len(gains), spread, _TOLERANCE / share)):
            factors = absent + node * gains
            integrals += np.divide(weight * factors.prod(axis=0), factors, out=factors)
        values += share * ((gains * integrals) @ coef)
    return values


def _n_nodes(n_players: int, spread: float, tolerance: float) -> int:
    """The factors lie in 0..1, so the integrand's derivative of order n is at most spread^n."""

    def log_error(m: int) -> float:
        rule = 4 * lgamma(m + 1) - 3 * lgamma(2 * m + 1) - log(2 * m + 1)
        return rule + 2 * m * log(spread or 1e-300)

    return next(m for m in count(1) if 2 * m >= n_players or log_error(m) < log(tolerance))


@cache
def _quadrature(n_nodes: int) -> list[tuple[float, float]]:
    """Gauss-Legendre nodes and weights on 0..1."""
    nodes, weights = np.polynomial.legendre.leggauss(n_nodes)
    return list(zip((nodes + 1) / 2, weights / 2, strict=True))
