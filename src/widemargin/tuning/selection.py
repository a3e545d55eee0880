"""The order in which settings are tried.

A table's plan lists its settings. Otherwise each grid's coarse points come first. Then the search
climbs: it scores the neighbours of the grid's best until that has none left, which is how a range
widens at its edge. It does so in coarse steps, then in fine ones. On large data the coarse steps
are taken on a sample, and only the finalists and the fine steps see every row. On still larger data
those see a quarter, and only the settings that tie for the lead go on to all. Without a time limit
no decision reads a clock, so runs repeat.

Images come with many recipes, so only the best few go on from the sample. Virtual copies share no
work, so they are tried last, on the leader alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from widemargin.data.phrases import counted
from widemargin.errors import InputError
from widemargin.search.preprocessor import Preprocessor
from widemargin.tuning.clock import Clock, OutOfTime, fit_work
from widemargin.tuning.grids import Grid, plan_grids
from widemargin.tuning.problem import Problem
from widemargin.tuning.recipes import recipe_named
from widemargin.tuning.reference import linear_reference
from widemargin.tuning.result import Candidate
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.setting import Setting
from widemargin.tuning.trials import Entry, Trial, Trials
from widemargin.tuning.winner import Winner, choose_winner

# All empirical.
_SAMPLE_ROWS = 3000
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
_SHARE_OF_TIME, _SHARE_OF_TIME_ON_A_SAMPLE = 0.65, 0.45
"""When scoring stops. The refit has the rest, and needs more if it is to grow from a sample."""

_EVERY_WAY = (-1, 0, 1)


@dataclass(frozen=True, eq=False)
class Selection:
    candidates: tuple[Candidate, ...]
    """Best first. Those scored on all rows precede those scored on a sample."""
    winner: Winner
    reference: Candidate | None
    preprocessors: dict[str | None, Preprocessor]
    """What the search has fitted and coded on all rows, by the transformation of the target."""
    left_out: str
    """What there was no time for."""


def select_model(
    problem: Problem, scheme: Scheme, clock: Clock, *, final: bool = True
) -> Selection:
    """Only the `final` selection of a job has a reference."""
    plan, choices = scheme.plan, problem.choices
    counts = (int(count or 0) for name in ("pca", "neighbors") for count in choices.optional(name))
    chosen_on = scheme.sample(problem, plan.most_rows) if plan and plan.most_rows else problem
    sample = scheme.sample(chosen_on, max(_SAMPLE_ROWS, *(3 * count for count in counts)))
    with ExitStack() as stack:
        coarse = trials = stack.enter_context(Trials(chosen_on, scheme, clock, may_win=True))
        if sample is not chosen_on and (clock.is_limited or not plan):
            coarse = stack.enter_context(Trials(sample, scheme, clock, may_win=clock.is_limited))
        if plan:
            settings = [*_quick_settings(problem) * clock.is_limited, *plan.settings]
            grids = [Grid(setting) for setting in settings]
        else:
            n_train = min(len(train) for train, _ in trials.splits)
            grids = list(
                plan_grids(problem, sample, n_train, scheme.seed, scheme.resources.threads)
            )
        fine, n_rows = trials, problem.X.shape[0]
        is_climbed = not (clock.is_limited or problem.image or any(g.fully_named for g in grids))
        if is_climbed and n_rows >= max(_QUARTERED_ROWS, 8 * sample.X.shape[0]):
            quarter = scheme.sample(problem, n_rows // 4)
            if quarter is not problem:
                fine = stack.enter_context(Trials(quarter, scheme, clock, may_win=False))
        n_last_fits = 2 + 6 * len(trials.splits) * (fine is not trials)
        clock.expect(_expected_work(coarse, fine, grids) + fit_work(n_rows, n_last_fits))
        left_out = ""
        try:
            _search(coarse, fine, grids, is_timed=clock.is_limited)
            if fine is not trials:
                _break_ties(fine, trials, grids)
        except OutOfTime:
            left_out = _left_out(coarse, trials, grids)
        reference = (
            linear_reference(coarse if clock.is_limited else trials, clock) if final else None
        )
        is_scored = any(trial.candidate.fold_scores for trial in trials.by_setting.values())
        deciding = trials if is_scored or not left_out else coarse
        if (best := deciding.best()).candidate.score is None:
            raise InputError(
                f"No candidate could be fitted to {problem.source}. The simplest one says: "
                f"{best.candidate.reason} Try scaling, or a smaller C, gamma or degree."
            )
        winner = choose_winner(deciding)

    ranked = sorted(
        (coarse.by_setting | fine.by_setting | trials.by_setting | deciding.by_setting).values(),
        key=lambda trial: (trial.candidate.score is None, -trial.candidate.n_rows, trial.rank),
    )
    evaluators = trials.evaluators if chosen_on is problem else {}
    return Selection(
        tuple(trial.candidate for trial in ranked),
        winner,
        reference,
        {target: evaluator.preprocessor for target, evaluator in evaluators.items()},
        left_out,
    )


def _quick_settings(problem: Problem) -> list[Setting]:
    """What a run against the clock falls back on, if none of its plan can be scored in time."""
    return [
        problem.setting(model, scale=problem.default_scale, **model.defaults(problem.target_unit))
        for model in problem.models(None)
        if model.path_is_free
    ]


def _expected_work(coarse: Trials, trials: Trials, grids: Sequence[Grid]) -> float:
    """Climbing about doubles the coarse points, and a grid sends on about two finalists."""
    climbed = [grid for grid in grids if not grid.fully_named and not grid.base.model.path_is_free]
    explored = 2 * sum(len(grid.coarse()) for grid in climbed)
    decided = sum(len(grid.coarse()) if grid.fully_named else 2 for grid in grids)
    return len(trials.splits) * (
        fit_work(coarse.problem.X.shape[0], explored)
        + fit_work(trials.problem.X.shape[0], decided + 6 * bool(climbed))
    )


def _search(coarse: Trials, trials: Trials, grids: list[Grid], *, is_timed: bool) -> None:
    problem = trials.problem
    if is_timed:
        # Whatever the time, there is to be a model. Those that cost least or promise most go first.
        grids = sorted(
            grids, key=lambda g: (not g.base.model.path_is_free, not g.base.model.is_local)
        )
        middles = [[(grid, setting) for setting in grid.middle()] for grid in grids]
        coarse.score("First candidates", middles[0])
        for each in (coarse, trials):
            each.until = _SHARE_OF_TIME_ON_A_SAMPLE if each.problem.whole else _SHARE_OF_TIME
        coarse.score("First candidates", chain(*middles))
        grids.sort(key=lambda grid: coarse.best(grid).rank)
    if coarse is trials:
        _explore(trials, grids, least_gain=-np.inf)
        _climb(trials, "Fine search", _contenders(trials, grids), -np.inf, fine=True)
    else:
        _explore(coarse, [grid for grid in grids if is_timed or not grid.fully_named], _WORTHWHILE)
        if problem.image:
            grids = _best_few(coarse, grids)
        if is_timed:
            grids.sort(key=lambda grid: coarse.best(grid).rank)
            trials.score("Finalists", [(grids[0], coarse.best(grids[0]).setting)])
        trials.score("Finalists", _finalists(coarse, grids))
        _refine_leader(trials, grids)
    if problem.image and not problem.target_unit and "virtual" not in problem.choices.values:
        trials.score("Virtual copies", _with_copies(trials.best()))


def _left_out(coarse: Trials, trials: Trials, grids: Sequence[Grid]) -> str:
    tried = coarse.by_setting | trials.by_setting
    missed = Counter(s.model.title for grid in grids for s in grid.coarse() if s not in tried)
    parts = [f"{counted(count, 'candidate')} of {title}" for title, count in missed.items()]
    if not trials.by_setting:
        parts.append(f"scoring on all {trials.problem.X.shape[0]:,} rows")
    return "; ".join(parts) or "the last rounds of refinement"


def _explore(trials: Trials, grids: Sequence[Grid], least_gain: float) -> None:
    stage = "Scoring" if all(grid.fully_named for grid in grids) else "Coarse search"
    trials.score(stage, ((grid, setting) for grid in grids for setting in grid.coarse()))
    _climb(trials, "Widening", grids, least_gain, fine=False)


def _climb(
    trials: Trials, stage: str, grids: Sequence[Grid], least_gain: float, *, fine: bool
) -> None:
    """A grid stops at its peak, or after a round that gains no more than `least_gain`."""
    for _ in range(_MOST_ROUNDS):
        before = {grid: trials.best(grid).merit for grid in grids}
        if not trials.score(stage, _neighbours(trials, grids, fine=fine)):
            return
        stalled = [g for g in grids if -np.inf < trials.best(g).merit <= before[g] + least_gain]
        grids = [grid for grid in grids if grid not in stalled]


def _neighbours(trials: Trials, grids: Sequence[Grid], *, fine: bool) -> Iterator[Entry]:
    for grid in grids:
        for setting in grid.around(trials.best(grid).setting, _EVERY_WAY, fine=fine):
            yield grid, setting


def _contenders(trials: Trials, grids: Sequence[Grid], margin: float = _CLOSE) -> list[Grid]:
    return [grid for grid in grids if trials.best(grid).merit >= trials.best().merit - margin]


def _best_few(coarse: Trials, grids: Sequence[Grid]) -> list[Grid]:
    """The leading grids, and those whose every setting the user named."""
    contenders = _contenders(coarse, [grid for grid in grids if not grid.fully_named])
    few: list[Grid] = []
    for grid in sorted(contenders, key=lambda grid: coarse.best(grid).rank):
        # A slow recipe has to lead, or a quick one will do as well.
        is_slow = recipe_named(grid.base.recipe).differs_by_fold
        if len(few) < _IMAGE_FINALISTS and not (few and is_slow):
            few.append(grid)
    return [grid for grid in grids if grid.fully_named or grid in few]


def _with_copies(leader: Trial) -> Iterator[Entry]:
    recipe, folds = recipe_named(leader.setting.recipe), leader.out_of_fold
    if "virtual" not in leader.setting.model.switches or recipe.differs_by_fold or not folds:
        return
    if 0 < np.sum(folds.predicted != folds.truth) <= _MOST_ERRORS_FOR_COPIES:
        # Pooled gradients already change little with a shift.
        kind = "shift" if recipe.gradients is None else "turn"
        yield leader.grid, replace(leader.setting, virtual=kind)


def _finalists(coarse: Trials, grids: Sequence[Grid]) -> Iterator[Entry]:
    contenders = _contenders(coarse, [grid for grid in grids if not grid.fully_named])
    for grid in grids:
        if grid.fully_named:
            settings = grid.coarse()
        elif grid.base.model.path_is_free:
            settings = [trial.setting for trial in coarse.by_setting.values() if trial.grid is grid]
        elif grid in contenders:
            # More rows can support a more flexible model, which lies up each axis.
            settings = grid.around(coarse.best(grid).setting, (0, 1), fine=True)
        else:
            settings = [coarse.best(grid).setting]
        yield from ((grid, setting) for setting in settings)


def _break_ties(quarter: Trials, trials: Trials, grids: Sequence[Grid]) -> None:
    """Score the leaders on all rows, and climb on only if that changes the picture."""
    leader = quarter.best()
    tied = [(g, quarter.best(g).setting) for g in _contenders(quarter, grids, 2 * _TIED)]
    tied += [
        (grid, setting)
        for grid, best in tied
        for setting in grid.around(best, (0, 1), fine=True)
        if (trial := quarter.by_setting.get(setting)) and trial.merit >= leader.merit - _TIED
    ]
    trials.score("Leaders", tied)
    merit = trials.by_setting[leader.setting].merit
    if not np.isfinite(merit) or trials.best().merit > merit + _WORTHWHILE:
        _refine_leader(trials, list(dict.fromkeys(grid for grid, _ in tied)))


def _refine_leader(trials: Trials, grids: Sequence[Grid]) -> None:
    for _ in range(_MOST_ROUNDS):
        # A family whose finalists were all dropped steps down to a C that it can afford.
        unscored = [grid for grid in grids if trials.best(grid).candidate.status == "dropped"]
        if not trials.score("Finalists", _neighbours(trials, unscored, fine=False)):
            break
    # Behind a recipe the scores are flat near the top, and each round extracts the features anew.
    if (leader := trials.best()).setting.recipe is None:
        _climb(trials, "Fine search", [leader.grid], _WORTHWHILE, fine=True)
