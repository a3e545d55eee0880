"""The one loop of a search: a strategy yields rounds of settings, and each is cross-validated.

Without a time limit no decision reads the clock, so runs repeat.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from widemargin.data.phrases import counted
from widemargin.errors import InputError
from widemargin.search.outcome import Keep
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Candidate
from widemargin.tuning.setting import CrossValidation, Setting, Trial
from widemargin.validation.stacking import cross_fit_stack

# All empirical.
SAMPLE_ROWS = 3000
"""Enough to rank settings roughly."""
_SHARE_OF_TIME, _SHARE_OF_TIME_ON_A_SAMPLE = 0.65, 0.45
"""When scoring stops. The refit has the rest, and needs more if it is to grow from a sample."""


class Trials(CrossValidation):
    """The settings that have been cross-validated on one set of rows."""

    def __init__(
        self, problem: Problem, clock: Clock, *, may_win: bool, may_blend: bool, until: float = 0
    ) -> None:
        """Trials that `may_win` keep what the final model and its evaluation need. Scoring stops at
        the share `until` of the time limit."""
        super().__init__(problem)
        self.by_setting: dict[Setting, Trial] = {}
        self.clock, self.may_win, self._may_blend = clock, may_win, may_blend
        self.blends = may_blend and problem.options.blend
        self.until = until or (_SHARE_OF_TIME_ON_A_SAMPLE if problem.whole else _SHARE_OF_TIME)

    def best(self, group: Hashable = None) -> Trial:
        """The best trial of one group, or of all."""
        trials = (t for t in self.by_setting.values() if group in (None, t.setting.group))
        return min(trials, key=lambda trial: trial.rank)

    def untried(self, settings: Iterable[Setting]) -> list[Setting]:
        """Less any that would be slower than one that was too slow."""
        dropped = [s for s, trial in self.by_setting.items() if trial.status == "dropped"]
        new = (setting for setting in dict.fromkeys(settings) if setting not in self.by_setting)
        return [setting for setting in new if not any(map(setting.is_slower_than, dropped))]

    def is_stacked(self, setting: Setting) -> bool:
        """A strategy that blends tries no class weights, so a stack's thresholds do their work."""
        task = self.problem.task
        has_thresholds = self._may_blend and task.metric.needs_thresholds
        return setting.needs_stack(task) or has_thresholds or task.criterion is not None

    def score(self, stage: str, settings: Iterable[Setting], until: float | None) -> None:
        """Score the untried settings in batches, which share their work and so their time."""
        new, problem = self.untried(settings), self.problem
        title = f"{stage}: {counted(len(new), 'candidate')}, {problem.n_rows:,} rows"
        batches: dict[Hashable, list[Setting]] = defaultdict(list)
        for setting in new:
            # A batch that is cut short is lost, so against the clock they are smaller.
            key = type(setting), setting.batch, self.clock.is_limited and setting.group
            batches[key].append(setting)
        for batch in batches.values():
            work = sum(setting.work(problem.n_rows) for setting in batch) * len(problem.splits)
            with self.clock.stage(title, work, until=until):
                start = perf_counter()
                trials = batch[0].cross_validate(batch, self, max(map(self._keep, batch)))
                seconds, own = perf_counter() - start, [trial.seconds or 1e-9 for trial in trials]
                for trial, spent in zip(trials, own, strict=True):
                    trial.seconds = seconds * spent / sum(own)
                    self._add(trial)
            leaders = {t.setting.group: t for t in reversed(self.ranked())}
            for trial in set(self.by_setting.values()) - set(leaders.values()):
                trial.scores, trial.fitted = None, ()

    def ranked(self) -> list[Trial]:
        return sorted(self.by_setting.values(), key=lambda trial: trial.rank)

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
        trial.criteria = (
            scores.fold_scores(task.criterion) if scores and task.criterion else trial.fold_scores
        )
        if not np.isfinite([*trial.fold_scores, *trial.criteria]).all():
            trial.status, trial.reason = "failed", "The metric is undefined on a fold."
            trial.fold_scores = trial.criteria = ()
        self.by_setting[setting] = trial


@dataclass(frozen=True)
class Round:
    title: str
    trials: Trials
    """Those of the rows to score on. When the strategy goes on, they hold the results."""
    settings: Sequence[Setting]


class Strategy(ABC):
    """Says what to try next, given the trials so far."""

    folds: int = 5
    """Unless the user names their number."""
    may_blend: bool = False

    @abstractmethod
    def bytes_needed(self, problem: Problem) -> int:
        """About what its fits and their results hold, beside the rows."""

    @abstractmethod
    def rounds(self, search: "Search") -> Iterator[Round]:
        """The first is scored whatever the time, so that there is a model. Keep that one cheap."""


class Search(ExitStack):
    """Use it in a `with` block."""

    def __init__(self, problem: Problem, strategy: Strategy, clock: Clock) -> None:
        super().__init__()
        self.problem, self.clock, self._strategy = problem, clock, strategy
        self.left_out = ""
        """What there was no time for."""
        self._trials: dict[Problem, Trials] = {}
        self._planned: Sequence[Setting] = ()

    def on(self, rows: Problem, *, may_win: bool, until: float = 0) -> Trials:
        """The trials on the problem, or on a sample of it."""
        if rows not in self._trials:
            trials = Trials(
                rows, self.clock, may_win=may_win, may_blend=self._strategy.may_blend, until=until
            )
            self._trials[rows] = self.enter_context(trials)
        return self._trials[rows]

    def expect(self, settings: Sequence[Setting], work: float) -> None:
        """Say what is sure to be tried, and about how much work all the rounds will be."""
        self._planned = settings
        self.clock.expect(work)

    def run(self) -> Trials:
        """The trials that decide: those on the most rows that were scored."""
        try:
            for number, each in enumerate(self._strategy.rounds(self)):
                each.trials.score(each.title, each.settings, each.trials.until if number else None)
        except OutOfTime:
            self.left_out = self._left_out()
        tried = [each for each in self._by_size() if each.may_win and each.by_setting]
        deciding = max(reversed(tried), key=lambda trials: bool(trials.best().fold_scores))
        if not (best := deciding.best()).fold_scores:
            raise InputError(
                f"No candidate could be fitted to {self.problem.source}. The simplest one says: "
                f"{best.reason} Try scaling, or a smaller C, gamma or degree."
            )
        return deciding

    def candidates(self, deciding: Trials) -> tuple[Candidate, ...]:
        """Best first. Those scored on more rows precede those scored on fewer."""
        latest = {s: t for each in (*self._by_size(), deciding) for s, t in each.by_setting.items()}
        ranked = sorted(
            latest.values(), key=lambda t: (not t.fold_scores, -t.validation.problem.n_rows, t.rank)
        )
        return tuple(trial.candidate for trial in ranked)

    def _by_size(self) -> list[Trials]:
        return sorted(self._trials.values(), key=lambda trials: trials.problem.n_rows)

    def _left_out(self) -> str:
        tried = {setting for trials in self._trials.values() for setting in trials.by_setting}
        missed = Counter(each.title for each in self._planned if each not in tried)
        parts = [f"{counted(count, 'candidate')} of {title}" for title, count in missed.items()]
        if not (largest := self._by_size()[-1]).by_setting:
            parts.append(f"scoring on all {largest.problem.n_rows:,} rows")
        return "; ".join(parts) or "the last rounds of refinement"
