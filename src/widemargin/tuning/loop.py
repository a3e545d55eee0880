"""A search: a strategy scores rounds of settings, on all the rows or on samples of them.

Without a time limit no decision reads the clock, so runs repeat.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from widemargin.data.phrases import counted
from widemargin.errors import InputError
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Candidate, title_of
from widemargin.tuning.setting import Setting, Trials

SAMPLE_ROWS = 3000
"""Enough to rank settings roughly (empirical)."""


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
            raise InputError(
                f"No candidate could be fitted to {self.problem.source}. The simplest one says: "
                f"{best.reason} Try scaling, or a smaller C, gamma or degree."
            )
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
