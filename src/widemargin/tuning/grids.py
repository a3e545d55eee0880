"""The default candidates: for each family, ladders of values that follow from the data.

The values of C and of the RBF gamma are powers of two. The coarse ones are odd powers, as in
LIBSVM's grid, so that the results of the two can be compared point by point.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from widemargin.tuning.features import Matrix, is_sparse
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Family
from widemargin.tuning.setting import FAMILY_OPTIONS, Setting

# Up to here fits cost little, and the scores are too noisy to show the way uphill.
_FEW_ROWS = 1500
# How far a range may widen beyond its coarse values, in powers of two.
_REACH = 10
_DEGREES = (2, 3, 4, 5, 7, 9, 12, 15)
_NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)


@dataclass(frozen=True)
class Axis:
    """The values that one option may take."""

    ladder: tuple[Any, ...]
    coarse: tuple[Any, ...]
    """The rungs that are always scored."""
    stride: int = 1
    """The number of rungs in a coarse step."""
    named: bool = False
    """Whether the user gave the values."""

    def near(self, value: Any, steps: Sequence[int], *, fine: bool) -> list[Any]:
        if self.named:
            return list(self.ladder)
        here = self.ladder.index(value)
        rungs = (here + step * (1 if fine else self.stride) for step in steps)
        return [self.ladder[rung] for rung in rungs if 0 <= rung < len(self.ladder)]


@dataclass(frozen=True, eq=False)
class Grid:
    """The settings of one family under one preprocessing."""

    base: Setting
    axes: Mapping[str, Axis]

    @property
    def fully_named(self) -> bool:
        return all(axis.named for axis in self.axes.values())

    @property
    def has_budget(self) -> bool:
        """Whether a slow setting may be dropped. A large C makes it slow, so the user's may not."""
        return "C" in self.axes and not self.axes["C"].named

    def coarse(self) -> list[Setting]:
        return self._product([axis.coarse for axis in self.axes.values()])

    def around(self, setting: Setting, steps: Sequence[int], *, fine: bool) -> list[Setting]:
        """The settings that lie one of these steps away on every axis."""
        return self._product(
            [axis.near(getattr(setting, n), steps, fine=fine) for n, axis in self.axes.items()]
        )

    def _product(self, values: Sequence[Sequence[Any]]) -> list[Setting]:
        points = (dict(zip(self.axes, point, strict=True)) for point in product(*values))
        return [replace(self.base, **point) for point in points]


@dataclass(frozen=True)
class _Spread:
    """The size of the preprocessed rows, which sets the scale of every kernel."""

    variance: float
    """The mean squared distance from the centroid."""
    energy: float
    """The mean squared distance from the origin."""


def plan_grids(problem: Problem, sample: Matrix, n_train: int, seed: int) -> Iterator[Grid]:
    """Measure `sample` under each preprocessing. No fold trains on fewer than `n_train` rows."""
    choices = problem.choices
    for scale, pca in product(problem.scales, choices.optional("pca")):
        preprocessing = Setting(family="knn", scale=scale, pca=pca)
        spread = _measure(sample, preprocessing, seed)
        for family in choices.families:
            defaults = _default_axes(family, spread, n_train, broad=len(problem.y) <= _FEW_ROWS)
            axes = {
                name: Axis(values, values, named=True)
                if (values := choices.values.get(name))
                else defaults[name]
                for name in FAMILY_OPTIONS[family]
            }
            for weight in [None] if family == "knn" else choices.optional("class_weight"):
                yield Grid(replace(preprocessing, family=family, class_weight=weight), axes)


def _measure(X: Matrix, setting: Setting, seed: int) -> _Spread:
    for step in setting.steps(seed)[:-1]:
        X = step.kind(**step.arguments).fit_transform(X)
    X = X.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        centroid = np.sum(np.square(X.mean(axis=0)))
        if is_sparse(X):
            variance = np.sum(np.square(X.data)) / X.shape[0] - centroid
        else:
            variance = X.var(axis=0).sum()
    if not 1e-100 < variance <= variance + centroid < 1e100:
        return _Spread(1.0, 1.0)
    return _Spread(float(variance), float(variance + centroid))


def _default_axes(family: Family, spread: _Spread, n_train: int, *, broad: bool) -> dict[str, Axis]:
    """Every range here is empirical. The search widens one that turns out too narrow."""
    # The odd power of two nearest to the gamma at which a typical pair of rows has exp(-2).
    unit = 2 * round((-math.log2(spread.variance) - 1) / 2) + 1
    match family:
        case "linear":
            return {"C": _powers(unit - 2, unit + (8 if broad else 4))}
        case "rbf" if broad:
            return {"gamma": _powers(unit - 10, unit + 4), "C": _powers(-1, 13)}
        case "rbf":
            return {"gamma": _powers(unit - 2, unit + 2), "C": _powers(1, 7)}
        case "poly":
            # Rows far from the origin bring their own constant term. Either way a typical row
            # has a kernel value of 1 with itself, so one range of C serves every degree.
            coef0 = 0.0 if spread.energy > 2 * spread.variance else 0.5
            return {
                "degree": Axis(_DEGREES, (2, 3, 5, 9)),
                "gamma": _only(float(f"{(1 - coef0) / spread.energy:.2g}")),
                "coef0": _only(coef0),
                "C": _powers(1, 7),
            }
        case "sigmoid":
            return {"gamma": _powers(unit - 6, unit), "coef0": _only(0.0), "C": _powers(-1, 7)}
        case "knn":
            ladder = tuple(k for k in _NEIGHBORS if k <= n_train)
            return {"neighbors": Axis(ladder, ladder[:8])}


def _powers(lowest: int, highest: int) -> Axis:
    return Axis(
        ladder=tuple(2.0**power for power in range(lowest - _REACH, highest + _REACH + 1)),
        coarse=tuple(2.0**power for power in range(lowest, highest + 1, 2)),
        stride=2,
    )


def _only(value: float) -> Axis:
    return Axis((value,), (value,))
