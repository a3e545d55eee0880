"""The settings to search: a grid for each model under each preprocessing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from widemargin.engine.rows import Rows
from widemargin.families.ranges import Axis, Extent, Value
from widemargin.tuning.problem import Problem
from widemargin.tuning.recipes import RECIPES
from widemargin.tuning.setting import Setting

# Up to here fits cost little, and the scores are too noisy to show the way uphill.
_FEW_ROWS = 1500


@dataclass(frozen=True, eq=False)
class Grid:
    """The settings of one model under one preprocessing."""

    base: Setting
    axes: Mapping[str, Axis] = field(default_factory=dict)

    @property
    def fully_named(self) -> bool:
        return all(axis.named for axis in self.axes.values())

    @property
    def has_step_limit(self) -> bool:
        """Whether a slow setting may be dropped. One that the user named may not."""
        model = self.base.model
        return model.has_step_limit and model.path in self.axes and not self.axes[model.path].named

    def coarse(self) -> list[Setting]:
        return self._product([axis.coarse for axis in self.axes.values()])

    def middle(self) -> list[Setting]:
        """The least that stands for the grid: one setting, or all if they cost no more."""
        if self.base.model.path_is_free:
            return self.coarse()
        return self._product([[axis.coarse[len(axis.coarse) // 2]] for axis in self.axes.values()])

    def around(self, setting: Setting, steps: Sequence[int], *, fine: bool) -> list[Setting]:
        """The settings that lie one of these steps away on every axis."""
        return self._product(
            [axis.near(setting[name], steps, fine=fine) for name, axis in self.axes.items()]
        )

    def _product(self, values: Sequence[Sequence[Value]]) -> list[Setting]:
        points = (dict(zip(self.axes, point, strict=True)) for point in product(*values))
        return [self.base.with_values(**point) for point in points]


def plan_grids(
    problem: Problem, sample: Problem, n_train: int, seed: int, threads: int | None
) -> Iterator[Grid]:
    """Measure the sample under each preprocessing. No fold trains on fewer than `n_train` rows."""
    is_small = problem.X.shape[0] <= _FEW_ROWS
    for switches in _preprocessings(problem):
        choices = problem.choices.behind(switches["view"])
        extents: dict[bool, Extent] = {}
        for model in problem.models(switches["recipe"], switches["view"]):
            base = problem.setting(model, **switches)
            if model.needs_non_negative not in extents:
                X = _preprocessed(sample, base, seed, threads)
                extents[model.needs_non_negative] = Extent(
                    X, n_train, is_small, base.traits.target_unit
                )
            axes = {
                name: Axis(named, named, named=True)
                if (named := choices.values.get(name))
                else axis
                for name, axis in model.ranges(extents[model.needs_non_negative]).items()
            }
            for variant in product(*map(choices.optional, model.switches)):
                yield Grid(replace(base, **dict(zip(model.switches, variant, strict=True))), axes)


def _preprocessings(problem: Problem) -> Iterator[dict[str, Any]]:
    optional = problem.choices.optional
    every_recipe = problem.image and "recipe" not in problem.choices.values
    recipes = (None, *RECIPES) if every_recipe else optional("recipe")
    for target, recipe, view in product(optional("target"), recipes, optional("view")):
        for rest in product(optional("select"), problem.scales(recipe, view), optional("pca")):
            names = "target", "recipe", "view", "select", "scale", "pca"
            yield dict(zip(names, (target, recipe, view, *rest), strict=True))


def _preprocessed(sample: Problem, setting: Setting, seed: int, threads: int | None) -> Rows:
    steps = setting.pipeline(seed, threads, final=FunctionTransformer())
    try:
        return steps.fit_transform(sample.X, sample.searched(setting.target)).astype(np.float64)
    except ValueError:  # Its candidates fail too, and give the reason.
        return np.zeros((1, 1))
