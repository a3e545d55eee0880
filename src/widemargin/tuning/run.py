"""The main job: pose the problem, search, refit the winner, and evaluate it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from sklearn import config_context

from widemargin.data.records import Dataset
from widemargin.engine.rows import Rows
from widemargin.errors import InputError
from widemargin.explanation.sweep import sweep_of
from widemargin.model.pipeline import remembering
from widemargin.model.several import Targets, TargetsPipeline
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.evaluation import (
    coverage_of,
    decision_of,
    defined,
    evaluate,
    in_parts,
    scores_on,
)
from widemargin.tuning.fit import refit_in_time
from widemargin.tuning.groups import with_inferred_groups
from widemargin.tuning.importance import column_importance, selected_features
from widemargin.tuning.loop import Search, Strategy, Trials
from widemargin.tuning.notes import decision_notes, score_notes, search_notes, test_notes
from widemargin.tuning.options import Options
from widemargin.tuning.order import with_inferred_order
from widemargin.tuning.posing import require_room, set_aside, with_folds, with_test_rows
from widemargin.tuning.problem import Caution, Problem
from widemargin.tuning.ranges import RangeSearch, models_behind
from widemargin.tuning.reference import linear_reference
from widemargin.tuning.result import TargetsResult, TuneResult, by_name
from widemargin.tuning.script import python_lines
from widemargin.tuning.several import by_target, pose_targets
from widemargin.tuning.tables import table_plan
from widemargin.tuning.winner import Winner, choose_winner
from widemargin.validation.folds import Split
from widemargin.validation.metrics import METRICS

Plan = tuple[Problem, Strategy, Problem | None]
"""A problem with its folds, its strategy, and the rows of its test score."""


def run(
    data: Dataset,
    options: Options,
    test: Dataset | None,
    clock: Clock,
    on_start: Callable[[Problem], None],
) -> TuneResult | TargetsResult:
    """`on_start` is called once the input has passed every check, and before the work."""
    # The steps pass arrays to each other, and take their weights by name.
    with config_context(transform_output="default", enable_metadata_routing=False):
        posed = pose_targets(data, options)
        tests = [None] * len(posed) if test is None else by_target(test, len(posed))
        triples = [
            (each, None, None) if own is None else with_test_rows(each, own)
            for each, own in zip(posed.values(), tests, strict=True)
        ]
        asked = triples[0][1]
        plans = _plans([(problem, scored) for problem, _, scored in triples], asked)
        notes = {str(name): plan[0].notes for name, plan in zip(posed, plans, strict=True)}
        on_start(replace(plans[0][0], notes=by_name(notes)))
        results: dict[str, TuneResult] = {}
        for name, (problem, strategy, scored) in zip(posed, plans, strict=True):
            own = clock.share(len(plans) - len(results), str(name)) if plans[1:] else clock
            result = replace(_tuned(problem, strategy, asked, scored, own), label_name=name)
            results[str(name)] = result
        if len(results) == 1:
            return result
        step = Targets({name: each.model for name, each in results.items()})
        model = remembering(
            TargetsPipeline([("targets", step)]), problem.schema, problem.layout.means
        )
        return TargetsResult(model, results, result.python)


def _plans(pairs: Sequence[tuple[Problem, Problem | None]], asked: Rows | None) -> list[Plan]:
    """All take the first order or groups that any shows, and the folds that all allow."""
    for problem, _ in pairs:
        found = with_inferred_groups(with_inferred_order(problem, asked), asked)
        if is_inferred := found.groups is not problem.groups or found.order is not problem.order:
            break
    notes = found.notes[len(problem.notes) :]
    shared = {name: getattr(found, name) for name in ("groups", "id_column", "order", "options")}
    try:
        plans = [_checked(replace(each, **shared).noting(*notes), own) for each, own in pairs]
    except InputError:
        if not is_inferred:
            raise
        kind = "dates" if found.groups is None else "groups of related rows"
        caution = Caution(
            f"There are too few {kind} to validate by, so the rows are shuffled. The scores "
            "may be too high for new ones."
        )
        plans = [_checked(each.noting(caution), own) for each, own in pairs]
    folds = min((plan[0].folds for plan in plans), key=lambda each: each.count)
    return [(replace(each, folds=folds), strategy, own) for each, strategy, own in plans]


def _checked(problem: Problem, scored: Problem | None) -> Plan:
    if problem.options.holdout is not None:
        problem, scored = set_aside(problem, problem.options.holdout)
    problem, strategy = _planned(problem)
    require_room(problem, strategy.bytes_needed(problem))
    for split in problem.splits if problem.options.nested else ():
        _outer_fold(problem, split)
    return problem.noting(*test_notes(problem, scored)) if scored else problem, strategy, scored


def _planned(problem: Problem) -> tuple[Problem, Strategy]:
    options = problem.options
    has_own_splits = options.cv is not None or problem.groups is not None
    if problem.order is not None and (has_own_splits or options.repeats > 1):
        raise InputError("The order decides the folds, so leave out groups, repeats and cv.")
    if not models_behind(problem):
        raise InputError("Nearest neighbours take no sample_weight. Leave out one of the two.")
    strategy = table_plan(problem) or RangeSearch()
    # A search over ranges has many candidates, so it calibrates them only to find a rare class.
    is_calibrated = strategy.may_blend or problem.task.metric.name == "f1"
    if problem.task.classes and options.metric is None and is_calibrated:
        problem = replace(problem, task=replace(problem.task, criterion=METRICS["log_loss"]))
    return with_folds(problem, strategy.folds), strategy


def _tuned(
    problem: Problem, strategy: Strategy, asked: Rows | None, scored: Problem | None, clock: Clock
) -> TuneResult:
    """The user wants the predictions of `asked`, and `scored` gives the test score."""
    options, metric, schema = problem.options, problem.task.metric, problem.schema
    clock.searches_to_come = len(problem.splits) * options.nested
    with clock.timing("search"), Search(problem, strategy, clock) as search:
        trials = search.run()
        reference = linear_reference(trials)
        winner, candidates = choose_winner(trials), search.candidates(trials)
        is_open = problem.id_column is not None and asked is None
        known_groups_score = _known_groups_score(winner, strategy, clock) if is_open else None
    left_out = search.left_out
    del search, trials  # With their Grams, unless the refit can use those.
    with clock.timing("refit"):
        n_asked = 0 if asked is None else asked.shape[0]
        n_test_rows = n_asked + (scored.n_rows if scored and scored.X is not asked else 0)
        # Against the clock, a table's plan has already taken as many rows as it could.
        rows = winner.problem if strategy.may_blend and clock.is_limited else problem
        model, n_fitted = refit_in_time(winner, rows, clock, n_test_rows)
    with clock.timing("importance"):
        importance = column_importance(model, scored, winner, clock)
    nested, predictions, tested = tuple[float, ...](), None, None
    if options.nested:
        with clock.timing("nested"):
            nested = tuple(_nested_scores(problem, clock))
    if n_test_rows:
        with clock.timing("test"), clock.stage("Predicting the test rows"):
            predictions = None if asked is None else in_parts(model.predict, asked)
            if scored:
                tested = scores_on(scored, model, predictions if scored.X is asked else None)

    titles = schema.feature_titles if schema else ()
    result = TuneResult(
        model=remembering(model, schema, problem.layout.means),
        candidates=candidates,
        metric=metric.name,
        folds=problem.folds.count,
        repeats=problem.folds.repeats,
        n_samples=problem.n_rows,
        n_features=problem.X.shape[1],
        feature_names=titles,
        image_shape=problem.layout.image_shape or problem.image_shape,
        model_scores=winner.fold_scores,
        nested_scores=nested,
        id_column=None if problem.id_column is None else titles[problem.id_column],
        known_groups_score=known_groups_score,
        baseline=metric.baseline(problem.y, problem.weights),
        reference=reference,
        blend=winner.members,
        decision=decision_of(winner, tested),
        evaluation=evaluate(winner.scores, winner.problem, "cross-validation"),
        test_score=None,
        predictions=predictions,
        importance=importance,
        sweep=None if len(problem.classes) else sweep_of(problem.X, schema, importance),
        selected_features=selected_features(model, schema),
        timings=clock.timings,
        command=None,
        python=python_lines(
            model, problem, has_rule=winner.moves_labels or problem.floor is not None
        ),
        notes=(),
    )
    if scored and tested:
        result = replace(
            result,
            evaluation=evaluate(tested, scored, "test" if options.holdout is None else "holdout"),
            test_score=defined(tested.score(metric)),
            test_interval=tested.interval(metric, scored.groups),
            coverage=coverage_of(model, tested, scored.X),
        )
    notes = [
        *sorted(problem.notes, key=lambda note: not isinstance(note, Caution)),
        *search_notes(result, problem.task, left_out, n_fitted),
        *decision_notes(result, winner),
        *score_notes(result, metric),
    ]
    cautions = (note for note in notes if isinstance(note, Caution))
    return replace(result, notes=tuple(map(str, notes)), warnings=tuple(map(str, cautions)))


def _known_groups_score(winner: Winner, strategy: Strategy, clock: Clock) -> float | None:
    """The winner's settings once more, on folds that split the groups. None without the time."""
    settings = [trial.setting for trial in winner.trials]
    with suppress(OutOfTime, InputError):
        problem = with_folds(replace(winner.problem, groups=None), strategy.folds)
        with Trials(problem, clock, may_win=True, may_blend=strategy.may_blend) as trials:
            trials.score("Scoring on known ids", settings, trials.until)
            if trials.best().fold_scores:
                return fmean(choose_winner(trials).fold_scores)
    return None


def _outer_fold(problem: Problem, split: Split) -> tuple[Problem, Strategy, Problem]:
    """The problem within a fold of nested cross-validation, its strategy, and the other rows."""
    part, held = problem.divided(split, f"{problem.source}, less an outer fold,", "An outer fold")
    return *_planned(part.settling(repeats=1)), held


def _nested_scores(problem: Problem, clock: Clock) -> Iterator[float]:
    """Of the whole search, on rows that it never saw."""
    metric = problem.task.metric
    for number, split in enumerate(problem.splits, 1):
        clock.prefix = f"Outer fold {number} of {len(problem.splits)}. "
        clock.searches_to_come -= 1
        part, strategy, held = _outer_fold(problem, split)
        with Search(part, strategy, clock) as search:
            winner = choose_winner(search.run())
        model, _ = refit_in_time(winner, part, clock)
        if (score := defined(scores_on(held, model).score(metric))) is None:
            raise InputError(f"{metric.name} is undefined on an outer fold. Use fewer folds.")
        yield score
    clock.prefix = ""
