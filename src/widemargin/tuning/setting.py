"""What the search can try: a setting, which is cross-validated in a trial and then fitted."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin.search.dispatch import Dispatcher
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Keep, Outcome
from widemargin.tuning.families import Gives
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Candidate, Params, Status
from widemargin.validation.metrics import METRICS
from widemargin.validation.scores import Scores
from widemargin.validation.task import Task


class Setting(ABC):
    """A model with its preprocessing. It is hashable, and equal settings are tried only once."""

    @property
    @abstractmethod
    def label(self) -> str:
        """Its family's key in results."""

    @property
    @abstractmethod
    def title(self) -> str:
        """For people."""

    @property
    @abstractmethod
    def params(self) -> Params:
        """Keyed by the option names of `widemargin train`."""

    @classmethod
    @abstractmethod
    def cross_validate(
        cls, batch: Sequence[Self], validation: "CrossValidation", keep: Keep
    ) -> list["Trial"]:
        """Each one's trial on the problem's splits. Its `scores` must hold at least `keep`."""

    @abstractmethod
    def fit(
        self,
        problem: Problem,
        trial: "Trial | None" = None,
        split: int | None = None,
        *,
        probability: bool = False,
    ) -> Pipeline:
        """A model of the problem's rows, which may use all that its `trial` has computed.

        With a `split`, those rows are from the training side of that split of the trial.
        `probability` asks a model that votes to calibrate itself.
        """

    @property
    def gives(self) -> Gives:
        return "scores"

    @property
    def complexity(self) -> tuple[float, ...]:
        """Sorts the simpler of two settings first."""
        return ()

    @property
    def batch(self) -> Hashable:
        """Settings of one class that agree in this are cross-validated together."""
        return self

    @property
    def group(self) -> Hashable:
        """Of settings that agree in this, only the best can be in the model."""
        return self

    @abstractmethod
    def work(self, n_rows: int) -> float:
        """What it adds to the `fit_work` of its batch, for each split."""

    @abstractmethod
    def bytes_needed(self, problem: Problem) -> int:
        """About what its fits and their results hold, beside the rows."""

    def is_slower_than(self, other: "Setting") -> bool:
        """Whether it is sure to be, and so is not worth trying once the other was dropped."""
        return False

    def task(self, problem: Problem) -> Task:
        """With any goal that the setting itself implies."""
        return problem.task

    def needs_stack(self, task: Task) -> bool:
        """Whether its outputs must be calibrated, by a stack of which it is the one member."""
        if task.is_regression:
            return False
        return self.gives == "scores" or task.has_goal or task.metric.reads == "probabilities"


@dataclass(eq=False)
class Trial:
    """One setting, cross-validated."""

    setting: Setting
    validation: "CrossValidation"
    scores: Scores | None = None
    """The setting's own, before any stack. Only the best trial of each group keeps them."""
    fold_scores: tuple[float, ...] = ()
    """By the metric. The search works them out, if they are left empty beside `scores`."""
    seconds: float = 0.0
    status: Status = "scored"
    reason: str = ""
    fitted: Sequence[Any] = ()
    """Each split's model, if the setting wants them for its fit. They are kept as `scores` are."""
    criteria: tuple[float, ...] = ()
    """The fold scores by the task's `chooser`. The search fills them in."""

    @property
    def merit(self) -> float:
        return self.validation.problem.task.chooser.mean_merit(self.criteria)

    @property
    def rank(self) -> tuple[float, tuple[float, ...]]:
        """Sorts the best first, and the simpler on a tie."""
        return -self.merit, self.setting.complexity

    @property
    def candidate(self) -> Candidate:
        setting, n_rows = self.setting, self.validation.problem.n_rows
        findings = self.fold_scores, n_rows, self.seconds, self.status, self.reason
        return Candidate(setting.label, setting.params, *findings)


class CrossValidation(ExitStack):
    """One problem's splits, with the work that settings share on them. Use it in a `with` block."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem = problem
        self.evaluators: dict[str | None, Evaluator] = {}
        """By the transformation of the target."""
        self._dispatchers: dict[str | None, Dispatcher] = {}

    def evaluate(
        self, pipelines: Sequence[Pipeline], target: str | None, keep: Keep
    ) -> list[list[Outcome]]:
        """As [pipeline][split], through the checkpoint and the cluster."""
        if target not in self._dispatchers:
            problem, options, metric = self.problem, self.problem.options, self.problem.task.metric
            # Probabilities come only from a stack, which is scored later.
            metric = METRICS["accuracy"] if metric.reads == "probabilities" else metric
            self.evaluators[target] = evaluator = Evaluator(
                problem.X,
                problem.transformed(target),
                problem.splits,
                scorers={metric.name: metric},
                sample_weight=problem.weights,
                weighs_steps=True,
                score_weights={} if problem.weights is None else {metric.name: problem.weights},
                n_jobs=options.threads,
            )
            dispatcher = Dispatcher(evaluator, options.checkpoint, options.cluster)
            self._dispatchers[target] = self.enter_context(dispatcher)
        return self._dispatchers[target].evaluate(pipelines, keep=keep)

    def scores(self, outcomes: Sequence[Outcome], target: str | None) -> Scores:
        """From each split's outcome, in the labels' own unit."""
        problem, seen, parts = self.problem, self.problem.transformed(target), []
        for outcome, (train, held) in zip(outcomes, problem.splits, strict=True):
            predicted = np.asarray(outcome.predictions)
            if target:
                ends = seen[train].min(), seen[train].max()
                predicted = problem.target_scale(target).backward(predicted, ends)
            responses: dict[str, Any] = {"outputs": predicted[:, None]}
            if problem.task.classes:
                responses = {"labels": predicted, "outputs": outcome.class_scores}
                responses |= {"margins": outcome.margins, "pairwise": outcome.pairwise}
            parts.append(problem.scores(held, **responses))
        return Scores.joined(parts)
