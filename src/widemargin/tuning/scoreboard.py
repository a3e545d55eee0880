"""The settings that have been cross-validated on one set of rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.metrics import make_scorer

from widemargin.engine.watch import portion, reporting
from widemargin.search.dispatch import Dispatcher
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.tuning.grids import Grid
from widemargin.tuning.problem import Problem
from widemargin.tuning.resources import Resources
from widemargin.tuning.result import Candidate, Status
from widemargin.tuning.setting import Setting, assemble
from widemargin.validation.folds import Folds
from widemargin.validation.metrics import Metric

ShowProgress = Callable[[str, float | None], None]
"""Takes a stage's name and its finished fraction."""

# Empirical: settings that score well need a few solver steps for each row of a class pair.
_STEPS_PER_ROW = 30
_SPARE_STEPS = 20_000


@dataclass(frozen=True)
class Rules:
    """How every candidate of one job is scored."""

    folds: Folds
    metric: Metric
    resources: Resources


@dataclass(frozen=True, eq=False)
class Trial:
    grid: Grid
    setting: Setting
    candidate: Candidate
    merit: float
    """Larger is better, whatever the metric."""

    @property
    def rank(self) -> tuple[float, tuple[float, ...]]:
        """Sorts the best first, and the simpler on a tie."""
        return -self.merit, self.setting.complexity


def _scorer(metric: Metric) -> object:
    methods = ("decision_function", "predict_proba") if metric.reads == "decisions" else "predict"
    return make_scorer(metric.score, response_method=methods)


class Scoreboard(ExitStack):
    """Use it in a `with` block."""

    def __init__(
        self, problem: Problem, rules: Rules, show: ShowProgress, *, keep_predictions: bool
    ) -> None:
        super().__init__()
        codes, resources = problem.labels.codes, rules.resources
        self.splits = rules.folds.split(codes, problem.groups)
        self.trials: dict[Setting, Trial] = {}
        self.leading_outcomes: list[Outcome] = []
        """Those of the best setting so far, one for each split."""
        self._rules, self._show, self._keep_predictions = rules, show, keep_predictions
        self._n_rows = len(codes)
        largest_pair = int(np.sort(np.bincount(codes))[-2:].sum())
        self._budget = _SPARE_STEPS + _STEPS_PER_ROW * largest_pair
        evaluator = Evaluator(
            problem.X,
            problem.labels.searched,
            self.splits,
            scorers={rules.metric.name: _scorer(rules.metric)},
            n_jobs=resources.threads,
        )
        dispatcher = Dispatcher(evaluator, resources.checkpoint, resources.cluster)
        self._dispatcher = self.enter_context(dispatcher)

    def best(self, grid: Grid | None = None) -> Trial:
        """The best trial of one grid, or of all."""
        trials = (trial for trial in self.trials.values() if grid in (None, trial.grid))
        return min(trials, key=lambda trial: trial.rank)

    def score(self, stage: str, entries: Iterable[tuple[Grid, Setting]]) -> bool:
        """Score the new settings together, so that they share their work. Say if there were any."""
        new = {setting: grid for grid, setting in entries if self._is_open(setting)}
        if not new:
            return False
        plural = "s" if len(new) > 1 else ""
        title = f"{stage}: {len(new)} candidate{plural}, {self._n_rows:,} rows"
        self._show(title, None)
        teams: dict[object, dict[Setting, Grid]] = defaultdict(dict)
        for setting, grid in new.items():
            teams[setting.preprocessing][setting] = grid
        with reporting(partial(self._show, title)):
            for done, team in enumerate(teams.values()):
                with portion(done / len(teams), 1 / len(teams)):
                    self._score_team(team)
        return True

    def _score_team(self, team: dict[Setting, Grid]) -> None:
        """Score settings that share their preprocessing, and so share its time too."""
        seed, threads = self._rules.folds.seed, self._rules.resources.threads
        pipelines = [
            assemble(setting.steps(seed), threads, self._budget if grid.has_budget else -1)
            for setting, grid in team.items()
        ]
        start = perf_counter()
        outcomes = self._dispatcher.evaluate(pipelines, keep_predictions=self._keep_predictions)
        own = np.array([sum(o.fit_time + o.score_time for o in found) for found in outcomes])
        seconds = (perf_counter() - start) * own / (own.sum() or 1)

        for (setting, grid), found, spent in zip(team.items(), outcomes, seconds, strict=True):
            candidate = self._judge(grid, setting, found, float(spent))
            # Rounded, so that the order of a sum cannot break a tie.
            worth = round(self._rules.metric.merit(candidate.score), 12)
            self.trials[setting] = Trial(grid, setting, candidate, worth)
        by_setting = dict(zip(team, outcomes, strict=True))
        self.leading_outcomes = by_setting.get(self.best().setting, self.leading_outcomes)

    def _is_open(self, setting: Setting) -> bool:
        """Whether it is new, and not a larger C for a setting that was too slow already."""
        return setting not in self.trials and not any(
            trial.candidate.status == "dropped"
            and (setting.C or 0) > (other.C or 0)
            and replace(other, C=setting.C) == setting
            for other, trial in self.trials.items()
        )

    def _judge(
        self, grid: Grid, setting: Setting, outcomes: list[Outcome], seconds: float
    ) -> Candidate:
        status: Status = "scored"
        reason = ""
        scores = tuple(
            float(outcome.test_scores.get(self._rules.metric.name, np.nan)) for outcome in outcomes
        )
        converged = all(outcome.converged for outcome in outcomes)
        if error := next((outcome.error for outcome in outcomes if outcome.error), None):
            status, reason, scores = "failed", str(error) or type(error).__name__, ()
        elif not converged and grid.has_budget:
            status, scores = "dropped", ()
            reason = f"A fit needed more than {self._budget:,} solver steps."
        elif not np.isfinite(scores).all():
            status, reason, scores = "failed", "The metric is undefined on a fold.", ()
        elif not converged:
            status, reason = "unconverged", "The solver stopped at its step limit."
        return Candidate(
            setting.family, setting.params, scores, self._n_rows, seconds, status, reason
        )
