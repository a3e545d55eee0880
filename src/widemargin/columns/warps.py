"""Increasing, piecewise-linear functions of single columns.

A column is cut into bins at its quantiles, and a warp is given by how far it rises over each bin.
Where it is steep, a kernel tells nearby values apart, as a tree does at a split.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin import _core

Floats = NDArray[np.floating[Any]]

# All empirical.
LINEAR_RANGE = 3.0
"""Beyond this many standard deviations from the median, a tail is drawn in logarithmically."""
FARTHEST = 1000.0
"""In standard deviations. Values beyond it, such as codes for a gap, are all alike."""
_OUTLIERS = 0.005
"""The share at each end that has no say in the standard deviation."""
REACH = 1.0
"""A warp goes on for this many of its outer bins past the training rows, and is then level."""
NARROWEST = 1e-12
"""In standard deviations. Closer values, such as two cosines of a cycle, differ by rounding."""


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Where each cell lies among its column's bins."""

    bins: NDArray[np.intp]
    """Counted through all columns' bins."""
    fractions: Floats
    """From 0 at the bin's lower edge to 1 at its upper."""

    def warp(self, rises: Floats) -> Floats:
        """The rows, given each column's rise over each of its bins."""
        starts = np.cumsum(rises := rises.astype(np.float32), axis=1) - rises
        return starts.take(self.bins) + self.fractions * rises.take(self.bins)


@dataclass(frozen=True, eq=False)
class Bins:
    centres: Floats
    spreads: Floats
    edges: Floats
    """[column][edge], after `_compressed`. A column with fewer bins repeats its last edge."""

    @classmethod
    def at_quantiles(cls, X: Floats, weights: Floats, n_bins: int) -> Self:
        """Bins that hold about equal weights of rows."""
        ordered = np.sort(X, axis=0)
        centres, spreads = ordered[len(X) // 2].copy(), _spreads(ordered)
        columns = _compressed(X, centres, spreads).T
        return cls(centres, spreads, np.array([_edges(x, weights, n_bins) for x in columns]))

    @property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    def locate(self, X: Floats) -> BinnedRows:
        values, widths = _compressed(X, self.centres, self.spreads), self.widths
        n_columns, n_bins = widths.shape
        inner_edges = np.where(widths[:, 1:] > 0, self.edges[:, 1:-1], np.inf)
        counts = np.zeros(X.shape, np.uint8)
        for edges in inner_edges.T:
            counts += values > edges
        bins = counts + n_bins * np.arange(n_columns)
        starts, spans = self.edges[:, :-1], np.where(widths, widths, 1)
        fractions = (values - starts.take(bins)) / spans.take(bins)
        return BinnedRows(bins, np.clip(fractions, -REACH, 1 + REACH).astype(np.float32))

    def warp(self, rises: Floats, mixing: Floats | None) -> _core.Warp:
        """From X to `locate(X).warp(rises) @ mixing`. It rounds a row alike in any batch."""
        arrays = self.centres, self.spreads, self.edges, rises, mixing
        return _core.Warp(*arrays, LINEAR_RANGE, FARTHEST, REACH)

    def rank_rises(self, rows: BinnedRows) -> Floats:
        """The warp that takes each edge to the share of rows below it, with ties halved."""
        shape = self.widths.shape
        shares = (np.clip(rows.fractions, 0, 1), np.ones(rows.bins.shape))
        upper, counts = (
            np.bincount(rows.bins.ravel(), share.ravel(), shape[0] * shape[1]).reshape(shape)
            for share in shares
        )
        # Each row is shared between its bin's edges. A bin rises by half of what its edges hold.
        at_edges = np.pad(counts - upper, ((0, 0), (0, 1))) + np.pad(upper, ((0, 0), (1, 0)))
        return np.where(self.widths > 0, at_edges[:, 1:] + at_edges[:, :-1], 0) / (
            2 * len(rows.bins)
        )


def _spreads(ordered: Floats) -> Floats:
    """Of sorted columns."""
    cut = round(_OUTLIERS * len(ordered))
    low, high = ordered[cut], ordered[-1 - cut]
    values = np.where(low < high, np.clip(ordered, low, high), ordered)
    sizes = np.abs(values).max(axis=0, initial=np.finfo(float).tiny)  # Keep the squares finite.
    spreads = np.std(values / sizes, axis=0) * sizes
    return np.where(spreads > 0, spreads, 1)


def _compressed(X: Floats, centres: Floats, spreads: Floats) -> Floats:
    with np.errstate(over="ignore"):
        standard = np.clip((X - centres) / spreads, -FARTHEST, FARTHEST)
    return np.asarray(LINEAR_RANGE * np.arcsinh(standard / LINEAR_RANGE))


def _edges(column: Floats, weights: Floats, n_bins: int) -> Floats:
    values = np.unique(column)
    values = values[np.diff(values, append=np.inf) > NARROWEST]
    if len(values) > n_bins + 1:
        masses = np.bincount(np.searchsorted(values, column), weights)
        # A value that most rows share, as 0 often is, must not use up the edges.
        for _ in range(2):
            masses = np.minimum(masses, masses.sum() / n_bins)
        inner = np.searchsorted(np.cumsum(masses) / masses.sum(), np.arange(1, n_bins) / n_bins)
        values = values[np.unique(np.r_[0, inner, len(values) - 1])]
    return values.take(np.arange(n_bins + 1), mode="clip")
