"""A map from a table's rows to points whose distances suit one kernel, and its gradients.

Column j rises over its bin b by

    start[j, b] * exp(scale + weight[j] + bend[j, b])

and the warped columns u may then be mixed, to u + u M. The indicators of one category share their
weight, and each has a bend of its own. All but the scale have normal priors about 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.descent import Parameter
from widemargin.columns.warps import BinnedRows, Bins, Floats

# All empirical.
_WEIGHT_PRIOR = 1.0
_MIXING_PRIOR = 0.3
_MIXING_RATE = 0.7
MOST_MIXED_COLUMNS = 200
_FIRST_DISTANCE = 0.7
"""About the mean distance between two rows, before any learning."""
_CATEGORY_DISTANCE = 1.5
"""Between two levels, in standard deviations of a number."""
_BEND_WIDTH = 1.5
"""The number of bins over which bends are alike."""
_SMOOTH_SHARE = 0.64
"""Of a bend's variance. The rest is its bin's own."""


@dataclass(frozen=True)
class Geometry:
    """A kernel at gamma = 1, and the kind of embedding that suits it."""

    power: int
    """Its distance sums this power of the columns' differences."""
    rank_share: float
    """How far the first warp is from the column's values towards their ranks."""
    bend_prior: float
    mixes: bool


GEOMETRIES = {
    "laplacian": Geometry(power=1, rank_share=0.5, bend_prior=0.6, mixes=False),
    "matern": Geometry(power=2, rank_share=0.35, bend_prior=0.4, mixes=True),
}


class Embedding:
    """`flexibility` is a factor on the spread of every prior, and on the steps within it."""

    def __init__(
        self, bins: Bins, rows: BinnedRows, geometry: Geometry, flexibility: float
    ) -> None:
        self.geometry, (n_columns, n_bins) = geometry, bins.widths.shape
        bin_counts = np.maximum(np.count_nonzero(bins.widths, axis=1), 1)
        self._groups = _indicator_groups(rows, bin_counts == 1)
        self._start = _first_rises(bins, rows, geometry, self._groups)
        self._bend_basis = _bend_basis(n_bins)

        def flexible(
            shape: tuple[int, ...], prior: float, rate: float = 1, row_sizes: Floats | float = 1
        ) -> Parameter:
            return Parameter(np.zeros(shape), prior * flexibility, rate * flexibility, row_sizes)

        n_groups = self._groups[-1] + 1
        self._scale = Parameter(np.log([_FIRST_DISTANCE / n_groups]) / geometry.power)
        self._weights = flexible((n_groups,), _WEIGHT_PRIOR)
        self._bends = flexible((n_columns, 2 * n_bins), geometry.bend_prior, 1, 2.0 * bin_counts)
        self.parameters = [self._scale, self._weights, self._bends]
        self._mixing = None
        if geometry.mixes and n_columns <= MOST_MIXED_COLUMNS:
            unit, shape = n_columns**-0.5, (n_columns, n_columns)
            self._mixing = flexible(shape, _MIXING_PRIOR * unit, _MIXING_RATE * unit, n_columns)
            self.parameters.append(self._mixing)

    def rises(self) -> Floats:
        weights = self._scale.value + self._weights.value[self._groups]
        bends = self._bends.value @ self._bend_basis
        return np.asarray(self._start * np.exp(weights[:, None] + bends))

    def mixing(self) -> Floats | None:
        return None if self._mixing is None else self._mixing.value + np.eye(len(self._start))

    def set_gradients(self, in_rises: Floats, in_mixing: Floats, rises: Floats) -> None:
        """From a loss's gradients in the entries of `rises()` and `mixing()`."""
        in_logs = in_rises.reshape(rises.shape) * rises
        self._bends.gradient = in_logs @ self._bend_basis.T
        self._weights.gradient = np.bincount(self._groups, in_logs.sum(axis=1)).astype(float)
        self._scale.gradient = self._weights.gradient.sum(keepdims=True)
        if self._mixing:
            self._mixing.gradient = in_mixing.reshape(self._mixing.value.shape)


def _indicator_groups(rows: BinnedRows, is_two_valued: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Numbers the columns. Neighbours that are never high together make up one category."""
    starts = np.ones(len(is_two_valued), bool)
    taken = None
    for column, may_join in enumerate(is_two_valued):
        if not may_join:
            taken = None
            continue
        is_high = rows.fractions[:, column] > 0.5
        if taken is None or (taken & is_high).any():
            taken = is_high
        else:
            taken, starts[column] = taken | is_high, False
    return np.asarray(np.cumsum(starts) - 1)


def _first_rises(
    bins: Bins, rows: BinnedRows, geometry: Geometry, groups: NDArray[np.intp]
) -> Floats:
    """Every number has a standard deviation of about 1, and every category counts as one column."""

    def standardised(rises: Floats) -> Floats:
        spreads = rows.warp(rises).std(axis=0)
        return np.asarray(rises / np.where(spreads > 0, spreads, 1)[:, None])

    is_bin, share = bins.widths > 0, geometry.rank_share
    numbers = (1 - share) * standardised(bins.widths) + share * standardised(bins.rank_rises(rows))
    # Two rows that differ in a category differ in two of its indicators.
    levels = np.where(np.bincount(groups)[groups] > 1, 0.5 ** (1 / geometry.power), 1)
    is_number = is_bin[:, 1:2]
    return np.where(is_number, numbers, is_bin * _CATEGORY_DISTANCE * levels[:, None])


def _bend_basis(n_bins: int) -> Floats:
    """Takes independent coefficients of variance 1 to a bend of variance 1 in every bin."""
    offsets = np.subtract.outer(np.arange(n_bins), np.arange(n_bins))
    bumps = np.exp(-((offsets / _BEND_WIDTH) ** 2) / 2)
    bumps *= np.sqrt(_SMOOTH_SHARE) / np.linalg.norm(bumps, axis=0)
    return np.vstack([bumps, np.sqrt(1 - _SMOOTH_SHARE) * np.eye(n_bins)])
