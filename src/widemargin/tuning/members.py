"""The table model as a setting: one member for each split, and their average as the model.

A member learns its distance from a split's training rows and then fits all rows. So it can predict
each held-out row from the others at no further cost, and that score describes a model of all rows.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.data.table import Table
from widemargin.engine.resources import blas_threads, room, thread_count
from widemargin.engine.rows import Floats, Indices, dense
from widemargin.engine.tasks import Map, in_threads
from widemargin.model.blend import blended
from widemargin.model.steps import by_class
from widemargin.model.target import TransformedTarget
from widemargin.ridge.cells import MOST_CELL_ROWS, cell_bytes
from widemargin.ridge.table import TableClassifier, TableMachine, TableRegressor
from widemargin.search.outcome import Keep
from widemargin.tuning.clock import fit_work
from widemargin.tuning.loop import Setting, Trial, Trials
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Params
from widemargin.tuning.views import VIEWS
from widemargin.validation.folds import Split
from widemargin.validation.scores import Scores

# All empirical.
_MOST_AVERAGED = 5
_ROWS_IN_A_FIT, _FEWEST_RECORDED_ROWS = 5000, 20_000
_MOST_VALUES_AT_ONCE, _MOST_VARIANCES = 2**22, 50_000
_PERIODS, _FEWEST_IN_A_PERIOD = 100, 5
"""Rows close in time share their noise, so each period is a group to the learner."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """The rows of a split, under an encoder that has seen only its training side."""

    problem: Problem
    encoder: BaseEstimator | None
    X: Floats
    held: Indices
    """As in `ridge.cells.System`."""

    @classmethod
    def of(cls, problem: Problem, split: Split, trends: bool) -> Self:
        train, held = split
        if len(rows := np.union1d(train, held)) < problem.n_rows:
            problem, train, held = problem.take(rows), *map(rows.searchsorted, split)
        numbers = np.full(problem.n_rows, -1)
        if problem.order is not None or problem.folds.given:
            numbers[held] = 0
        else:
            numbers[held] = held if problem.groups is None else problem.groups[held]
        if not isinstance(problem.X, Table):
            return cls(problem, None, np.asarray(dense(problem.X), np.float64), numbers)
        encoder = problem.kernel_encoder(trends and "open", problem.id_column)
        y = problem.joint.y[problem.rows] if problem.joint else problem.y
        encoder.regression |= y.ndim > 1  # Two classes are 0 and 1, which have a mean too.
        known = encoder.fit_transform(problem.X[train], y[train])
        X = np.empty((problem.n_rows, known.shape[1]))
        X[train] = known
        del known
        if len(held):
            X[held] = encoder.transform(problem.X[held])
        return cls(problem, encoder, X, numbers)


@dataclass(frozen=True)
class TableSetting(Setting):
    view: str
    target: str | None = None
    alpha: float = 1.0
    compact: int | None = None
    """The bytes that its member may take."""

    label = "table"

    @property
    def params(self) -> Params:
        named = {"target": self.target, "alpha": self.alpha != 1 and self.alpha}
        return {"family": "table", "view": self.view} | {k: v for k, v in named.items() if v}

    @property
    def complexity(self) -> tuple[float, ...]:
        return (VIEWS[self.view].kernel is not None,)

    @property
    def batch(self) -> Hashable:
        return VIEWS[self.view].trends

    def work(self, n_rows: int) -> float:
        """In proportion to the rows, once they are cut into cells."""
        exact = fit_work(min(n_rows, MOST_CELL_ROWS)) * (1 + n_rows / _ROWS_IN_A_FIT)
        return exact if VIEWS[self.view].kernel else 0

    def bytes_needed(self, problem: Problem) -> int:
        """Each split's member holds the rows in float32, beside its coefficients and scores."""
        width = problem.X.shape[1] if problem.has_text else problem.width
        row_bytes = 4 * width * bool(VIEWS[self.view].kernel) + 40 * problem.task.n_outputs
        return min(problem.folds.count, _MOST_AVERAGED) * problem.n_rows * row_bytes

    @classmethod
    def cross_validate(cls, batch: Sequence[Self], trials: Trials, keep: Keep) -> list[Trial]:
        problem = trials.problem
        parts: dict[Trial, list[Scores]] = {Trial(each, trials): [] for each in batch}
        results = _fitted(batch, problem, problem.splits)
        for ((_, held), trial), result in zip(product(problem.splits, parts), results, strict=True):
            if isinstance(result, ValueError):
                trial.status, trial.reason = "failed", str(result)
                continue
            member, responses, seconds = result
            parts[trial].append(problem.scores(np.unique(held), **responses))
            trial.fitted = [*trial.fitted, member][-_MOST_AVERAGED:]
            trial.seconds += seconds
        for trial, own in parts.items():
            trial.scores = Scores.joined(own) if trial.status == "scored" else None
        return list(parts)

    def fit(self, problem: Problem, trial: Trial | None, *, in_fold: bool = False) -> Pipeline:
        if trial and in_fold:
            return self._in_known_distance(trial.fitted[-1], problem)
        if trial and trial.validation.problem is problem and ships_folds(problem):
            count = len(members := trial.fitted[-problem.folds.count :])
            return blended(members, [1 / count] * count, [0.0] * problem.task.n_outputs)
        [result] = _fitted([self], problem, [(np.arange(problem.n_rows), np.arange(0))])
        if isinstance(result, ValueError):
            raise problem.unfit(result) from result
        return result[0]

    @blas_threads(1)
    def _member(
        self, rows: Encoded, seed: int, threads: int, run: Map
    ) -> tuple[Pipeline, dict[str, Any], float] | ValueError:
        """With its responses to the held-out rows, and its seconds."""
        problem, start = rows.problem, perf_counter()
        joint = None if self.target else problem.joint
        y, weights, groups = self._labelled(problem)
        fits, y = (joint.fits, joint.y[problem.rows]) if joint else ({}, y)
        key = self, seed, problem.rows.tobytes(), rows.held.tobytes(), problem.groups is None
        if key not in fits:
            machine = (TableRegressor if problem.task.is_regression else TableClassifier)(
                **VIEWS[self.view].parameters(rows.encoder),
                has_ids=problem.id_column is not None,
                alpha=self.alpha,
                loss=VIEWS[self.view].loss or problem.task.loss,
                compact=self.compact,
                n_jobs=threads,
                random_state=seed,
            )
            try:
                values = machine.cross_fit(rows.X, y, weights, groups, rows.held, run)
            except ValueError as error:
                return error
            variance = None
            if problem.task.is_regression and machine.kernel and len(values):
                # Some rows of a long table are enough for its intervals.
                some = slice(0, None, 1 + len(y) // _MOST_VARIANCES)
                variance = values[:, :1] * np.nan
                variance[some, 0] = machine.variance(rows.X[np.flatnonzero(rows.held >= 0)[some]])
            fits[key] = rows.encoder, machine, values, variance
        encoder, machine, values, variance = fits[key]
        if joint:
            at, unit = problem.column, joint.units[problem.column]
            machine, values = machine.output(at, unit), unit * values[:, [at]]
        outputs = values
        if problem.task.classes:  # An early period may lack some classes.
            met, outputs = np.unique(problem.y), np.full((len(values), len(problem.classes)), -1.0)
            outputs[:, met] = by_class(values[:, 0]) if len(met) == 2 else values
        final = self._final(machine.set_params(n_jobs=problem.options.threads), problem)
        outputs = final.inverse(values) if isinstance(final, TransformedTarget) else outputs
        member = make_pipeline(encoder, final) if encoder else make_pipeline(final)
        return member, {"outputs": outputs, "variance": variance}, perf_counter() - start

    def _in_known_distance(self, member: Pipeline, problem: Problem) -> Pipeline:
        """Of a member's training rows alone, or of some of them."""
        *steps, final = member
        X = steps[0].transform(problem.X) if steps else np.asarray(dense(problem.X), np.float64)
        known: TableMachine = getattr(final, "estimator_", final)
        machine = clone(known)
        machine.cross_fit(X, *self._labelled(problem), np.full(len(X), -1), like=known)
        return make_pipeline(*steps, self._final(machine, problem))

    def _labelled(self, problem: Problem) -> tuple[Any, Floats, Indices | None]:
        """The labels, the weights and the groups."""
        groups, n_rows = problem.groups, problem.n_rows
        if problem.order is not None:
            ranks = np.sort(problem.order).searchsorted(problem.order)
            groups = ranks // max(n_rows // _PERIODS, _FEWEST_IN_A_PERIOD)
        weights = np.ones(n_rows) if problem.weights is None else problem.weights
        return problem.transformed(self.target), weights, groups

    def _final(self, machine: TableMachine, problem: Problem) -> BaseEstimator:
        """It predicts the user's labels, in their own unit."""
        if problem.task.classes:
            machine.classes_ = problem.classes
        if not self.target:
            return machine
        scale, seen = problem.target_scale(self.target), problem.transformed(self.target)
        if machine.trend_ and self.target == "log":  # Growth goes on past the labels' range.
            seen = np.r_[seen.min() - np.ptp(seen), seen.max() + 2 * np.ptp(seen)]
        return TransformedTarget(clone(machine), scale.function, scale.origin)._adopt(machine, seen)


def ships_folds(problem: Problem) -> bool:
    """Whether each split's members hold all rows, so that they need no refit."""
    is_whole = all(len(train) + len(held) == problem.n_rows for train, held in problem.splits)
    return is_whole and problem.order is None and not problem.options.compact


def _fitted(
    settings: Sequence[TableSetting], problem: Problem, splits: Sequence[Split]
) -> Iterator[Any]:
    """What `TableSetting._member` gives, for each split in turn and each setting.

    Members run side by side, as far as their rows have room. Each shares out its own cells among
    the threads that are left, or on the cluster.
    """
    options, trends, n_rows = problem.options, VIEWS[settings[0].view].trends, problem.n_rows
    affordable = room() / cell_bytes(n_rows) - 1
    threads = int(np.clip(affordable, 1, thread_count(options.threads)))
    count = len(splits) * len(settings)
    outer = int(np.clip(_MOST_VALUES_AT_ONCE / problem.X.size, 1, min(threads, count)))
    outer, inner = len(settings) if options.cluster else outer, -(-threads // outer)
    run: Map = options.cluster.map if options.cluster else partial(in_threads, n_jobs=inner)
    if options.checkpoint and n_rows >= _FEWEST_RECORDED_ROWS:
        run = options.checkpoint.remembering(run)

    def tasks() -> Iterator[tuple[Any, ...]]:
        for number, split in enumerate(splits):
            rows = Encoded.of(problem, split, trends)
            for each in settings:
                random = np.random.default_rng([options.seed, number, *each.view.encode()])
                yield each, rows, int(random.integers(2**31)), inner, run

    return in_threads(TableSetting._member, tasks(), outer, count)
