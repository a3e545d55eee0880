"""Views of a table: ways from its cells to rows whose distances suit a kernel."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.errors import InputError
from widemargin.search.preprocessor import Fold, Stage
from widemargin.tuning.families import models_for, named_families
from widemargin.tuning.options import Choices
from widemargin.tuning.problem import Problem


@dataclass(frozen=True)
class View:
    """The fields are as in `TableMachine`."""

    kernel: str | None
    mix: bool = False
    derive: bool = False
    linear: bool = False
    loss: str | None = None
    """By default, the one that the metric calls for."""
    trends: bool = True
    """Whether it sees when a date is, beside its places in the day, the week and the year."""
    is_text: bool = False
    """Whether it is the free text alone."""

    def parameters(self, encoder: BaseEstimator | None) -> dict[str, Any]:
        """Of a member of the table model. Its linear part, if it has one, takes the trends."""
        own = {name: getattr(self, name) for name in ("kernel", "mix", "derive", "linear")}
        return own | {"trends": encoder.trend_columns() if encoder and self.linear else ()}

    def steps(self, problem: Problem) -> list[BaseEstimator]:
        """For any other family, the transformers that stand in for the encoder and the scale."""
        if self.is_text:
            return [TextEncoder(problem.columns_of(Kind.TEXT))]
        if self.linear or self.loss or not self.kernel:
            raise InputError("The views robust, trend and linear need --family table.")
        learner = MetricLearner(self.kernel, mix=self.mix, random_state=problem.options.seed)
        encoders = [problem.kernel_encoder(self.trends)] if isinstance(problem.X, Table) else []
        return [*encoders, learner.set_params(regression=problem.task.is_regression)]


VIEWS = {
    "thresholds": View("laplacian", derive=True),
    "smooth": View("matern", mix=True),
    "oblique": View("laplacian", mix=True),
    "robust": View("laplacian", mix=True, loss="absolute"),
    "cycles": View("matern", mix=True, trends=False),
    "trend": View("matern", mix=True, linear=True),
    "linear": View(None),
    "text": View("rbf", is_text=True),
}


def choices_behind(view: str | None, choices: Choices) -> Choices:
    """A view's metric is learnt for one kernel at gamma = 1, so those are the defaults."""
    is_pointed = "family" in choices or named_families(choices)
    if view is None or (is_pointed and not any(model.kernel for model in models_for(choices))):
        return choices
    return Choices({"kernel": (VIEWS[view].kernel or "linear",), "gamma": (1.0,), **choices})


def times_learnt(factor: float, stage: Stage, fold: Fold) -> float:
    """Behind a view, a ridge's alpha is a multiple of the one that the view has learnt."""
    learnt = (step.alpha_ for _, step in stage.steps if hasattr(step, "alpha_"))
    return float(factor * next(learnt, 1))
