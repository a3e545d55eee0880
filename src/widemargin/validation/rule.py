"""From class probabilities to a label, and what comes of it."""

from dataclasses import dataclass

import numpy as np

from widemargin.engine.rows import Floats
from widemargin.validation.folds import Indices
from widemargin.validation.formulas import Values


@dataclass(frozen=True)
class Rule:
    """Two classes have a threshold. More have costs, or else the most likely is chosen."""

    positive: int | None = None
    """The position of the class whose probability must reach the threshold."""
    threshold: float | None = None
    costs: tuple[float, ...] | None = None
    """Of missing a row of each class. The largest probability times cost is the cheapest guess."""

    def decide(self, probabilities: Floats) -> Indices:
        """Each row's class, as a position."""
        if self.positive is None or self.threshold is None:
            return np.asarray((probabilities * (self.costs or 1)).argmax(axis=1))
        is_positive = probabilities[:, self.positive] >= self.threshold
        return np.where(is_positive, self.positive, 1 - self.positive)

    def margins(self, probabilities: Floats) -> Floats:
        """How far each row is from another decision, in log odds."""
        costs = np.ones(probabilities.shape[1]) * (self.costs or 1)
        if self.threshold is not None:
            costs *= self.threshold
            costs[self.positive] = 1 - self.threshold
        second, first = logarithms(np.sort(probabilities * costs, axis=1)[:, -2:]).T
        return np.asarray(first - second)


@dataclass(frozen=True)
class Counts:
    """The rows of two classes, by what a threshold makes of them."""

    threshold: float
    found: int
    missed: int
    false_alarms: int
    rejected: int
    """The negative rows that are rightly left alone."""

    @classmethod
    def of(cls, threshold: float, is_positive: Values, is_flagged: Values) -> "Counts":
        cells = np.bincount(2 * ~is_positive + ~is_flagged, minlength=4)
        return cls(threshold, *cells.tolist())

    @property
    def flagged(self) -> int:
        return self.found + self.false_alarms

    @property
    def recall(self) -> float | None:
        """None without a positive row."""
        return self.found / positives if (positives := self.found + self.missed) else None

    @property
    def precision(self) -> float | None:
        """None without a flagged row."""
        return self.found / self.flagged if self.flagged else None


def logarithms(probabilities: Floats) -> Floats:
    """Finite even for a probability of 0."""
    return np.asarray(np.log(probabilities.clip(min=np.finfo(float).tiny)))
