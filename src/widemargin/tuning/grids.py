"""The default candidates: for each family, ladders of values that follow from the data.

The values of C and of the RBF gamma are powers of two. The coarse ones are odd powers, as in
LIBSVM's grid, so that the results of the two can be compared point by point. In regression, C and
epsilon are multiplied by the labels' spread, so that the labels' unit makes no difference.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from widemargin.engine.rows import Rows, is_sparse
from widemargin.search.stages import Indices
from widemargin.tuning.problem import Problem
from widemargin.tuning.recipes import RECIPES
from widemargin.tuning.resources import Resources
from widemargin.tuning.result import Family
from widemargin.tuning.setting import Setting, assemble

# Up to here fits cost little, and the scores are too noisy to show the way uphill.
_FEW_ROWS = 1500
# How far a range may widen beyond its coarse values, in powers of two.
_REACH = 10
_DEGREES = (2, 3, 4, 5, 7, 9, 12, 15)
_TUBES = (1 / 512, 1 / 128, 1 / 32, 1 / 8, 1 / 4, 1 / 2)
_NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)


@dataclass(frozen=True)
class Axis:
    """The values that one option may take."""

    ladder: tuple[Any, ...]
    coarse: tuple[Any, ...]
    """The rungs that are always scored."""
    stride: int = 1
    """The number of rungs in a coarse step. With 0, only the fine stage moves."""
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


def plan_grids(
    problem: Problem, rows: Indices, n_train: int, seed: int, resources: Resources
) -> Iterator[Grid]:
    """Measure these rows under each preprocessing. No fold trains on fewer than `n_train` rows."""
    choices, broad = problem.choices, problem.X.shape[0] <= _FEW_ROWS
    X, y = problem.X[rows], problem.labels.searched[rows]
    for preprocessing in _preprocessings(problem):
        spread = _measure(X, y, preprocessing, seed, resources)
        for family in choices.families_behind(preprocessing.recipe):
            defaults = _default_axes(family, spread, n_train, broad=broad)
            if problem.target_unit and family != "knn":
                defaults |= _regression_axes(defaults["C"], problem.target_unit)
            axes = {
                name: Axis(values, values, named=True)
                if (values := choices.values.get(name))
                else defaults[name]
                for name in problem.options(family)
            }
            variants = product(choices.optional("class_weight"), choices.optional("virtual"))
            for weight, virtual in [(None, None)] if family == "knn" else variants:
                base = replace(preprocessing, family=family, class_weight=weight, virtual=virtual)
                yield Grid(base, axes)


def _preprocessings(problem: Problem) -> Iterator[Setting]:
    choices = problem.choices
    every_recipe = problem.image and "recipe" not in choices.values
    for recipe in (None, *RECIPES) if every_recipe else choices.optional("recipe"):
        steps = choices.optional("select"), problem.scales(recipe), choices.optional("pca")
        for select, scale, pca in product(*steps):
            yield problem.setting("knn", recipe=recipe, select=select, scale=scale, pca=pca)


def _measure(X: Rows, y: Any, setting: Setting, seed: int, resources: Resources) -> _Spread:
    if steps := setting.steps(seed)[:-1]:
        try:
            X = assemble(steps, resources.threads).fit_transform(X, y)
        except ValueError:  # Its candidates fail too, and give the reason.
            return _Spread(1.0, 1.0)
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


def _regression_axes(costs: Axis, unit: float) -> dict[str, Axis]:
    """Classes lie at -1 and 1 to an SVM, and seldom overlap as much as noisy values do."""
    ladder, coarse = (tuple(C * unit / 4 for C in rungs) for rungs in (costs.ladder, costs.coarse))
    return {
        "C": replace(costs, ladder=ladder, coarse=coarse),
        "epsilon": Axis(tuple(unit * share for share in _TUBES), (unit / 8,), stride=0),
    }


def _powers(lowest: int, highest: int) -> Axis:
    return Axis(
        ladder=tuple(2.0**power for power in range(lowest - _REACH, highest + _REACH + 1)),
        coarse=tuple(2.0**power for power in range(lowest, highest + 1, 2)),
        stride=2,
    )


def _only(value: float) -> Axis:
    return Axis((value,), (value,))
