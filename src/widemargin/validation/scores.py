"""A model's responses to rows that it was not fitted on, and the scores that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats, Indices
from widemargin.validation import formulas
from widemargin.validation.formulas import Values, ranks, wilson_interval
from widemargin.validation.metrics import Interval, Metric, metrics_of

# Many rows have a narrow interval, whose ends need fewer resamples to be as precise.
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_ROWS = 1000, 100, 2_000_000
_DRAWN_AT_ONCE = 2**16
_CURVE_POINTS = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class Scores:
    """Each array has an entry for each validation row of each split, split after split."""

    rows: Indices
    """Their numbers, among the rows that were split."""
    truth: Values
    """Class codes, or values."""
    weights: Floats | None = None
    splits: Indices | None = None
    """The number of each entry's split. None if there is only one."""
    outputs: Floats | None = None
    """A column for each target, or for each class, larger where the model favours it. A model of
    classes may give only its labels."""
    variance: Floats | None = None
    """Of each output, where the model has one. NaN in the entries that a sample leaves out."""
    labels: Indices | None = None
    """The classes that the model chose. None in regression."""
    margins: NDArray[Any] | None = None
    """How sure each of those is."""
    pairwise: NDArray[Any] | None = None
    """For models that vote in pairs, the decision values of the true class against each class."""
    probabilities: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        """From those of each split."""
        arrays: dict[str, Any] = {}
        for field in fields(cls):
            pieces = [getattr(part, field.name) for part in parts]
            if all(piece is not None for piece in pieces):
                arrays[field.name] = np.concatenate(pieces)
        arrays["splits"] = np.arange(len(parts)).repeat([len(part.rows) for part in parts])
        return cls(**arrays)

    def __getitem__(self, entries: Values) -> "Scores":
        return replace(self, **{n: a[entries] for n, a in vars(self).items() if a is not None})

    @property
    def predicted(self) -> Values:
        """Each row's class, or its value."""
        if self.labels is not None:
            return self.labels
        assert self.outputs is not None
        return self.outputs[:, 0]

    def by_split(self) -> Iterator[Indices]:
        splits = np.zeros(len(self.rows)) if self.splits is None else self.splits
        return (np.flatnonzero(splits == split) for split in np.unique(splits))

    def first_entries(self) -> Indices:
        """One for each row, however often the folds repeat."""
        return np.sort(np.unique(self.rows, return_index=True)[1])

    def floored(self, floor: float | None) -> "Scores":
        if floor is None or self.outputs is None:
            return self
        return replace(self, outputs=self.outputs.clip(min=floor))

    def true_scores(self) -> Floats | None:
        """The probability of each row's true class, or failing that its class score."""
        own = np.arange(len(self.truth)), self.truth
        scores = self.outputs if self.probabilities is None else self.probabilities
        if scores is not None:
            return np.asarray(scores[own])
        if self.pairwise is None:
            return None
        # A fold may lack a class, whose pairs then have no value.
        is_rival = np.isfinite(self.pairwise)
        is_rival[own] = False
        worst = self.pairwise.min(axis=1, where=is_rival, initial=np.inf).astype(np.float64)
        return np.asarray(np.where(np.isfinite(worst), worst, worst.min()))

    def decisions(self) -> Floats | None:
        """How far the second of two classes is favoured. None unless the rows have just those."""
        if self.outputs is None or self.outputs.shape[1] != 2 or self.labels is None:
            return None
        is_sound = self.truth.min() == 0 and self.truth.max() == 1
        return self.outputs[:, 1] - self.outputs[:, 0] if is_sound else None

    def response(self, metric: Metric) -> Values | None:
        """What the metric reads."""
        if metric.reads == "decisions":
            return self.decisions()
        return self.probabilities if metric.reads == "probabilities" else self.predicted

    def score(self, metric: Metric) -> float:
        """NaN where the metric is undefined on these rows."""
        response = self.response(metric)
        return np.nan if response is None else metric.score(self.truth, response, self.weights)

    def fold_scores(self, metric: Metric) -> tuple[float, ...]:
        return tuple(self[entries].score(metric) for entries in self.by_split())

    def interval(self, metric: Metric, groups: Indices | None = None) -> Interval | None:
        """Of 95% confidence: Wilson's for the accuracy of independent rows of equal weight, and
        otherwise the percentile bootstrap. None where the metric is undefined, and for a single
        row or group, which says nothing of the spread."""
        truth, weights, response = self.truth, self.weights, self.response(metric)
        if response is None or np.isnan(score := self.score(metric)):
            return None
        if metric.name == "accuracy" and groups is None and weights is None:
            return wilson_interval(int(np.sum(truth == response)), len(truth))
        everything = np.arange(len(truth))
        units = everything if groups is None else np.unique(groups, return_inverse=True)[1]
        if (n_units := int(units.max()) + 1) < 2:
            return None
        is_share = metric.name in metrics_of("classification") and not metric.is_loss
        if is_share and score in (0, 1):
            # Every resample would agree, so the class with the least evidence sets the bound.
            fewest = min(len(np.unique(units[truth == code])) for code in np.unique(truth))
            return wilson_interval(int(score) * fewest, fewest)

        response = ranks(response) if is_share and metric.reads == "decisions" else response
        count = min(max(_RESAMPLED_ROWS // len(truth), _FEWEST_RESAMPLES), _MOST_RESAMPLES)
        random, scores = np.random.default_rng(0), []
        needs_both = metric.two_classes and np.ptp(truth)
        for batch in np.array_split(np.arange(count), 1 + count * n_units // _DRAWN_AT_ONCE):
            for rows in random.integers(n_units, size=(len(batch), n_units)):
                if groups is not None:
                    rows = everything.repeat(np.bincount(rows, minlength=n_units)[units])
                own, masses = truth.take(rows), None if weights is None else weights.take(rows)
                is_empty = masses is not None and not masses.any()
                if not is_empty and (not needs_both or (own != own[0]).any()):
                    scores.append(metric.score(own, response.take(rows, axis=0), masses))
        low, high = np.nanpercentile(scores, [2.5, 97.5])
        return float(low), float(high)


class Ranking:
    """How well the `positive` one of two classes is found, at some falling thresholds."""

    def __init__(self, truth: Values, decisions: Floats, positive: int) -> None:
        self.positive = positive
        truth, decisions = 1 * (truth == positive), decisions if positive else -decisions
        self.roc_auc = formulas.roc_auc(truth, decisions)
        self.average_precision = formulas.average_precision(truth, decisions, positive=1)
        _, _, places, counts = np.unique_all(-decisions)
        found, flagged = np.bincount(places, truth).cumsum(), counts.cumsum()
        kept = np.unique(np.linspace(0, len(found), _CURVE_POINTS).round().astype(int))
        self.recall, self.alarms = (np.r_[0, n / n[-1]][kept] for n in (found, flagged - found))
        self.precision = np.r_[1, found / flagged][kept]
