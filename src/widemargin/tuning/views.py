"""Views of a table: ways from its cells to rows whose distances suit a kernel."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.search.sharing.base import Fold, PerFold, Stage
from widemargin.tuning.families import models_for, named_families
from widemargin.tuning.options import Choices
from widemargin.tuning.problem import Problem

# The noise in a table's labels is far larger, and conjugate gradients end far sooner.
_TOLERANCE = 1e-3
# Keeps a long table within 2 GB. Its rows are narrow, so the other blocks are cheap to redo.
_CACHE_MB = 1200


@dataclass(frozen=True)
class View:
    kernel: str
    """The one that its metric is learnt for, at gamma = 1."""
    trends: bool = True
    """Whether it sees when a date is, beside its places in the day, the week and the year."""

    def __call__(self, problem: Problem) -> list[BaseEstimator]:
        """The transformers that stand in for the encoder and the scale."""
        shared: dict[str, Any] = {"regression": problem.task.is_regression}
        shared["random_state"] = problem.options.seed
        learner = MetricLearner(self.kernel, **shared)
        if not isinstance(problem.X, Table):
            return [learner]
        categories = problem.columns_of(Kind.CATEGORY)
        return [KernelEncoder(categories, trends=self.trends, **shared), learner]

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        """Behind a view, a ridge's alpha is a multiple of the one that the view has learnt."""
        if "alpha" not in values:
            return values
        alpha = PerFold(partial(_times_learnt, values["alpha"]))
        return values | {"alpha": alpha, "tol": _TOLERANCE, "cache_size": _CACHE_MB}


class TextView(View):
    """The free text alone. It learns no alpha."""

    def __call__(self, problem: Problem) -> list[BaseEstimator]:
        return [TextEncoder(problem.columns_of(Kind.TEXT))]


VIEWS = {
    "thresholds": View("laplacian"),
    "smooth": View("matern"),
    "cycles": View("matern", trends=False),
    "text": TextView("rbf"),
}


def choices_behind(view: str | None, choices: Choices) -> Choices:
    """A view's metric is learnt for one kernel at gamma = 1, so those are the defaults."""
    is_pointed = "family" in choices or named_families(choices)
    if view is None or (is_pointed and not any(model.kernel for model in models_for(choices))):
        return choices
    return Choices({"kernel": (VIEWS[view].kernel,), "gamma": (1.0,), **choices})


def _times_learnt(factor: float, stage: Stage, fold: Fold) -> float:
    learnt = (step.alpha_ for _, step in fold.steps if hasattr(step, "alpha_"))
    return float(factor * next(learnt, 1))
