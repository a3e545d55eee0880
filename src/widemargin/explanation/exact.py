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
from itertools import count, pairwise
from math import lgamma, log

import numpy as np
from scipy import sparse
from scipy.special import roots_sh_legendre

from widemargin.engine.expansion import Expansion
from widemargin.engine.rows import Floats, Indices, Rows, dense, written_out
from widemargin.explanation.players import Players

_TOLERANCE = 1e-11
"""The most by which fewer nodes may change an integral."""
_FARTHEST = 200.0
"""An exponent is cut off here, so that no factor is zero."""
_BLOCK_VALUES, _FEWEST_IN_A_BLOCK = 2**15, 256
"""A block of vectors should stay in the cache, and yet repay its calls. Empirical."""

_TERMS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "sqeuclidean": lambda x, z: (x - z) ** 2,
    "manhattan": lambda x, z: np.abs(x - z),
    "chi2": lambda x, z: (x - z) ** 2 / np.maximum(x + z, np.finfo(float).tiny),
}
_quadrature = cache(roots_sh_legendre)


class ProductGames:
    """A row's game is the sum of the expansion's functions under the row's weights."""

    def __init__(self, expansion: Expansion, weights: Floats) -> None:
        kernel, self._vectors = expansion.kernel, written_out(expansion.vectors)
        self._coef, self._intercepts = (expansion.coef @ weights.T).T, weights @ expansion.intercept
        each = np.ones(self._vectors.shape[1]) if kernel.weights is None else kernel.weights
        self._gammas, self._term = kernel.gamma * np.array(each), _TERMS[kernel.definition.quantity]
        self._shares, self._rates = _matern() if kernel.kind == "matern" else np.ones((2, 1))

    def values(self, X: Floats, background: Floats, players: Players) -> tuple[Floats, Floats]:
        """Each row's game without players, and its values as [row][player]."""
        coef, gammas, term = self._coef, self._gammas, self._term
        values, empty = np.zeros((len(X), len(players))), self._intercepts
        sums = players.features @ sparse.diags_array(gammas)
        marginals = [
            (own, *np.unique(background[:, own], axis=0, return_counts=True)) for own in players
        ]
        for block in _blocks(np.abs(coef).sum(axis=0), X.shape[1]):
            columns = np.ascontiguousarray(dense(self._vectors[block]).T, np.float64)
            means = [
                counts @ self._factors(gammas[own] @ term(cells[..., None], columns[own]))
                for own, cells, counts in marginals
            ]
            absent = np.stack(means, axis=1) / len(background)
            empty = empty + coef[:, block] @ (self._shares @ absent.prod(axis=1))
            for at in np.flatnonzero(coef[:, block].any(axis=1)):
                present = self._factors(sums @ term(X[at, :, None], columns))
                values[at] += self._solved(present, absent, coef[at, block])
        return empty, values

    def sparse_values(self, X: Rows) -> tuple[Floats, Floats]:
        """The same where each stored entry of X is a player, and is zero when it is absent."""
        coef, gammas, term = self._coef, self._gammas, self._term
        by_feature = sparse.csr_array(self._vectors.T, dtype=np.float64)
        against_zero = by_feature.copy()
        against_zero.data = term(np.zeros(1), against_zero.data)
        totals, values = gammas @ against_zero, np.zeros(X.nnz)
        for at, (start, end) in enumerate(pairwise(X.indptr)):
            features, x = X.indices[start:end], X.data[start:end, None]
            own = by_feature[features].tocsc()
            for block in _blocks(coef[at], len(x)):
                columns = dense(own[:, block])
                present, absent = (gammas[features, None] * term(it, columns) for it in (x, 0 * x))
                # The features that the row lacks are one more player, who changes nothing.
                rest = (totals[block] - absent.sum(axis=0)).clip(min=0)
                present, absent = (self._factors(np.vstack([d, rest])) for d in (present, absent))
                values[start:end] += self._solved(present, absent, coef[at, block])[:-1]
        return self._intercepts + coef @ (self._shares @ self._factors(totals[None])[:, 0]), values

    def _factors(self, distances: Floats) -> Floats:
        """[component of the mixture][player][vector]"""
        return np.exp(-np.minimum(self._rates[:, None, None] * distances, _FARTHEST))

    def _solved(self, presents: Floats, absents: Floats, coef: Floats) -> Floats:
        values = np.zeros(presents.shape[1])
        for share, present, absent in zip(self._shares, presents, absents, strict=True):
            gains, integrals = present - absent, np.zeros_like(present)
            spread = float(np.abs(gains).sum(axis=0).max(initial=0))
            rule = _quadrature(_n_nodes(len(gains), spread, _TOLERANCE / share))
            for node, weight in zip(*rule, strict=True):
                factors = absent + node * gains
                integrals += np.divide(weight * factors.prod(axis=0), factors, out=factors)
            values += share * ((gains * integrals) @ coef)
        return values


def _blocks(coef: Floats, width: int) -> list[Indices]:
    """Of the vectors whose coefficient is not zero."""
    size = max(_BLOCK_VALUES // (width + 1), _FEWEST_IN_A_BLOCK)
    return np.array_split(np.flatnonzero(coef), 1 + np.count_nonzero(coef) // size)


def _matern() -> tuple[Floats, Floats]:
    """Shares and rates, where the kernel is the sum of share * exp(-rate * distance)."""
    # (1 + r) exp(-r) is the mean of exp(-r^2 / 4s) for s from a gamma distribution of shape 3/2.
    # The trapezoidal rule in t, where s = exp(t - exp(-t - 7)), is within 3e-10 of it for every r.
    step = 0.35
    t = np.arange(-9.4, 3.4, step)
    s = np.exp(t - np.exp(-t - 7))
    return step * (1 + np.exp(-t - 7)) * s**1.5 * np.exp(-s - lgamma(1.5)), 3 / (4 * s)


def _n_nodes(n_players: int, spread: float, tolerance: float) -> int:
    """The factors lie in 0..1, so the integrand's derivative of order n is at most spread^n."""

    def log_error(m: int) -> float:
        rule = 4 * lgamma(m + 1) - 3 * lgamma(2 * m + 1) - log(2 * m + 1)
        return rule + 2 * m * log(spread or 1e-300)

    return next(m for m in count(1) if 2 * m >= n_players or log_error(m) < log(tolerance))
