"""The linear part of a table's model, which goes on where the training rows end."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from widemargin.engine.rows import Floats
from widemargin.ridge.cells import sums_by
from widemargin.state import State, checked

# All empirical.
_ALPHAS = np.logspace(-4, 6, 21)
_TAIL = 0.005
_REACH = 10
"""How many times its own range a column is followed past that range. A mistyped cell stops here."""
_SHRINKAGE = 0.02


@dataclass(frozen=True, eq=False)
class Trend:
    """X.clip(low, high) @ coef + intercept"""

    low: Floats
    high: Floats
    coef: Floats
    intercept: Floats
    centres: Floats
    """The columns' means, from which an explanation measures a row."""

    @classmethod
    def fit(cls, X: Floats, targets: Floats, weights: Floats) -> Self:
        """Ridge on standardised columns, with the penalty of least leave-one-out error.

        A column with long tails is not followed into them, where a few rows would set its slope.
        """
        least, low, high, most = np.quantile(X, [0, _TAIL, 1 - _TAIL, 1], axis=0, method="nearest")
        has_tails = (low < high) & (most - least > 3 * (high - low))
        reach = _REACH * (most - least)
        low, high = np.where(has_tails, [low, high], [least - reach, most + reach])
        X = X.clip(low, high)
        sizes = np.abs(X).max(axis=0, initial=np.finfo(float).tiny)  # Keep the squares finite.
        centres, spreads = X.mean(axis=0), np.std(X / sizes, axis=0) * sizes
        spreads[spreads <= 1e-12 * sizes] = np.inf
        middle, level = (np.average(each, axis=0, weights=weights) for each in (X, targets))
        roots = np.sqrt(weights / weights.mean())[:, None]
        coef = (
            _ridge((X - middle) / spreads * roots, (targets - level) * roots, roots)
            / spreads[:, None]
        )
        return cls(low, high, coef, level - middle @ coef, centres)

    @classmethod
    def restored(cls, state: State, width: int, n_outputs: int) -> Self:
        """From the `vars` of one."""
        shapes: dict[str, tuple[int, ...]] = {"coef": (width, n_outputs), "intercept": (n_outputs,)}
        shapes |= dict.fromkeys(("low", "high", "centres"), (width,))
        return cls(**{name: checked(state, name, shape) for name, shape in shapes.items()})

    def values(self, X: Floats) -> Floats:
        # A matrix product would round a row by its place in the batch.
        rows = np.minimum(np.maximum(X, self.low), self.high)[:, None]
        return np.asarray(np.vecdot(rows, np.ascontiguousarray(self.coef.T)) + self.intercept)

    def times(self, factors: Floats, shift: Floats | float = 0) -> "Trend":
        """With these combinations of its outputs, as [output][new output]."""
        return replace(self, coef=self.coef @ factors, intercept=self.intercept @ factors + shift)

    def discriminant(self, X: Floats, codes: np.ndarray) -> "Trend":
        """From least squares on the classes' signs to linear discriminant analysis of its values.

        In few dimensions, least squares lets a class hide between two others (Hastie, Tibshirani
        and Friedman, The Elements of Statistical Learning, section 4.2).
        """
        values, n_classes = self.values(X), len(self.intercept)
        sizes, means = np.bincount(codes, minlength=n_classes), np.zeros((n_classes, n_classes))
        means[: codes.max() + 1] = sums_by(codes, values)
        means /= sizes.clip(min=1)[:, None]
        within = np.cov(values - means[codes], rowvar=False)
        within += _SHRINKAGE * (values.var(axis=0, ddof=1).mean() + 1e-9) * np.eye(n_classes)
        factors = np.linalg.solve(within, means.T)
        shifts = np.log(sizes + 0.5) - np.vecdot(means, factors.T) / 2
        return self.times(factors - factors.mean(axis=1, keepdims=True), shifts - shifts.mean())


def _ridge(X: Floats, targets: Floats, roots: Floats) -> Floats:
    """The coefficients, from centred rows and targets that are times the roots of their weights.

    scikit-learn's RidgeCV gives the same, but takes a tenth of a second to import.
    """
    axes, lengths, directions = np.linalg.svd(X, full_matrices=False)
    along, shares = axes.T @ targets, lengths**2 / (lengths**2 + _ALPHAS[:, None])
    leverages = roots**2 / len(X) + axes**2 @ shares.T
    squares = [np.sum((targets - axes @ (own[:, None] * along)) ** 2, axis=1) for own in shares]
    alpha = _ALPHAS[
        np.sum(np.transpose(squares) / (1 - leverages).clip(min=1e-12) ** 2, axis=0).argmin()
    ]
    return np.asarray(directions.T @ ((lengths / (lengths**2 + alpha))[:, None] * along))
