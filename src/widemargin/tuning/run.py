"""The main job: pose the problem, search, refit the winner, and evaluate it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isnan
from statistics import fmean

import numpy as np
from sklearn import config_context

from widemargin.data.classes import by_target
from widemargin.data.records import Dataset
from widemargin.errors import InputError
from widemargin.explanation.sweep import sweep_of
from widemargin.model.pipeline import remembering
from widemargin.model.several import Targets, TargetsPipeline
from widemargin.model.structure import Model
from widemargin.tuning import notes, posing
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.evaluation import column_importance, findings, scores_on, selected_features
from widemargin.tuning.groups import with_inferred_groups
from widemargin.tuning.loop import Search, Strategy, Trials
from widemargin.tuning.options import Options
from widemargin.tuning.order import with_inferred_order
from widemargin.tuning.problem import Caution, Problem
from widemargin.tuning.ranges import RangeSearch, models_behind
from widemargin.tuning.reference import linear_reference
from widemargin.tuning.result import Result, TargetsResult, TuneResult, by_name
from widemargin.tuning.script import python_lines
from widemargin.tuning.tables import table_plan
from widemargin.tuning.winner import Winner, choose_winner, refit_in_time
from widemargin.validation.folds import Split
from widemargin.validation.formulas import mse
from widemargin.validation.metrics import METRICS

Plan = tuple[Problem, Strategy]
"""A problem that has its folds, and how to search it."""

# The steps pass arrays to each other, and take their weights by name.
_plain_steps = config_context(transform_output="default", enable_metadata_routing=False)


class Job:
    """A run whose input has passed every check. Nothing is fitted until `run`."""

    @_plain_steps
    def __init__(self, data: Dataset, options: Options, test: Dataset | None) -> None:
        posed = posing.pose_targets(data, options)
        problems = list(posed.values())
        if test is not None:
            problems = list(map(posing.with_test_rows, problems, by_target(test, len(posed))))
        self._plans = dict(zip(posed, _plans(problems), strict=True))
        self.problem, _ = next(iter(self._plans.values()))
        """That of the first target."""
        notes = by_name({name: problem.notes for name, (problem, _) in self._plans.items()})
        self.cautions = [note for note in notes if isinstance(note, Caution)]

    @_plain_steps
    def run(self, clock: Clock) -> Result:
        plans, layout = self._plans, self.problem.layout
        if len(plans) == 1:
            return _tuned(*plans[""], clock, layout.label_name)
        results = {
            name: _tuned(*plan, clock.share(len(plans) - done, name), name)
            for done, (name, plan) in enumerate(plans.items())
        }
        model = TargetsPipeline([("targets", Targets({n: r.model for n, r in results.items()}))])
        model.schema_, model.feature_means_ = layout.schema, layout.means
        return TargetsResult(model, results, next(iter(results.values())).python)


def _plans(problems: Sequence[Problem]) -> list[Plan]:
    """All take the first order or groups that any shows, and the folds that all allow."""
    for problem in problems:
        found = with_inferred_groups(with_inferred_order(problem))
        if reasons := found.notes[len(problem.notes) :]:
            break
    shared = {name: getattr(found, name) for name in ("groups", "id_column", "order", "options")}
    try:
        plans = [_checked(replace(each, **shared).noting(*reasons)) for each in problems]
    except InputError as error:
        for each in problems:
            _checked(each)  # A fault that shuffled rows have too comes first.
        raise InputError(" ".join([str(error), *reasons])) from None
    folds = min((each.folds for each, _ in plans), key=lambda folds: folds.count)
    return [(replace(each, folds=folds), strategy) for each, strategy in plans]


def _checked(problem: Problem) -> Plan:
    share = problem.options.holdout
    problem, strategy = _planned(posing.with_holdout(problem, share) if share else problem)
    posing.require_room(problem, strategy.bytes_needed(problem))
    for split in problem.splits if problem.options.nested else ():
        _outer_fold(problem, split)
    return problem.noting(*notes.test_notes(problem)), strategy


def _planned(problem: Problem) -> Plan:
    options, task = problem.options, problem.task
    has_own_splits = options.cv is not None or problem.groups is not None
    if problem.order is not None and (has_own_splits or options.repeats > 1):
        raise InputError("The order decides the folds, so leave out groups, repeats and cv.")
    if not models_behind(problem):
        raise InputError("Nearest neighbours take no sample_weight. Leave out one of the two.")
    strategy = table_plan(problem) or RangeSearch()
    # A search over ranges has many candidates, so it calibrates them only to find a rare class.
    is_calibrated = strategy.may_blend or task.metric.name == "f1"
    if task.classes and options.metric is None and is_calibrated:
        task = replace(task, criterion=METRICS["log_loss"])
    # A fold of few, skewed or related rows may hardly vary, which would ruin the mean of the R²s.
    is_shuffled = problem.order is None and options.cv is None
    if task.metric.name == "r2" and strategy.may_blend and is_shuffled:
        whole = mse(problem.y, np.average(problem.y, weights=problem.weights), problem.weights)
        task = replace(task, metric=replace(task.metric, score=lambda *own: 1 - mse(*own) / whole))
    return posing.with_folds(replace(problem, task=task), strategy.folds), strategy


def _outer_fold(problem: Problem, split: Split) -> Plan:
    """The problem within a fold of nested cross-validation, with the other rows as its test."""
    part = problem.divided(split, f"{problem.source}, less an outer fold,", "An outer fold")
    return _planned(part.settling(repeats=1))


def _tuned(problem: Problem, strategy: Strategy, clock: Clock, name: str | None) -> TuneResult:
    options, metric, schema = problem.options, problem.task.metric, problem.schema
    titles = schema.feature_titles if schema else ()
    clock.searches_to_come = len(problem.splits) * options.nested
    with clock.timing("search"), Search(problem, strategy, clock) as search:
        trials = search.run()
        reference, left_out = linear_reference(trials), search.left_out
        winner, candidates = choose_winner(trials), search.candidates(trials)
        is_open = problem.id_column is not None and problem.asked is None
        known_groups_score = _known_groups_score(winner, strategy, clock) if is_open else None
    del search, trials  # With their Grams, unless the refit can use those.
    with clock.timing("refit"):
        # Against the clock, a table's plan has already taken as many rows as it could.
        rows = winner.problem if strategy.may_blend and clock.is_limited else problem
        model, n_fitted = refit_in_time(winner, rows, clock)
    with clock.timing("importance"):
        importance = column_importance(model, winner, clock)
    nested = tuple[float, ...]()
    if options.nested:
        with clock.timing("nested"):
            nested = tuple(_nested_scores(problem, clock))
    result = TuneResult(
        model=remembering(model, schema, problem.layout.means),
        candidates=candidates,
        metric=metric.name,
        folds=problem.folds.count,
        repeats=problem.folds.repeats,
        n_samples=problem.n_rows,
        n_features=problem.X.shape[1],
        label_name=name,
        feature_names=titles,
        image_shape=problem.layout.image_shape or problem.image_shape,
        fold_scores=winner.fold_scores,
        nested_scores=nested,
        id_column=None if problem.id_column is None else titles[problem.id_column],
        known_groups_score=known_groups_score,
        baseline=problem.baseline(metric),
        reference=reference,
        blend=winner.members,
        importance=importance,
        sweep=None if len(problem.classes) else sweep_of(problem.X, schema, importance),
        selected_features=selected_features(model, schema),
        timings=clock.timings,
        command=options.command,
        python=python_lines(model, problem, has_rule=winner.moves_labels),
        **findings(model, winner, clock),
    )
    texts = [
        *sorted(problem.notes, key=lambda note: not isinstance(note, Caution)),
        *notes.search_notes(result, problem.task, left_out, n_fitted),
        *notes.derived_notes(Model.of(result.model)),
        *notes.decision_notes(result, winner),
        *notes.score_notes(result, winner),
    ]
    cautions = (note for note in texts if isinstance(note, Caution))
    return replace(result, notes=tuple(map(str, texts)), warnings=tuple(map(str, cautions)))


def _known_groups_score(winner: Winner, strategy: Strategy, clock: Clock) -> float | None:
    """The winner's settings once more, on folds that split the groups. None without the time."""
    with suppress(OutOfTime, InputError):
        problem = posing.with_folds(replace(winner.problem, groups=None), strategy.folds)
        with Trials(problem, clock, may_win=True, may_blend=strategy.may_blend) as trials:
            trials.score("Scoring on known ids", (trial.setting for trial in winner.trials))
            if trials.best().fold_scores:
                return fmean(choose_winner(trials).fold_scores)
    return None


def _nested_scores(problem: Problem, clock: Clock) -> Iterator[float]:
    """Of the whole search, on rows that it never saw."""
    metric = problem.task.metric
    for number, split in enumerate(problem.splits, 1):
        clock.prefix = f"Outer fold {number} of {len(problem.splits)}. "
        clock.searches_to_come -= 1
        part, strategy = _outer_fold(problem, split)
        with Search(part, strategy, clock) as search:
            winner = choose_winner(search.run())
        model, _ = refit_in_time(winner, part, clock)
        assert part.test
        if isnan(score := scores_on(part.test, model).score(metric)):
            raise InputError(f"{metric.name} is undefined on an outer fold. Use fewer folds.")
        yield score
    clock.prefix = ""
