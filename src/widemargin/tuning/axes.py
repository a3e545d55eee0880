"""The values that a search tries, which follow from the size of the preprocessed rows.

The values of C and of most gammas are powers of two. The coarse ones are odd powers, as in LIBSVM's
grid, so that the results of the two can be compared point by point. Every range is empirical, and
the search widens one that turns out too narrow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from widemargin.engine.kernels import KERNELS
from widemargin.engine.rows import Rows, is_sparse

Value = str | int | float

# How far a range may widen beyond its coarse values, in powers of two.
_WIDENING = 10
_DEGREES = (2, 3, 4, 5, 7, 9, 12, 15)


@dataclass(frozen=True)
class Axis:
    """The values that one option may take."""

    values: tuple[Value, ...]
    coarse: tuple[Value, ...]
    """Those that are always scored."""
    stride: int = 1
    """The number of values in a coarse step. With 0, only the fine stage moves."""
    named: bool = False
    """Whether the user gave the values."""

    def near(self, value: Value, steps: Sequence[int], *, fine: bool) -> list[Value]:
        if self.named:
            return list(self.values)
        here = self.values.index(value)
        places = (here + step * (1 if fine else self.stride) for step in steps)
        return [self.values[place] for place in places if 0 <= place < len(self.values)]


def powers(lowest: int, highest: int, unit: float = 1) -> Axis:
    values = tuple(2.0**at * unit for at in range(lowest - _WIDENING, highest + _WIDENING + 1))
    return Axis(values, values[_WIDENING:-_WIDENING:2], stride=2)


def only(value: Value) -> Axis:
    return Axis((value,), (value,))


@dataclass(frozen=True, eq=False)
class Extent:
    """The size of a problem, and of its rows under one preprocessing."""

    X: Rows
    """Some of the preprocessed rows, in float64."""
    n_train: int
    """The fewest rows that a fold trains on."""
    is_small: bool
    """Whether fits cost little, and scores are too noisy to show the way uphill."""
    unit: float
    """The spread of the labels, in regression."""
    is_regression: bool

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean squared distances from the centroid and from the origin."""
        X = self.X
        with np.errstate(over="ignore", invalid="ignore"):
            centroid = np.sum(np.square(X.mean(axis=0)))
            if is_sparse(X):
                variance = np.sum(np.square(X.data)) / X.shape[0] - centroid
            else:
                variance = X.var(axis=0).sum()
        if not 1e-100 < variance <= variance + centroid < 1e100:
            return 1.0, 1.0
        return float(variance), float(variance + centroid)

    def unit_power(self, quantity: str) -> int:
        """The odd power of two nearest to the gamma at which typical rows have exp(-2)."""
        size = self.moments[0]
        if quantity not in ("dot", "sqeuclidean"):
            # The chi-squared distance is at most this one, and near it where rows have zeros.
            n_rows = self.X.shape[0]
            others = self.X[np.random.default_rng(0).permutation(n_rows)]
            size = float(np.clip(abs(self.X - others).sum() / n_rows / 2 or 1, 1e-100, 1e100))
        return 2 * round((-math.log2(size) - 1) / 2) + 1


def kernel_ranges(name: str, extent: Extent) -> dict[str, Axis]:
    """A range for each of a kernel's parameters."""
    kernel = KERNELS[name]
    unit = extent.unit_power(kernel.quantity)
    axes = {"degree": Axis(_DEGREES, (2, 3, 5, 9)), "coef0": only(0.0)}
    if "degree" in kernel.parameters:
        # Rows far from the origin bring their own constant term. Either way a typical row has a
        # kernel value of 1 with itself, so one range of the penalty serves every degree.
        variance, energy = extent.moments
        coef0 = 0.0 if energy > 2 * variance else 0.5
        axes |= {"gamma": only(float(f"{(1 - coef0) / energy:.2g}")), "coef0": only(coef0)}
    elif kernel.quantity == "dot":
        axes["gamma"] = powers(unit - 6, unit)
    else:
        below, above = (10, 4) if extent.is_small else (2, 2)
        axes["gamma"] = powers(unit - below, unit + above)
    return {parameter: axes[parameter] for parameter in kernel.parameters}
