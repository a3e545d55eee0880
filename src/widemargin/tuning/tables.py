"""The default plan for a table: a short list of settings, whose best few are blended."""

from dataclasses import dataclass

from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import Setting


@dataclass(frozen=True)
class TablePlan:
    """It follows from the data alone, so that a run repeats exactly."""

    settings: tuple[Setting, ...]
    """The most promising first, in case time runs out."""
    folds: int = 5
    """Unless the user names their number."""
    scored_folds: int | None = None
    """How many of those to score, if not all."""
    most_rows: int | None = None
    """The size of the sample on which to choose, if not all rows. The refit sees all."""


def table_plan(problem: Problem) -> TablePlan | None:
    """None where the search over ranges serves better."""
    return None
