"""What is to be predicted and how it is judged, and the rule of decision that serves this best."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from widemargin.engine.rows import Floats, Indices
from widemargin.validation.formulas import Values, wilson_interval
from widemargin.validation.metrics import Metric

# All empirical.
_FEWEST_FLAGGED = 10
"""The precision of fewer rows is luck."""
_MOST_THRESHOLDS = 50
_PRIOR_POWERS = np.linspace(0, 1.2, 13)
_HIGHEST_THRESHOLD = 1 - 1e-6
"""An SVM's probabilities stop just short of 1."""


@dataclass(frozen=True)
class Rule:
    """From probabilities to a label: by a threshold, by costs, or else the most likely class."""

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
class Task:
    """Classes or values, and the metric.

    Decisions aim at a recall, a precision or the least cost. With none of these goals, they aim
    at the best score by the metric.
    """

    metric: Metric
    classes: tuple[str, ...] = ()
    """Their names, in the order of their codes. Empty in regression."""
    positive: int | None = None
    """The position of the class that is to be found. None unless there are two."""
    recall: float | None = None
    precision: float | None = None
    costs: tuple[float, ...] | None = None
    """Of missing a row of each class."""
    criterion: Metric | None = None
    """A proper score that chooses among the candidates, where the metric only reports."""

    @property
    def is_regression(self) -> bool:
        return self.metric.task == "regression"

    @property
    def n_outputs(self) -> int:
        """The columns of its `Scores`."""
        return len(self.classes) or 1

    @property
    def chooser(self) -> Metric:
        return self.criterion or self.metric

    @property
    def loss(self) -> str:
        """What a least-squares fit should minimise, to score well."""
        is_absolute = self.metric.name in ("mae", "mean_absolute_error_scorer")
        return "absolute" if is_absolute else "squared"

    @property
    def has_goal(self) -> bool:
        return bool(self.recall or self.precision or self.costs)

    @property
    def moves_decisions(self) -> bool:
        """Whether the most likely class may not be the one to predict."""
        return self.has_goal or self.metric.needs_thresholds

    @property
    def goal(self) -> str:
        """In words. Empty for the most likely class."""
        if self.recall:
            return f"a recall of {self.recall:g}"
        if self.precision:
            return f"a precision of {self.precision:g}"
        if self.costs:
            return "the least cost" if self.metric.name == "cost" else "the weights of the classes"
        return f"the best {self.metric.title}" if self.moves_decisions else ""

    def rule(self, probabilities: Floats, truth: Values, weights: Floats | None) -> Rule:
        weights = weights if weights is not None and weights.any() else None
        masses = np.ones(len(truth)) if weights is None else weights

        def merit(rule: Rule) -> float:
            return self.metric.merit(self.metric.score(truth, rule.decide(probabilities), weights))

        if self.positive is None:
            if self.costs or not self.moves_decisions:
                return Rule(costs=self.costs)
            # Dividing by the class sizes is best for balanced accuracy, and by a power for F1.
            sizes = np.bincount(truth, masses, probabilities.shape[1]) + masses.mean()
            costs = (((sizes.max() / sizes) ** power).round(3) for power in _PRIOR_POWERS[1:])
            return max([Rule(), *(Rule(costs=tuple(own.tolist())) for own in costs)], key=merit)
        if self.costs:  # Flagging a row pays where p * cost of a miss > (1 - p) * cost of an alarm.
            return Rule(self.positive, self.costs[1 - self.positive] / sum(self.costs))
        is_positive = truth == self.positive
        if not (self.moves_decisions and masses[is_positive].any()):
            return Rule(self.positive, 0.5)
        cuts = _Cuts(probabilities[:, self.positive], is_positive, masses)
        if self.recall:
            return Rule(self.positive, cuts.threshold(cuts.for_recall(self.recall)))
        if self.precision:
            return Rule(self.positive, cuts.threshold(cuts.for_precision(self.precision)))
        thresholds = sorted({0.5, *map(cuts.threshold, cuts.spread())}, key=lambda t: abs(t - 0.5))
        return max((Rule(self.positive, threshold) for threshold in thresholds), key=merit)


class _Cuts:
    """Each way to flag the rows of highest probability. Cut i flags the levels 0 to i."""

    def __init__(self, probabilities: Floats, is_positive: Values, weights: Floats) -> None:
        kept = weights > 0
        levels, places = np.unique(-probabilities[kept], return_inverse=True)
        self._levels = np.append(-levels, 0)
        self._found = np.bincount(places, (weights * is_positive)[kept]).cumsum()
        self._flagged = np.bincount(places, weights[kept]).cumsum()
        self._n_flagged = np.bincount(places).cumsum()
        self._n_positive = np.count_nonzero(is_positive[kept])
        # Any other cut adds only false alarms to one of these.
        self._useful = np.flatnonzero(np.diff(self._found, prepend=0) > 0)

    def for_recall(self, recall: float) -> int:
        """A new positive row ranks above the kth of n with the probability k / (n + 1)."""
        share = min(recall * (1 + 1 / self._n_positive), 1)
        return int(self._found.searchsorted(share * self._found[-1] * (1 - 1e-12)))

    def for_precision(self, precision: float) -> int:
        """The cut that finds most at this precision. Failing that, the one surely most precise."""
        precisions, cuts = self._found / self._flagged, self._useful
        is_many = self._n_flagged >= min(_FEWEST_FLAGGED, self._n_positive)
        if len(reaching := cuts[(is_many & (precisions >= precision))[cuts]]):
            return int(reaching[-1])
        hits = np.round(precisions * self._n_flagged).astype(int)
        return int(max(cuts, key=lambda at: wilson_interval(hits[at], self._n_flagged[at])[0]))

    def spread(self) -> list[int]:
        """A few, over the whole range of recall."""
        places = np.linspace(0, len(self._useful) - 1, _MOST_THRESHOLDS).round().astype(int)
        return list(np.unique(self._useful[places]))

    def threshold(self, cut: int) -> float:
        """A short decimal about halfway to the next level, so that it can be shown in full."""
        high, low = self._levels[cut : cut + 2].tolist()
        middle = (low + high) / 2
        rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 17))
        shortest = next((each for each in rounded if abs(each - middle) < (high - low) / 2), high)
        return float(min(shortest, _HIGHEST_THRESHOLD))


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
    def of(
        cls, threshold: float, is_positive: Values, is_flagged: Values, sizes: Values | None = None
    ) -> Self:
        cells = np.bincount(2 * ~is_positive + ~is_flagged, sizes, 4).astype(int)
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
