"""The loop of a search: a `Strategy` names settings, and each is cross-validated in a `Trial`, on
all the rows or on a sample. Without a time limit no decision reads the clock, so runs repeat."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin.data.grouping import grouped
from widemargin.data.phrases import counted
from widemargin.errors import InputError
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Keep
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.families import Gives
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Candidate, Params, Status, title_of
from widemargin.validation.scores import Scores
from widemargin.validation.stacking import cross_fit_stack
from widemargin.validation.task import Task

# All empirical.
_SHARE_OF_TIME, _SHARE_OF_TIME_ON_A_SAMPLE = 0.65, 0.45
"""When scoring stops. The refit has the rest, and needs more if it is to grow from a sample."""
SAMPLE_ROWS = 3000
"""Enough to rank settings roughly."""

_UNDEFINED = "The metric is undefined on a fold."


class Setting(ABC):
    """A model with its preprocessing. It is hashable, and equal settings are tried only once."""

    target: str | None
    """The scale on which it fits the labels."""

    @property
    @abstractmethod
    def label(self) -> str:
        """Its family's key in results."""

    @property
    @abstractmethod
    def params(self) -> Params:
        """Keyed by the option names of `widemargin train`."""

    @property
    @abstractmethod
    def complexity(self) -> tuple[float, ...]:
        """Sorts the simpler of two settings first."""

    @property
    @abstractmethod
    def batch(self) -> Hashable:
        """Settings that agree in this are cross-validated together."""

    @property
    def group(self) -> Hashable:
        """Of settings that agree in this, only the best can be in the model."""
        return self

    @property
    def gives(self) -> Gives:
        return "scores"

    @classmethod
    @abstractmethod
    def cross_validate(cls, batch: Sequence[Self], trials: "Trials", keep: Keep) -> list["Trial"]:
        """Each one's trial on the problem's splits. Its `scores` must hold at least `keep`."""

    @abstractmethod
    def fit(self, problem: Problem, trial: "Trial | None", *, in_fold: bool = False) -> Pipeline:
        """A model of the problem's rows, which may use all that its `trial` has computed.

        `in_fold` says that those rows are from the training side of the trial's last split.
        """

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
        if task.is_regression:  # A prediction on another scale is biased on the labels' own.
            return bool(self.target)
        return self.gives == "scores" or task.has_goal or task.metric.reads == "probabilities"


@dataclass(eq=False)
class Trial:
    """One setting, cross-validated."""

    setting: Setting
    validation: "Trials"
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


class Trials(ExitStack):
    """The settings that have been cross-validated on one set of rows. Use it in a `with` block."""

    def __init__(
        self, problem: Problem, clock: Clock, *, may_win: bool, may_blend: bool, until: float = 0
    ) -> None:
        """Trials that `may_win` keep what the final model and its evaluation need. Scoring stops at
        the share `until` of the time limit."""
        super().__init__()
        self.problem, self.clock, self.may_win, self.may_blend = problem, clock, may_win, may_blend
        self.blends = may_blend and problem.options.blend
        self.until = until or (_SHARE_OF_TIME_ON_A_SAMPLE if problem.whole else _SHARE_OF_TIME)
        self.by_setting: dict[Setting, Trial] = {}
        # Each refers back to this, and the cycle would hold their models until a collection.
        self.callback(self.by_setting.clear)
        self.evaluators: dict[str | None, Evaluator] = {}
        """The work that pipelines share, by the scale of the target."""

    def ranked(self) -> list[Trial]:
        return sorted(self.by_setting.values(), key=lambda trial: trial.rank)

    def best(self, group: Hashable = None) -> Trial:
        """The best trial of one group, or of all."""
        trials = (t for t in self.by_setting.values() if group in (None, t.setting.group))
        return min(trials, key=lambda trial: trial.rank)

    def is_stacked(self, setting: Setting) -> bool:
        """A strategy that blends tries no class weights, so a stack's thresholds do their work."""
        task = self.problem.task
        has_thresholds = self.may_blend and task.metric.needs_thresholds
        return setting.needs_stack(task) or has_thresholds or task.criterion is not None

    def score(self, stage: str, settings: Iterable[Setting], *, may_stop: bool = True) -> bool:
        """Score the untried settings, less any slower than one that was too slow, and say if there
        were any. They go in batches, which share their work and so their time."""
        problem, is_timed = self.problem, self.clock.is_limited
        dropped = [s for s, trial in self.by_setting.items() if trial.status == "dropped"]
        untried = (each for each in dict.fromkeys(settings) if each not in self.by_setting)
        wanted = [each for each in untried if not any(map(each.is_slower_than, dropped))]
        title = f"{stage}: {counted(len(wanted), 'candidate')}, {problem.n_rows:,} rows"
        # A batch that is cut short is lost, so against the clock they are smaller.
        for batch in grouped(wanted, lambda each: (each.batch, is_timed and each.group)).values():
            work = sum(setting.work(problem.n_rows) for setting in batch) * len(problem.splits)
            with self.clock.stage(title, work, until=self.until if may_stop else None):
                start = perf_counter()
                trials = batch[0].cross_validate(batch, self, max(map(self._keep, batch)))
                seconds, own = perf_counter() - start, [trial.seconds or 1e-9 for trial in trials]
                for trial, spent in zip(trials, own, strict=True):
                    trial.seconds = seconds * spent / sum(own)
                    self._add(trial)
            leaders = {t.setting.group: t for t in reversed(self.ranked())}
            for trial in set(self.by_setting.values()) - set(leaders.values()):
                trial.scores, trial.fitted = None, ()
        return bool(wanted)

    def _keep(self, setting: Setting) -> Keep:
        if self.is_stacked(setting) or self.blends:
            return Keep.PREDICTIONS if self.problem.task.is_regression else Keep.CLASS_SCORES
        return Keep.PREDICTIONS if self.may_win else Keep.NOTHING

    def _add(self, trial: Trial) -> None:
        setting, scores, task = trial.setting, trial.scores, self.problem.task
        # Calibrating one model leaves the rows in the same order.
        if scores and self.is_stacked(setting) and task.chooser.reads != "decisions":
            scores, trial.fold_scores = cross_fit_stack([scores], setting.task(self.problem)), ()
        if scores and not trial.fold_scores:
            trial.fold_scores = scores.fold_scores(task.metric)
        trial.criteria = trial.fold_scores
        if scores and task.criterion:
            trial.criteria = scores.fold_scores(task.criterion)
        if not np.isfinite([*trial.fold_scores, *trial.criteria]).all():
            trial.status, trial.reason = "failed", _UNDEFINED
            trial.fold_scores = trial.criteria = ()
        self.by_setting[setting] = trial


class Strategy(ABC):
    """Says what to try next, given the trials so far."""

    folds: int = 5
    """Unless the user names their number."""
    may_blend: bool = False

    @abstractmethod
    def bytes_needed(self, problem: Problem) -> int:
        """About what its fits and their results hold, beside the rows."""

    @abstractmethod
    def explore(self, search: "Search") -> None:
        """Against the clock it starts with a cheap round that cannot stop, so there is a model."""


class Search(ExitStack):
    """Use it in a `with` block."""

    def __init__(self, problem: Problem, strategy: Strategy, clock: Clock) -> None:
        super().__init__()
        self.problem, self.clock, self._strategy = problem, clock, strategy
        self.left_out = ""
        """What there was no time for."""
        self._trials: dict[Problem, Trials] = {}
        self.planned: Sequence[Setting] = ()
        """What is sure to be tried, given the time."""

    def on(self, rows: Problem, *, may_win: bool, until: float = 0) -> Trials:
        """The trials on the problem, or on a sample of it."""
        if rows not in self._trials:
            may_blend = self._strategy.may_blend
            trials = Trials(rows, self.clock, may_win=may_win, may_blend=may_blend, until=until)
            self._trials[rows] = self.enter_context(trials)
        return self._trials[rows]

    def run(self) -> Trials:
        """The trials that decide: those on the most rows that were scored."""
        try:
            self._strategy.explore(self)
        except OutOfTime:
            self.left_out = self._left_out()
        tried = [each for each in self._by_size() if each.may_win and each.by_setting]
        deciding = max(reversed(tried), key=lambda trials: bool(trials.best().fold_scores))
        if not (best := deciding.best()).fold_scores:
            remedy = "Try scaling, or a smaller C, gamma or degree."
            if best.reason == _UNDEFINED:
                remedy = "Give folds with more rows and with every class, or another metric."
            cause = f"No candidate could be scored. The simplest one says: {best.reason}"
            raise InputError(f"{self.problem.source}: {cause} {remedy}")
        return deciding

    def candidates(self, deciding: Trials) -> tuple[Candidate, ...]:
        """Best first. Those scored on more rows precede those scored on fewer."""
        latest = {s: t for each in (*self._by_size(), deciding) for s, t in each.by_setting.items()}
        ranked = sorted(latest.values(), key=lambda trial: trial.rank)
        candidates = (trial.candidate for trial in ranked)
        return tuple(sorted(candidates, key=lambda each: (not each.fold_scores, -each.n_rows)))

    def _by_size(self) -> list[Trials]:
        return sorted(self._trials.values(), key=lambda trials: trials.problem.n_rows)

    def _left_out(self) -> str:
        tried = {setting for trials in self._trials.values() for setting in trials.by_setting}
        missed = Counter(title_of(each.label) for each in self.planned if each not in tried)
        parts = [f"{counted(count, 'candidate')} of {title}" for title, count in missed.items()]
        if not (largest := self._by_size()[-1]).by_setting:
            parts.append(f"scoring on all {largest.problem.n_rows:,} rows")
        return "; ".join(parts) or "the last rounds of refinement"
