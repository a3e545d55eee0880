"""The default plan for a table: a short list of settings, whose best few are blended."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.engine.rows import is_sparse
from widemargin.tuning.clock import fit_work
from widemargin.tuning.families import MODELS
from widemargin.tuning.loop import SAMPLE_ROWS, Round, Search, Strategy
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import Setting
from widemargin.tuning.views import VIEWS

# All empirical.
_FEWEST_ROWS = 50
_MOST_COLUMNS = 4096
_MOST_PLAIN_COLUMNS, _MOST_PLAIN_CELLS = 256, 4_000_000
"""Numbers past both are mostly pixels or embeddings, whose columns are alike already."""
_MOST_ROWS_IN_FIVE_FOLDS = 400
_MOST_ROWS_WITH_EQUAL_WEIGHTS = 1500
"""So few rows may not repay the noise in learnt weights."""
_MOST_SCORED_ROWS, _MOST_SCORED_TEXTS = 4000, 30_000
_MOST_RIDGE_ROWS = 50_000
"""Ridge passes over the kernel matrix dozens of times. An SVM needs a part of it, a few times."""
_MOST_TEXT_RIDGE_ROWS = 20_000
_MOST_ALPHA = 3
_SKEWED = 1.0


@dataclass(frozen=True)
class TablePlan(Strategy):
    """It follows from the data alone, so that a run repeats exactly."""

    settings: tuple[Setting, ...]
    """The most promising first, in case time runs out."""
    folds: int = 5
    most_rows: int | None = None
    """The size of the sample on which to choose, if not all rows. The refit sees all."""
    may_blend = True

    def score_bytes(self, problem: Problem) -> int:
        return max(MODELS[setting.label].score_bytes for setting in self.settings)

    def rounds(self, search: Search) -> Iterator[Round]:
        problem, settings = search.problem, list(self.settings)
        rows = problem.sample(self.most_rows) if self.most_rows else problem
        trials = search.on(rows, may_win=True)
        search.expect(settings, fit_work(rows.n_rows, len(settings) * len(rows.splits)))
        if search.clock.is_limited:
            first = search.on(rows.sample(SAMPLE_ROWS), may_win=True)
            quick = PipelineSetting.of(MODELS["knn"], neighbors=5, scale=problem.default_scale)
            yield Round(
                "First candidates", first, settings[:1] if problem.weights is not None else [quick]
            )
            yield Round("First candidates", first, settings)
            settings.sort(key=lambda each: first.by_setting[each].rank)
        yield Round("Scoring", trials, settings)


def table_plan(problem: Problem) -> TablePlan | None:
    """None where the search over ranges serves better."""
    n_rows = problem.n_rows
    if problem.options.choices or problem.options.image:
        return None
    if not (problem.has_text or _is_table(problem)):
        return None
    settings: list[Setting] = []
    if not problem.is_all_text:
        settings += _ridges(problem) if n_rows <= _MOST_RIDGE_ROWS else _svms(problem)
        if n_rows <= _MOST_ROWS_WITH_EQUAL_WEIGHTS:
            settings.append(_svm(problem, "rbf", 1.0, gamma="scale", scale="standard"))
    if problem.has_text:
        settings += _text_models(problem)
    if problem.has_text and not problem.is_all_text:
        # To a model of one part, the other's effect is noise. This one sees both.
        settings.append(PipelineSetting.of(MODELS["scalable-linear"], scale="none", C=1.0))
    folds = 5 if n_rows <= _MOST_ROWS_IN_FIVE_FOLDS else 3
    is_linear = problem.is_all_text and not problem.task.is_regression
    most_rows = _MOST_SCORED_TEXTS if is_linear else _MOST_SCORED_ROWS
    return TablePlan(tuple(settings), folds, most_rows=most_rows)


def _is_table(problem: Problem) -> bool:
    n_rows, n_columns = problem.X.shape
    if problem.came_sparse or n_rows < _FEWEST_ROWS or n_columns > _MOST_COLUMNS:
        return False
    is_bulky = n_columns > _MOST_PLAIN_COLUMNS and n_rows * n_columns > _MOST_PLAIN_CELLS
    is_plain = not isinstance(problem.X, Table)
    return not (is_plain and (is_bulky or is_sparse(problem.X) or problem.image_shape))


def _ridges(problem: Problem) -> Iterator[Setting]:
    def ridge(view: str, alpha: float, target: str | None = None) -> Setting:
        model = MODELS[f"{VIEWS[view].kernel}-ridge"]
        return PipelineSetting.of(model, view=view, target=target, alpha=alpha, gamma=1.0)

    views, factors = ["thresholds", "smooth"], [1.0]
    if problem.order is not None:
        # Rows close in time share their noise, which the learner takes for signal.
        views += ["cycles"] if problem.columns_of(Kind.DATE) else []
        factors = [1.0, 8.0, 64.0]
    alpha = 1.0 if problem.task.is_regression else _alpha_for_classes(problem)
    yield from (ridge(view, alpha * factor) for view in views for factor in factors)
    if problem.task.is_regression and (target := _unskewing(problem)):
        yield ridge("thresholds", 1.0, target)


def _alpha_for_classes(problem: Problem) -> float:
    """The learnt alpha is too low for a rare class, since batches held more than its share."""
    counts = np.bincount(problem.y)
    return float(min(round(np.sqrt(counts.max() / counts[counts > 0].min())), _MOST_ALPHA))


def _svms(problem: Problem) -> Iterator[Setting]:
    for view in ("thresholds", "smooth"):
        for cost in (1.0, 4.0, 16.0):
            yield _svm(problem, VIEWS[view].kernel, cost, gamma=1.0, view=view)


def _text_models(problem: Problem) -> list[Setting]:
    """They see the free text alone, and the blend weighs them against the other columns' models."""
    if problem.task.is_regression and problem.n_rows <= _MOST_TEXT_RIDGE_ROWS:
        ridge = MODELS["rbf-ridge"]
        return [PipelineSetting.of(ridge, view="text", alpha=a, gamma=1.0) for a in (0.05, 0.5)]
    return [PipelineSetting.of(MODELS["scalable-linear"], view="text", C=C) for C in (0.5, 2.0)]


def _svm(problem: Problem, kernel: str, cost: float, **options: str | float) -> Setting:
    unit = problem.unit()
    values = {"C": cost * unit, "epsilon": unit / 8} if problem.task.is_regression else {"C": cost}
    return PipelineSetting.of(MODELS[kernel], **values, **options)


def _unskewing(problem: Problem) -> str | None:
    """The transformation that draws in the target's long upper tail, if it has one."""
    y = problem.y
    deviations = (y - y.mean()) / np.ptp(y)
    if np.mean(deviations**3) < _SKEWED * deviations.std() ** 3:
        return None
    return "log" if y.min() > 0 else "sqrt"
