"""Conformal intervals and sets, from a model's errors on rows that it was not fitted on.

A new row's error is as likely to take any rank among n earlier ones. So with a probability of at
least k / (n + 1) it is no larger than the kth (Vovk, Gammerman and Shafer, Algorithmic Learning in
a Random World, 2005). The errors here are those of the folds' models, which stand in for the refit.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError
from widemargin.validation.folds import Indices
from widemargin.validation.scores import Scores

Floats = NDArray[np.float64]

# All empirical.
_MOST_ERRORS = 2000
_MOST_BINS, _FEWEST_IN_A_BIN = 8, 100
_LEAST_SCALE = 0.1
"""As a share of the mean error. A bin without errors says little of the rows near its edge."""


@dataclass(frozen=True, eq=False)
class Conformal:
    errors: Floats
    """Rising. For values |y - prediction| / scale, and for classes minus the true one's score."""
    centres: Floats
    """Rising predictions. Empty for classes."""
    scales: Floats
    """The mean error near each of the centres, so that intervals widen where errors do."""

    @classmethod
    def of_values(cls, folds: Scores) -> "Conformal":
        errors = np.abs(folds.truth - folds.predicted)
        n_bins = np.clip(len(folds.first_entries()) // _FEWEST_IN_A_BIN, 1, _MOST_BINS)
        edges = np.quantile(folds.predicted, np.arange(1, n_bins) / n_bins)
        bins = np.unique(edges.searchsorted(folds.predicted), return_inverse=True)[1]
        sizes = np.bincount(bins)
        centres = np.bincount(bins, folds.predicted) / sizes
        scales = (np.bincount(bins, errors) / sizes).clip(min=_LEAST_SCALE * errors.mean() or 1)
        scaled = errors / np.interp(folds.predicted, centres, scales)
        return cls(_order_statistics(scaled, folds), centres, scales)

    @classmethod
    def of_classes(cls, folds: Scores, true_scores: Floats) -> "Conformal":
        return cls(_order_statistics(-true_scores, folds), np.empty(0), np.empty(0))

    def intervals(self, predicted: Floats, level: float, floor: float | None) -> Floats:
        """Each row's low and high end."""
        radii = self.largest_error(level) * np.interp(predicted, self.centres, self.scales)
        ends = np.column_stack([predicted - radii, predicted + radii])
        return ends if floor is None else ends.clip(min=floor)

    def sets(self, scores: Floats, predicted: Indices, level: float) -> NDArray[np.bool]:
        """Whether each class is in each row's set. The predicted one always is."""
        is_predicted = predicted[:, None] == np.arange(scores.shape[1])
        return np.asarray((-scores <= self.largest_error(level)) | is_predicted)

    def reaches(self, level: float) -> bool:
        return self._rank(level) <= len(self.errors)

    def largest_error(self, level: float) -> float:
        """That of this share of new rows."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(
                f"An interval's level cannot be {level!r}. Give a fraction between 0 and 1, such "
                "as 0.9."
            )
        if not self.reaches(level):
            highest = math.floor(1000 * len(self.errors) / (len(self.errors) + 1)) / 1000
            raise InputError(
                f"The model keeps {len(self.errors):,} errors from its folds, which are too few "
                f"for a level of {level:g}. Give at most {highest:g}."
            )
        return float(self.errors[self._rank(level) - 1])

    def _rank(self, level: float) -> int:
        return max(math.ceil(round(level * (len(self.errors) + 1), 9)), 1)


def _order_statistics(errors: Floats, folds: Scores) -> Floats:
    """Evenly spaced quantiles, one for each row. Without weights or repeats, the errors sorted."""
    weights = np.ones(len(errors)) if folds.weights is None else folds.weights
    weights = weights if weights.any() else weights + 1
    count = min(len(np.unique(folds.rows[weights > 0])), _MOST_ERRORS)
    shares = (np.arange(count) + 0.5) / count
    return np.asarray(np.quantile(errors, shares, method="inverted_cdf", weights=weights), float)
