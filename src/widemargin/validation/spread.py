"""How a model's errors depend on a row's columns, within the training range and beyond it.

Within it, the errors' size is a product of piecewise-linear functions of the few columns that
clearly move it. Beyond it nothing is known of a column's effect, so its slope is taken to be as
uncertain as it is large. A gap or a level that training never had may hide its whole effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from widemargin.engine.rows import Floats, Indices
from widemargin.validation.scores import Scores

# All empirical.
_MOST_BINS, _FEWEST_IN_A_BIN = 8, 100
_LEAST_SCALE = 0.1
"""As a share of the mean error. A bin without errors says little of the rows near its edge."""
_MOST_FACTORS, _MOST_ROWS = 4, 50_000
_FALSE_DISCOVERY = 0.01
_OFTEN_NEW = 0.02
"""Where so many rows have a level of their own, the folds' errors already cover new levels."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The columns are numbers, seconds or the codes of levels, with NaN for a gap."""

    columns: Indices
    """Of the factors, each of which is `scales` at its `centres`. A short row repeats its end."""
    centres: Floats
    scales: Floats
    low: Floats
    high: Floats
    units: Floats
    """Each column's standard deviation. It is 0 for levels."""
    effects: Floats
    """The variance of the predictions that each column explains by itself."""
    had_gaps: NDArray[np.bool]

    @classmethod
    def fit(cls, X: Floats, are_levels: Sequence[bool], folds: Scores, errors: Floats) -> Self:
        """From all training rows, and the absolute error of each entry of the folds.

        The last split's rows were predicted from the others. If they lay beyond those, as later
        dates do, the errors already cover that much of a step. Such a column gives no factor, since
        its last period's would hold for ever.
        """
        *_, latest = (folds.rows[entries] for entries in folds.by_split())
        first = folds.first_entries()
        first = first[:: 1 + len(first) // _MOST_ROWS]
        rows, predicted, errors = folds.rows[first], folds.predicted[first], errors[first]
        is_known, is_levels = ~np.isnan(X), np.array(are_levels, bool)
        low = X.min(axis=0, where=is_known, initial=1e150)
        high = X.max(axis=0, where=is_known, initial=-1e150)
        units, effects, binned = np.zeros(len(low)), np.zeros(len(low)), {}
        for at in np.flatnonzero((low < high) & (np.maximum(-low, high) < 1e150)):
            column, step = np.nan_to_num(X[rows, at], nan=low[at]), 0
            if is_levels[at]:
                bins = np.unique(column, return_inverse=True)[1]
                is_open = np.sum(np.bincount(bins) == 1) > _OFTEN_NEW * len(rows)
                effects[at] = 0 if is_open else _explained(predicted, bins)
            else:
                units[at] = X[:, at].std(where=is_known[:, at])
                effects[at] = _explained(predicted, _bins(column, _MOST_BINS))
                earlier = np.nanmax(np.delete(X[:, at], latest), initial=low[at])
                step = np.quantile(np.nan_to_num(X[latest, at], nan=low[at]), 0.9) - earlier
            if step > 0:
                high[at] += step
            else:
                binned[at] = column, _bins(column)

        columns, curves = list[int](), []
        while binned and len(columns) < _MOST_FACTORS:
            n_tests = len(binned)
            excess = {at: _significance(errors, bins, n_tests) for at, (_, bins) in binned.items()}
            if excess[at := max(excess, key=excess.__getitem__)] <= 1:
                break
            centres, scales = scale_curve(column := binned.pop(at)[0], errors)
            scales = (scales / errors.mean()) ** (1 - 0.5 / excess[at])
            errors = errors / np.interp(column, centres, scales)
            columns.append(int(at))
            curves.append([np.pad(c, (0, _MOST_BINS - len(c)), "edge") for c in (centres, scales)])
        centres, scales = np.reshape(curves, (-1, 2, _MOST_BINS)).swapaxes(0, 1).copy()
        had_gaps = np.asarray(~is_known.all(axis=0))
        return cls(np.array(columns, np.intp), centres, scales, low, high, units, effects, had_gaps)

    def factors(self, X: Floats) -> Floats:
        """On the size of each row's error."""
        product = np.ones(len(X))
        for at, centres, scales in zip(self.columns, self.centres, self.scales, strict=True):
            product *= np.interp(np.nan_to_num(X[:, at], nan=self.low[at]), centres, scales)
        return product

    def novelty(self, X: Floats) -> Floats:
        """The variance that each row's unfamiliar cells add."""
        beyond = np.fmax(np.maximum(self.low - X, X - self.high), 0).clip(max=1e150)
        steps = np.divide(beyond, self.units, out=np.sign(beyond), where=self.units > 0)
        squares = np.where(np.isnan(X), ~self.had_gaps, steps.clip(max=1e6) ** 2)
        return np.asarray(squares @ self.effects)


def scale_curve(values: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Some rising values, and the mean of the absolute errors near each."""
    bins = _bins(values)
    sizes = np.bincount(bins)
    scales = (np.bincount(bins, errors) / sizes).clip(min=_LEAST_SCALE * errors.mean() or 1)
    return np.bincount(bins, values) / sizes, scales


def _bins(values: Floats, count: int | None = None) -> Indices:
    count = count or int(np.clip(len(values) // _FEWEST_IN_A_BIN, 1, _MOST_BINS))
    edges = np.quantile(values, np.arange(1, count) / count)
    # A value that many rows share gets a bin of its own, if it is the largest too.
    is_top = (values == values.max()) & (values.max() in edges)
    return np.unique(edges.searchsorted(values) + is_top, return_inverse=True)[1]


def _explained(values: Floats, bins: Indices) -> float:
    """The variance of the bins' means."""
    return float(np.var((np.bincount(bins, values) / np.bincount(bins))[bins]))


def _significance(errors: Floats, bins: Indices, n_tests: int) -> float:
    """The chi-squared statistic of the bins' mean errors, over the least that is no luck."""
    roots = np.sqrt(errors)  # Nearly normal, as the errors are not.
    statistic = len(errors) * _explained(roots, bins) / (roots.var() or 1)
    return float(statistic / chdtri(max(bins.max(), 1), _FALSE_DISCOVERY / n_tests))
