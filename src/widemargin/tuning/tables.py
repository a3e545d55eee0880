"""The default plan for a table: a few views of it, which are blended."""

import warnings
from dataclasses import dataclass
from itertools import product
from time import perf_counter

import numpy as np

from widemargin.columns.embedding import MOST_MIXED_COLUMNS
from widemargin.data.table import Table
from widemargin.engine.rows import is_sparse
from widemargin.errors import InputError
from widemargin.ridge.cells import cell_bytes
from widemargin.tuning.families import MODELS
from widemargin.tuning.loop import SAMPLE_ROWS, Search, Setting, Strategy
from widemargin.tuning.members import TableSetting, ships_folds
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.problem import Problem

# All empirical.
_MOST_PLAIN_COLUMNS, _MOST_PLAIN_CELLS = 256, 4_000_000
"""Numbers past both are mostly pixels or embeddings, whose columns are alike already."""
_FEW_COLUMNS = 0.02
_MOST_ROWS_IN_FIVE_FOLDS, _MOST_ROWS_IN_THREE_FOLDS = 400, 100_000
_MOST_OBLIQUE_ROWS, _MOST_ROBUST_ROWS = 10_000, 1500
_MOST_SCORED_TEXTS, _MOST_TEXT_RIDGE_ROWS = 30_000, 20_000
_SKEWED, _CLEAR_TREND = 1.0, 0.3
_ALPHA_IN_TIME = 4.0
"""Later rows lie farther from the training rows than those do from each other."""
_COMPACT_BYTES = 800_000
_SHARE_OF_TIME, _SHARE_OF_TIME_BEFORE_A_REFIT = 0.85, 0.6
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 12


@dataclass(frozen=True)
class TablePlan(Strategy):
    """It follows from the data alone, so that a run repeats exactly."""

    settings: tuple[Setting, ...]
    folds: int
    may_blend = True

    def bytes_needed(self, problem: Problem) -> int:
        members = sum(each.bytes_needed(problem) for each in self.settings)
        return members + cell_bytes(problem.n_rows)

    def explore(self, search: Search) -> None:
        problem, settings, clock = search.problem, list(self.settings), search.clock
        rows = problem.sample(_MOST_SCORED_TEXTS) if problem.is_all_text else problem
        search.planned = settings
        clock.expect(len(rows.splits) * sum(each.work(rows.n_rows) for each in settings))
        if not clock.is_limited:
            search.on(rows, may_win=True).score("Fitting", settings)
            return
        # The rows grow for as long as time allows, and each model is scored on its own rows.
        is_final = ships_folds(problem) and not problem.has_text
        until = _SHARE_OF_TIME if is_final else _SHARE_OF_TIME_BEFORE_A_REFIT
        trials = search.on(rows.sample(SAMPLE_ROWS), may_win=True, until=until)
        quickest = min(settings, key=lambda each: each.work(rows.n_rows))
        trials.score("First candidates", [quickest], may_stop=False)
        while True:
            start, size = perf_counter(), trials.problem.n_rows
            trials.score("Fitting", settings)
            settings.sort(key=lambda each: trials.by_setting[each].rank)
            growth = min(0.9 * clock.left(until) / (perf_counter() - start), _MOST_GROWTH)
            more = rows.sample(int(size * max(growth, 1)), saving=1)
            if more.n_rows <= size or (growth < _LEAST_GROWTH and more is not rows):
                return
            trials = search.on(more, may_win=True, until=until)


def table_plan(problem: Problem) -> TablePlan | None:
    """None where the search over ranges serves better."""
    options, n_rows = problem.options, problem.n_rows
    settings: list[Setting] = [*named_members(problem)]
    if not settings:
        is_named = options.choices or options.image
        if is_named and options.compact:
            raise InputError("--compact is for a table's own model. Leave out the model's options.")
        if is_named or not (problem.has_text or options.compact or _is_table(problem)):
            return None
        settings += [] if problem.is_all_text else _members(problem)
        settings += _text_models(problem) if problem.has_text else []
    is_long = n_rows > _MOST_ROWS_IN_THREE_FOLDS and problem.order is None
    count = 2 if is_long and not problem.is_all_text else 3
    return TablePlan(tuple(settings), 5 if n_rows <= _MOST_ROWS_IN_FIVE_FOLDS else count)


def named_members(problem: Problem) -> list[TableSetting]:
    """Those that `--family table` asks for."""
    choices = problem.options.choices
    if "table" not in choices.get("family", ()):
        return []
    views = choices.get("view", ("thresholds",))
    others = choices.keys() - {"family", "view", "target", "alpha"}
    if others or len(choices["family"]) > 1 or {"text", "none"} & {*views} or problem.is_all_text:
        raise InputError(
            "The family table learns its own kernel and scale from columns other than text. Give "
            "it alone, with at most --target, --alpha and a --view other than text."
        )
    named = list(product(views, choices.optional("target"), choices.get("alpha", (1.0,))))
    budget = _COMPACT_BYTES // len(named) if problem.options.compact else None
    return [TableSetting(*each, budget) for each in named]


def _is_table(problem: Problem) -> bool:
    if isinstance(problem.X, Table):
        return True
    if problem.came_sparse or is_sparse(problem.X) or problem.image_shape:
        return False
    is_bulky = problem.X.shape[1] > _MOST_PLAIN_COLUMNS and problem.X.size > _MOST_PLAIN_CELLS
    return not is_bulky or _few_columns_decide(problem)


def _few_columns_decide(problem: Problem) -> bool:
    """Whether a few hold most of what the columns' F statistics have beyond chance."""
    from sklearn.feature_selection import f_classif, f_regression  # It is slow.

    rows = np.random.default_rng(0).permutation(problem.n_rows)[:1000]
    with warnings.catch_warnings(action="ignore"):  # They concern constant columns.
        test = f_regression if problem.task.is_regression else f_classif
        statistics = test(np.asarray(problem.X[rows], float), problem.y[rows])[0]
    excess = np.sort(np.nan_to_num(statistics - 1, posinf=1e9))
    few = excess[-int(_FEW_COLUMNS * len(excess)) :]
    return bool(few[-1] > 2 * np.log(len(excess)) and few.sum() > excess.sum() / 2)


def _members(problem: Problem) -> list[TableSetting]:
    y, order = problem.y, problem.order
    width = problem.X.shape[1] if problem.has_text else problem.width
    if problem.options.compact:
        views = ["thresholds"] + ["smooth"] * (width <= MOST_MIXED_COLUMNS / 2)
        views += ["trend"] * (order is not None)
        budget = _COMPACT_BYTES // len(views)
        return [*(TableSetting(view, compact=budget) for view in views), TableSetting("linear")]
    may_transform = problem.task.is_regression and not problem.joint
    if order is None:
        is_mixed = problem.n_rows <= _MOST_OBLIQUE_ROWS and width <= MOST_MIXED_COLUMNS
        views = ["thresholds", "smooth"] + ["oblique"] * is_mixed
        if problem.id_column is None:  # These two would miss the ids' offsets, or shrink them.
            is_squared = problem.task.is_regression and problem.task.loss == "squared"
            views += ["robust"] * (is_squared and problem.n_rows <= _MOST_ROBUST_ROWS) + ["linear"]
        members = [*map(TableSetting, views)]
        if may_transform and _is_skewed(y):
            members.append(TableSetting("thresholds", "log" if y.min() > 0 else "sqrt"))
        return members
    ranks, alpha = order.argsort(kind="stable").argsort(), _ALPHA_IN_TIME
    grows = np.ptp(y) and abs(np.corrcoef(ranks, y)[0, 1]) > _CLEAR_TREND
    smooth = TableSetting("smooth") if grows else TableSetting("cycles", alpha=alpha**2)
    members = [TableSetting("thresholds", alpha=alpha), smooth]
    for target in [None, "log"] if grows and may_transform and y.min() > 0 else [None]:
        members += TableSetting("trend", target, alpha), TableSetting("linear", target)
    return members


def _text_models(problem: Problem) -> list[Setting]:
    """Two see the free text alone, and the blend weighs them against the other columns' models."""
    linear, settings = MODELS["scalable-linear"], list[Setting]()
    is_short, weight = problem.n_rows <= _MOST_TEXT_RIDGE_ROWS, problem.usual_weight
    if problem.task.is_regression and is_short and not problem.options.compact:
        ridge = PipelineSetting.of(MODELS["rbf-ridge"], view="text", gamma=1.0)
        settings += (ridge.with_values(alpha=alpha * weight) for alpha in (0.05, 0.5))
    else:
        settings += (PipelineSetting.of(linear, view="text", C=C / weight) for C in (0.5, 2.0))
    if not problem.is_all_text:  # To a model of one part, the other's effect is noise.
        settings.append(PipelineSetting.of(linear, scale="none", C=1 / weight))
    return settings


def _is_skewed(y: np.ndarray) -> bool:
    deviations = (y - y.mean()) / np.ptp(y)
    return bool(np.mean(deviations**3) >= _SKEWED * deviations.std() ** 3)
