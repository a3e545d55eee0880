"""Conformal intervals and sets, from a model's errors on rows that it was not fitted on.

A new row's error is as likely to take any rank among n earlier ones. So with a probability of at
least k / (n + 1) it is no larger than the kth (Vovk, Gammerman and Shafer, Algorithmic Learning in
a Random World, 2005). The errors here are those of the folds' models, which stand in for the refit.

The error of a value is measured in that row's own scale, so that intervals are wide where errors
are large. That scale is the product of the model's predictive standard deviation, a function of the
prediction, and the factors of `Spread`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats, Indices
from widemargin.errors import InputError
from widemargin.validation.scores import Scores
from widemargin.validation.spread import Spread, scale_curve

_MOST_ERRORS = 2000


@dataclass(frozen=True, eq=False)
class Conformal:
    errors: Floats
    """Rising. For values |y - prediction| / scale, and for classes minus the true one's score."""
    centres: Floats
    """Rising predictions. Empty for classes."""
    scales: Floats
    """The mean error near each of the centres."""
    residuals: Floats | None = None
    """Rising: the errors with their signs. Without them, either sign is as likely."""
    spread: Spread | None = None

    @classmethod
    def of_values(cls, folds: Scores, X: Floats, are_levels: Sequence[bool]) -> "Conformal":
        """X has the columns of all the rows that were split, as `Spread` takes them."""
        predicted = folds.predicted
        deviations = 1.0 if folds.variance is None else folds.variance[:, 0] ** 0.5
        residuals = (folds.truth - predicted) / deviations
        centres, scales = scale_curve(predicted, np.abs(residuals))
        residuals /= np.interp(predicted, centres, scales)
        spread = Spread.fit(X, are_levels, folds, np.abs(residuals))
        residuals /= spread.factors(X[folds.rows])
        errors, signed = (_order_statistics(each, folds) for each in (np.abs(residuals), residuals))
        return cls(errors, centres, scales, signed, spread)

    @classmethod
    def of_classes(cls, folds: Scores, true_scores: Floats) -> "Conformal":
        return cls(_order_statistics(-true_scores, folds), np.empty(0), np.empty(0))

    def sets(self, scores: Floats, predicted: Indices, level: float) -> NDArray[np.bool]:
        """Whether each class is in each row's set. The predicted one always is."""
        is_predicted = predicted[:, None] == np.arange(scores.shape[1])
        return np.asarray((-scores <= self.largest_error(level)) | is_predicted)

    def reaches(self, level: float) -> bool:
        return self._rank(level) <= len(self.errors)

    def largest_error(self, level: float) -> float:
        """That of this share of new rows."""
        _check_level(level)
        if not self.reaches(level):
            highest = math.floor(1000 * len(self.errors) / (len(self.errors) + 1)) / 1000
            raise InputError(
                f"The model keeps {len(self.errors):,} errors from its folds, which are too few "
                f"for a level of {level:g}. Give at most {highest:g}."
            )
        return float(self.errors[self._rank(level) - 1])

    def _rank(self, level: float) -> int:
        return max(math.ceil(round(level * (len(self.errors) + 1), 9)), 1)


class Predictive:
    """Each row's value is its prediction, plus one of the folds' errors in the row's own scale,
    plus a normal error for what is unfamiliar in the row."""

    def __init__(
        self, folds: Conformal, predicted: Floats, X: Floats, variance: Floats | None, floor: float
    ) -> None:
        """Of new rows. X and the variance are as in `Conformal.of_values`."""
        self.conformal, self.predicted, self.floor = folds, predicted, floor
        self.scales, novelty = np.interp(predicted, folds.centres, folds.scales), np.zeros(1)
        if spread := folds.spread:
            self.scales *= spread.factors(X) * (1 if variance is None else np.sqrt(variance))
            novelty = spread.novelty(X)
        usual = self.scales * np.sqrt(np.mean(folds.errors**2))
        self.std = np.sqrt(usual**2 + novelty)
        self.excess = self.std - usual
        """The part of `std` that is for unfamiliar cells."""

    def intervals(self, level: float) -> Floats:
        """Each row's low and high end."""
        radii = self.conformal.largest_error(level) * self.scales
        radii += NormalDist().inv_cdf((1 + level) / 2) * self.excess
        return (self.predicted[:, None] + np.outer(radii, [-1, 1])).clip(min=self.floor)

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """[row][level]. They rise with the level."""
        normal = [NormalDist().inv_cdf(_check_level(level)) for level in levels]
        errors, signed = self.conformal.errors, self.conformal.residuals
        signed = np.r_[-errors, errors] if signed is None else signed
        own = np.quantile(signed, levels, method="weibull")
        errors = np.outer(self.scales, own) + np.outer(self.excess, normal)
        return (self.predicted[:, None] + errors).clip(min=self.floor)


def _check_level(level: float) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"A level cannot be {level!r}. Give a fraction between 0 and 1, as 0.9.")
    return level


def _order_statistics(errors: Floats, folds: Scores) -> Floats:
    """Evenly spaced quantiles, one for each row. Without weights or repeats, the errors sorted."""
    weights = np.ones(len(errors)) if folds.weights is None else folds.weights
    weights = weights if weights.any() else weights + 1
    count = min(len(np.unique(folds.rows[weights > 0])), _MOST_ERRORS)
    shares = (np.arange(count) + 0.5) / count
    return np.asarray(np.quantile(errors, shares, method="inverted_cdf", weights=weights), float)
