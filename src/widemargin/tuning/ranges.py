"""The search over ranges, for images, sparse rows and the models that the user names.

Each model under each preprocessing has a grid, whose coarse points come first. Then the search
climbs: it scores the neighbours of the grid's best until that has none left, which is how a range
widens at its edge. It does so in coarse steps, then in fine ones. On large data the coarse steps
are taken on a sample, and only the finalists and the fine steps see every row. On still larger data
those see a quarter, and only the settings that tie for the lead go on to all.

Images come with many recipes, so only the best few go on from the sample. Virtual copies share no
work, so they are tried last, on the leader alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, cast

import numpy as np
from sklearn.preprocessing import FunctionTransformer

from widemargin.engine.rows import Rows
from widemargin.tuning.clock import fit_work
from widemargin.tuning.families import Axis, Extent, Family, models_for, named_families, usual_model
from widemargin.tuning.labels import has_rare_class
from widemargin.tuning.loop import SAMPLE_ROWS, Search, Strategy, Trials
from widemargin.tuning.options import RECIPES, Choices, Value
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.problem import Problem
from widemargin.tuning.views import choices_behind

# All empirical.
_CLOSE = 0.015
"""A grid whose best comes this near the leader may yet overtake it."""
_QUARTERED_ROWS = 24_000
_TIED = 0.002
"""A setting this near the leader on a quarter of the rows may pass it on all. So may the best of
another grid from twice as far, since models gain unequally from more rows."""
_WORTHWHILE = 0.0005
"""The gain that earns another round on large data."""
_MOST_ROUNDS = 8
_IMAGE_FINALISTS = 3
_MOST_ERRORS_FOR_COPIES = 1000
"""Each error stands for some ten support vectors, and copies of many more cost too much."""

Settings = list[PipelineSetting]


@dataclass(frozen=True, eq=False)
class Grid:
    """The settings of one model under one preprocessing."""

    base: PipelineSetting
    axes: Mapping[str, Axis]

    @property
    def fully_named(self) -> bool:
        return all(axis.named for axis in self.axes.values())

    def coarse(self) -> Settings:
        return self._product([axis.coarse for axis in self.axes.values()])

    def middle(self) -> Settings:
        """The least that stands for the grid: one setting, or all if they cost no more."""
        if self.base.model.path_is_free:
            return self.coarse()
        return self._product([[axis.coarse[len(axis.coarse) // 2]] for axis in self.axes.values()])

    def best(self, trials: Trials) -> PipelineSetting:
        return cast(PipelineSetting, trials.best(self).setting)

    def around_best(self, trials: Trials, steps: Sequence[int], *, fine: bool) -> Settings:
        """The settings that lie one of these steps away on every axis."""
        best = dict(self.best(trials).values)
        return self._product([a.near(best[n], steps, fine=fine) for n, a in self.axes.items()])

    def _product(self, values: Sequence[Sequence[Value]]) -> Settings:
        # An SVM's fits get slower as C grows, and `max_iter` can stop them.
        may_be_dropped = self.base.model.name == "svm" and not self.axes["C"].named
        base = replace(self.base, grid=self, may_be_dropped=may_be_dropped)
        return [base.with_values(**dict(zip(self.axes, p, strict=True))) for p in product(*values)]


class RangeSearch(Strategy):
    def bytes_needed(self, problem: Problem) -> int:
        return max(PipelineSetting(each).bytes_needed(problem) for each in models_behind(problem))

    def explore(self, search: Search) -> None:
        problem, is_timed, n_rows = search.problem, search.clock.is_limited, search.problem.n_rows
        image, choices = problem.options.image, problem.options.choices
        counts = [int(n or 0) for name in ("pca", "neighbors") for n in choices.optional(name)]
        trials = fine = search.on(problem, may_win=True)
        coarse = search.on(problem.sample(max(SAMPLE_ROWS, 3 * max(counts))), may_win=is_timed)
        grids = list(_grids(problem, coarse.problem))
        is_climbed = not (is_timed or image or any(grid.fully_named for grid in grids))
        if is_climbed and n_rows >= max(_QUARTERED_ROWS, 8 * coarse.problem.n_rows):
            fine = search.on(problem.sample(n_rows // 4), may_win=False)
        work = _expected_work(coarse, fine, grids) + fit_work(n_rows, 6 * (fine is not trials))
        search.clock.expect(work * len(problem.splits) + fit_work(n_rows, 2))
        search.planned = [setting for grid in grids for setting in grid.coarse()]

        if is_timed:  # Those that cost least or promise most go first.
            grids.sort(key=lambda g: (not g.base.model.path_is_free, not g.base.model.is_local))
            coarse.score("First candidates", grids[0].middle(), may_stop=False)
            coarse.score("First candidates", [s for grid in grids for s in grid.middle()])
            grids.sort(key=lambda grid: coarse.best(grid).rank)
        if coarse is fine:
            _explore(fine, grids, -np.inf)
            _climb(fine, "Fine search", _contenders(fine, grids), -np.inf, fine=True)
        else:
            _from_sample(coarse, fine, grids)
        if fine is not trials:
            _break_ties(fine, trials, grids)
        if image and problem.task.classes and "virtual" not in choices:
            trials.score("Virtual copies", _with_copies(trials))


def models_behind(
    problem: Problem, recipe: str | None = None, view: str | None = None
) -> list[Family]:
    """An image recipe is tried with the usual model alone, unless others were asked for."""
    choices = choices_behind(view, problem.options.choices)
    is_asked = {"family", "kernel"} & choices.keys() or len(named_families(choices)) > 1
    models = models_for(choices) if is_asked or recipe is None else [usual_model(choices)]
    return [model for model in models if model.takes_sample_weight or problem.weights is None]


def _grids(problem: Problem, sample: Problem) -> Iterator[Grid]:
    """The ranges follow from the sample under each preprocessing."""
    named, metric = problem.options.choices, problem.task.metric
    # Weights usually help a metric that counts rare classes in full, so they are candidates.
    may_help = metric.name != "accuracy" and metric.reads != "probabilities"
    if may_help and has_rare_class(problem.codes):
        named = Choices({"class_weight": ("none", "balanced"), **named})
    for switches in _preprocessings(problem):
        choices = choices_behind(switches["view"], named)
        extents: dict[object, Extent] = {}
        for model in models_behind(problem, switches["recipe"], switches["view"]):
            base = PipelineSetting(model, image=problem.options.image, **switches).suiting(problem)
            if (key := (base.scale, base.needs_non_negative)) not in extents:
                extents[key] = Extent(_preprocessed(sample, base), problem, base.target)
            axes = {
                name: Axis(choices[name], choices[name], named=True) if name in choices else axis
                for name, axis in model.ranges(extents[key]).items()
            }
            for variant in product(*map(choices.optional, model.switches)):
                yield Grid(replace(base, **dict(zip(model.switches, variant, strict=True))), axes)


def _preprocessings(problem: Problem) -> Iterator[dict[str, Any]]:
    choices = problem.options.choices
    every_recipe = problem.options.image and "recipe" not in choices
    recipes = (None, *RECIPES) if every_recipe else choices.optional("recipe")
    for first in product(choices.optional("target"), recipes, choices.optional("view")):
        scales = problem.scales(*first[1:])
        for rest in product(choices.optional("select"), scales, choices.optional("pca")):
            names = "target", "recipe", "view", "select", "scale", "pca"
            yield dict(zip(names, (*first, *rest), strict=True))


def _preprocessed(sample: Problem, setting: PipelineSetting) -> Rows:
    steps = setting.pipeline(sample, FunctionTransformer())
    try:
        return steps.fit_transform(sample.X, sample.transformed(setting.target)).astype(np.float64)
    except ValueError:  # Its candidates fail too, and give the reason.
        return np.zeros((1, 1))


def _expected_work(coarse: Trials, fine: Trials, grids: Sequence[Grid]) -> float:
    """For a split. Climbing about doubles the coarse points, and a grid has about two finalists."""
    climbed = [g for g in grids if not g.fully_named and not g.base.model.path_is_free]
    explored = 2 * sum(len(grid.coarse()) for grid in climbed)
    decided = sum(len(g.coarse()) if g.fully_named else 2 for g in grids) + 6 * bool(climbed)
    return fit_work(coarse.problem.n_rows, explored) + fit_work(fine.problem.n_rows, decided)


def _explore(trials: Trials, grids: Sequence[Grid], least_gain: float) -> None:
    title = "Scoring" if all(grid.fully_named for grid in grids) else "Coarse search"
    trials.score(title, [setting for grid in grids for setting in grid.coarse()])
    _climb(trials, "Widening", grids, least_gain, fine=False)


def _climb(
    trials: Trials, title: str, grids: Sequence[Grid], least_gain: float, *, fine: bool
) -> None:
    """A grid stops at its peak, or after a round that gains no more than `least_gain`."""
    for _ in range(_MOST_ROUNDS):
        before = {grid: trials.best(grid).merit for grid in grids}
        if not trials.score(title, _neighbours(trials, grids, fine=fine)):
            return
        grids = [g for g in grids if not -np.inf < trials.best(g).merit <= before[g] + least_gain]


def _neighbours(trials: Trials, grids: Sequence[Grid], *, fine: bool) -> Settings:
    return [each for grid in grids for each in grid.around_best(trials, (-1, 0, 1), fine=fine)]


def _contenders(trials: Trials, grids: Sequence[Grid], margin: float = _CLOSE) -> list[Grid]:
    return [grid for grid in grids if trials.best(grid).merit >= trials.best().merit - margin]


def _from_sample(coarse: Trials, fine: Trials, grids: list[Grid]) -> None:
    is_timed = coarse.clock.is_limited
    _explore(coarse, [g for g in grids if is_timed or not g.fully_named], _WORTHWHILE)
    contenders = _contenders(coarse, [grid for grid in grids if not grid.fully_named])
    if fine.problem.options.image:
        # Scattering is fitted in each fold, so is slow. It has to lead, or a quick one will do.
        ranked = sorted(contenders, key=lambda grid: coarse.best(grid).rank)
        quick = [grid for grid in ranked[1:] if "scattering" not in grid.base.image_steps]
        contenders = [*ranked[:1], *quick][:_IMAGE_FINALISTS]
        grids = [grid for grid in grids if grid.fully_named or grid in contenders]
    if is_timed:
        grids = sorted(grids, key=lambda grid: coarse.best(grid).rank)
        fine.score("Finalists", [grids[0].best(coarse)])
    finalists: list[Any] = []
    for grid in grids:
        if grid.fully_named:
            finalists += grid.coarse()
        elif grid.base.model.path_is_free:
            finalists += [setting for setting in coarse.by_setting if setting.group is grid]
        elif grid in contenders:
            # More rows can support a more flexible model, which lies up each axis.
            finalists += grid.around_best(coarse, (0, 1), fine=True)
        else:
            finalists.append(grid.best(coarse))
    fine.score("Finalists", finalists)
    _refine_leader(fine, grids)


def _refine_leader(trials: Trials, grids: Sequence[Grid]) -> None:
    for _ in range(_MOST_ROUNDS):
        # A family whose finalists were all dropped steps down to a C that it can afford.
        unscored = [grid for grid in grids if trials.best(grid).status == "dropped"]
        if not trials.score("Finalists", _neighbours(trials, unscored, fine=False)):
            break
    # Behind a recipe the scores are flat near the top, and each round extracts the features anew.
    if (leader := cast(Grid, trials.best().setting.group)).base.recipe is None:
        _climb(trials, "Fine search", [leader], _WORTHWHILE, fine=True)


def _break_ties(quarter: Trials, trials: Trials, grids: Sequence[Grid]) -> None:
    """Score the leaders on all rows, and climb on only if that changes the picture."""
    leader, grids = quarter.best(), _contenders(quarter, grids, 2 * _TIED)
    tied = [grid.best(quarter) for grid in grids] + [
        setting
        for grid in grids
        for setting in grid.around_best(quarter, (0, 1), fine=True)
        if (trial := quarter.by_setting.get(setting)) and trial.merit >= leader.merit - _TIED
    ]
    trials.score("Leaders", tied)
    merit = trials.by_setting[leader.setting].merit
    if not np.isfinite(merit) or trials.best().merit > merit + _WORTHWHILE:
        _refine_leader(trials, grids)


def _with_copies(trials: Trials) -> Settings:
    scores, setting = trials.best().scores, cast(PipelineSetting, trials.best().setting)
    if "virtual" not in setting.model.switches or "scattering" in setting.image_steps or not scores:
        return []
    if not 0 < np.sum(scores.labels != scores.truth) <= _MOST_ERRORS_FOR_COPIES:
        return []
    # Pooled gradients already change little with a shift.
    return [replace(setting, virtual="turn" if "gradients" in setting.image_steps else "shift")]
