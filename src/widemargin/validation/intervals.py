"""95% confidence intervals for a score on rows that played no part in the fit."""

import math

import numpy as np

from widemargin.validation.folds import Indices
from widemargin.validation.formulas import Values, ranks
from widemargin.validation.metrics import Interval, Metric, metrics_of

_Z = 1.959963984540054
"""The normal distribution has 95% of its mass within this many standard deviations."""
# Many rows have a narrow interval, whose ends need fewer resamples to be as precise.
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_ROWS = 1000, 100, 2_000_000
_DRAWN_AT_ONCE = 2**16


def confidence_interval(
    metric: Metric, truth: Values, response: Values, groups: Indices | None = None
) -> Interval | None:
    """Wilson's interval for accuracy on independent rows, and otherwise the percentile bootstrap.

    None where there is a single row or group, which says nothing of the spread.
    """
    if metric.name == "accuracy" and groups is None:
        return wilson_interval(int(np.sum(truth == response)), len(truth))
    units = np.arange(len(truth)) if groups is None else np.unique(groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    if n_units < 2:
        return None
    is_share = metric.name in metrics_of("classification") and not metric.is_loss
    if is_share and (score := metric.score(truth, response)) in (0, 1):
        # Every resample would agree, so the class with the least evidence sets the bound.
        fewest = min(len(np.unique(units[truth == code])) for code in np.unique(truth))
        return wilson_interval(int(score) * fewest, fewest)

    if is_share and metric.reads == "decisions":
        response = ranks(response)
    count = min(max(_RESAMPLED_ROWS // len(truth), _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    generator, scores, needs_both = np.random.default_rng(0), [], metric.two_classes * np.ptp(truth)
    for batch in np.array_split(np.arange(count), 1 + count * n_units // _DRAWN_AT_ONCE):
        for rows in generator.integers(n_units, size=(len(batch), n_units)):
            if groups is not None:
                rows = np.arange(len(truth)).repeat(np.bincount(rows, minlength=n_units)[units])
            own = truth.take(rows)
            if not needs_both or (own != own[0]).any():
                scores.append(metric.score(own, response.take(rows, axis=0)))
    low, high = np.nanpercentile(scores, [2.5, 97.5])
    return float(low), float(high)


def wilson_interval(right: int, total: int) -> Interval:
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    radius = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - radius if right else 0.0, centre + radius if right < total else 1.0
