"""Values so far from all others that they can only be mistakes, such as a slip of the unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# All empirical.
_FEWEST_VALUES = 20
_MOST_SHARE, _MOST_OF_FEW = 0.005, 2
_RANGES = 5
"""How far an outlier lies from the rest, in the rest's ranges."""
_TAIL, _TAIL_SPREADS = 5, 30
"""And in the spread of the rest's last few, which is wide where a long tail is natural."""


def usual_range(values: NDArray[Any]) -> tuple[float, float]:
    """The least and the greatest value that is no outlier. NaN is ignored."""
    ranked = np.sort(values[~np.isnan(values)]).astype(np.float64)
    if len(ranked) < _FEWEST_VALUES:
        return ranked.min(initial=np.inf), ranked.max(initial=-np.inf)
    return -_usual_end(-ranked[::-1]), _usual_end(ranked)


def _usual_end(ranked: NDArray[np.float64]) -> float:
    most = max(int(_MOST_SHARE * len(ranked)), _MOST_OF_FEW)
    ends = np.arange(len(ranked) - most - 1, len(ranked) - 1)
    with np.errstate(over="ignore"):
        gaps, ranges = ranked[ends + 1] - ranked[ends], ranked[ends] - ranked[most]
        least = np.maximum(_RANGES * ranges, _TAIL_SPREADS * (ranked[ends] - ranked[ends - _TAIL]))
    cuts = ends[(gaps > least) & (ranges > 0)]
    return float(ranked[cuts[0] if len(cuts) else -1])
