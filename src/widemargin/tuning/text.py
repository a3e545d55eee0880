"""What free text adds to the default plan for a table."""

from dataclasses import replace

from widemargin.families import MODELS
from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import Setting
from widemargin.tuning.tables import TablePlan

# All empirical.
_GAMMA = 0.5
_ALPHAS = (0.1, 1.0)
_MOST_RIDGE_ROWS = 20_000
_MOST_ROWS_IN_FIVE_FOLDS = 400
_MOST_SCORED_ROWS = 4000


def with_text(plan: TablePlan | None, problem: Problem) -> TablePlan | None:
    """Models of the text stand beside those of the other columns, and the blend weighs them."""
    traits = problem.traits()
    if traits.is_all_text:
        folds = 5 if problem.X.shape[0] <= _MOST_ROWS_IN_FIVE_FOLDS else 3
        return TablePlan(_text_settings(problem), folds, most_rows=_MOST_SCORED_ROWS)
    if plan is None:
        return None
    others = (setting for setting in plan.settings if setting.view != "text")
    return replace(plan, settings=(*others, *(_text_settings(problem) if traits.free_text else ())))


def _text_settings(problem: Problem) -> tuple[Setting, ...]:
    if problem.X.shape[0] <= _MOST_RIDGE_ROWS:
        ridge = MODELS["rbf-ridge"]
        return tuple(problem.setting(ridge, view="text", alpha=a, gamma=_GAMMA) for a in _ALPHAS)
    unit = problem.target_unit
    values = {"C": 4 * unit, "epsilon": unit / 8} if unit else {"C": 4.0}
    return (problem.setting(MODELS["rbf"], view="text", gamma=_GAMMA, **values),)
