"""The order in which settings are tried.

Each grid's coarse points come first. Then the search climbs: it scores the neighbours of the
grid's best until that has none left, which is how a range widens at its edge. It does so in coarse
steps, then in fine ones. On large data the coarse steps are taken on a sample, and only the
finalists and the fine steps see every row. No decision reads a clock, so runs repeat.

Images come with many recipes, so only the best few go on from the sample. Virtual copies share no
work, so they are tried last, on the leader alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from widemargin.errors import InputError
from widemargin.search.outcome import Outcome
from widemargin.search.stages import Indices
from widemargin.tuning.grids import Grid, plan_grids
from widemargin.tuning.problem import Problem
from widemargin.tuning.recipes import recipe_named
from widemargin.tuning.scoreboard import Rules, Scoreboard, ShowProgress, Trial
from widemargin.tuning.setting import Setting
from widemargin.validation.folds import stratified_sample

# All empirical.
_SAMPLE_ROWS = 3000
_SAMPLE_ROWS_PER_CLASS = 20
_CLOSE = 0.015
"""A grid whose best comes this near the leader may yet overtake it."""
_WORTHWHILE = 0.0005
"""The gain that earns another round on large data."""
_MOST_ROUNDS = 8
_IMAGE_FINALISTS = 3
_MOST_ERRORS_FOR_COPIES = 1000
"""Each error stands for some ten support vectors, and copies of many more cost too much."""

_EVERY_WAY = (-1, 0, 1)


@dataclass(frozen=True, eq=False)
class Findings:
    trials: list[Trial]
    """Best first. Those scored on all rows precede those scored on a sample."""
    outcomes: list[Outcome]
    """The winner's, one for each split."""
    splits: list[tuple[Indices, Indices]]


def search(problem: Problem, rules: Rules, show: ShowProgress) -> Findings:
    with Scoreboard(problem, rules, show, keep_predictions=True) as board:
        return _search(board, problem, rules, show)


def _search(board: Scoreboard, problem: Problem, rules: Rules, show: ShowProgress) -> Findings:
    codes = problem.labels.codes
    rows = _sample(problem, rules)
    n_train = min(len(train) for train, _ in board.splits)
    grids = list(plan_grids(problem, rows, n_train, rules.folds.seed, rules.resources))

    trials: dict[Setting, Trial] = {}
    if len(rows) == len(codes):
        _explore(board, grids, least_gain=-np.inf)
        _climb(board, "Fine search", _contenders(board, grids), -np.inf, fine=True)
    else:
        sample = problem.part(rows, problem.source)
        with Scoreboard(sample, rules, show, keep_predictions=False) as heats:
            _explore(heats, [grid for grid in grids if not grid.fully_named], _WORTHWHILE)
        if problem.image:
            grids = _best_few(heats, grids)
        board.score("Finalists", _finalists(heats, grids))
        _refine_leader(board, grids)
        trials |= heats.trials
    if problem.image and not problem.target_unit and "virtual" not in problem.choices.values:
        board.score("Virtual copies", _with_copies(board, codes))
    trials |= board.trials

    if (winner := board.best()).candidate.score is None:
        raise InputError(
            f"No candidate could be fitted to {problem.source}. The simplest one says: "
            f"{winner.candidate.reason} Try scaling, or a smaller C, gamma or degree."
        )
    ranked = sorted(
        trials.values(), key=lambda t: (t.candidate.score is None, -t.candidate.n_rows, t.rank)
    )
    return Findings(ranked, board.leading_outcomes, board.splits)


def _sample(problem: Problem, rules: Rules) -> Indices:
    """The rows of the coarse stage: all of them, unless a sample would save a good part."""
    codes = problem.labels.codes
    counts = [*problem.choices.optional("pca"), *problem.choices.optional("neighbors")]
    size = max(_SAMPLE_ROWS, *(3 * int(count or 0) for count in counts))
    at_least = max(_SAMPLE_ROWS_PER_CLASS, rules.folds.count)
    rows = stratified_sample(codes, size, at_least, rules.folds.seed)
    saves = len(codes) > 1.5 * len(rows)
    if saves and (problem.groups is None or rules.folds.suit(codes[rows], problem.groups[rows])):
        return rows
    return np.arange(len(codes))


def _explore(board: Scoreboard, grids: Sequence[Grid], least_gain: float) -> None:
    board.score("Coarse search", ((grid, setting) for grid in grids for setting in grid.coarse()))
    _climb(board, "Widening", grids, least_gain, fine=False)


def _climb(
    board: Scoreboard, stage: str, grids: Sequence[Grid], least_gain: float, *, fine: bool
) -> None:
    """A grid stops at its peak, or after a round that gains no more than `least_gain`."""
    for _ in range(_MOST_ROUNDS):
        before = {grid: board.best(grid).merit for grid in grids}
        if not board.score(stage, _neighbours(board, grids, fine=fine)):
            return
        stalled = [g for g in grids if -np.inf < board.best(g).merit <= before[g] + least_gain]
        grids = [grid for grid in grids if grid not in stalled]


def _neighbours(
    board: Scoreboard, grids: Sequence[Grid], *, fine: bool
) -> Iterator[tuple[Grid, Setting]]:
    for grid in grids:
        for setting in grid.around(board.best(grid).setting, _EVERY_WAY, fine=fine):
            yield grid, setting


def _contenders(board: Scoreboard, grids: Sequence[Grid]) -> list[Grid]:
    return [grid for grid in grids if board.best(grid).merit >= board.best().merit - _CLOSE]


def _best_few(heats: Scoreboard, grids: Sequence[Grid]) -> list[Grid]:
    """The leading grids, and those whose every setting the user named."""
    contenders = _contenders(heats, [grid for grid in grids if not grid.fully_named])
    few: list[Grid] = []
    for grid in sorted(contenders, key=lambda grid: heats.best(grid).rank):
        # A slow recipe has to lead, or a quick one will do as well.
        is_slow = recipe_named(grid.base.recipe).differs_by_fold
        if len(few) < _IMAGE_FINALISTS and not (few and is_slow):
            few.append(grid)
    return [grid for grid in grids if grid.fully_named or grid in few]


def _with_copies(board: Scoreboard, codes: Indices) -> Iterator[tuple[Grid, Setting]]:
    leader = board.best()
    recipe = recipe_named(leader.setting.recipe)
    if leader.setting.family == "knn" or recipe.differs_by_fold or leader.merit == -np.inf:
        return
    folds = zip(board.leading_outcomes, board.splits, strict=True)
    errors = sum(np.sum(outcome.predictions != codes[rows]) for outcome, (_, rows) in folds)
    if 0 < errors <= _MOST_ERRORS_FOR_COPIES:
        # Pooled gradients already change little with a shift.
        kind = "shift" if recipe.gradients is None else "turn"
        yield leader.grid, replace(leader.setting, virtual=kind)


def _finalists(heats: Scoreboard, grids: Sequence[Grid]) -> Iterator[tuple[Grid, Setting]]:
    contenders = _contenders(heats, [grid for grid in grids if not grid.fully_named])
    for grid in grids:
        if grid.fully_named:
            settings = grid.coarse()
        elif grid.base.family == "knn":
            # One neighbour search scores every k.
            settings = [trial.setting for trial in heats.trials.values() if trial.grid is grid]
        elif grid in contenders:
            # More rows can support a more flexible model, which lies up each ladder.
            settings = grid.around(heats.best(grid).setting, (0, 1), fine=True)
        else:
            settings = [heats.best(grid).setting]
        yield from ((grid, setting) for setting in settings)


def _refine_leader(board: Scoreboard, grids: Sequence[Grid]) -> None:
    for _ in range(_MOST_ROUNDS):
        # A family whose finalists were all dropped steps down to a C that it can afford.
        unscored = [grid for grid in grids if board.best(grid).candidate.status == "dropped"]
        if not board.score("Finalists", _neighbours(board, unscored, fine=False)):
            break
    # Behind a recipe the scores are flat near the top, and each round extracts the features anew.
    if (leader := board.best()).setting.recipe is None:
        _climb(board, "Fine search", [leader.grid], _WORTHWHILE, fine=True)
