"""The settings that have been cross-validated on one set of rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.tuning.features import Matrix
from widemargin.tuning.folds import Folds, Rows
from widemargin.tuning.grids import Grid
from widemargin.tuning.metric import Metric
from widemargin.tuning.result import Candidate, Status
from widemargin.tuning.setting import Resources, Setting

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

    @property
    def merit(self) -> float:
        """The score, rounded so that the order of a sum cannot break a tie."""
        return -np.inf if self.candidate.score is None else round(self.candidate.score, 12)

    @property
    def rank(self) -> tuple[float, tuple[float, ...]]:
        """Sorts the best first, and the simpler on a tie."""
        return -self.merit, self.setting.complexity


class Scoreboard:
    def __init__(
        self, X: Matrix, codes: Rows, rules: Rules, show: ShowProgress, *, keep_predictions: bool
    ) -> None:
        self.splits = rules.folds.split(codes)
        self.trials: dict[Setting, Trial] = {}
        self.leading_outcomes: list[Outcome] = []
        """Those of the best setting so far, one for each split."""
        self._rules, self._show, self._keep_predictions = rules, show, keep_predictions
        self._n_rows = len(codes)
        largest_pair = int(np.sort(np.bincount(codes))[-2:].sum())
        self._budget = _SPARE_STEPS + _STEPS_PER_ROW * largest_pair
        self._evaluator = Evaluator(
            X,
            codes,
            self.splits,
            scorers={rules.metric.name: rules.metric.scorer()},
            n_jobs=rules.resources.threads,
            cache_size=rules.resources.cache_size,
        )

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
        seed, resources = self._rules.folds.seed, self._rules.resources
        outcomes = self._evaluator.evaluate(
            [
                setting.pipeline(seed, resources, self._budget if grid.has_budget else -1)
                for setting, grid in new.items()
            ],
            keep_predictions=self._keep_predictions,
            progress=partial(self._show, title),
        )
        by_setting = dict(zip(new, outcomes, strict=True))
        for setting, grid in new.items():
            candidate = self._judge(grid, setting, by_setting[setting])
            self.trials[setting] = Trial(grid, setting, candidate)
        self.leading_outcomes = by_setting.get(self.best().setting, self.leading_outcomes)
        return True

    def _is_open(self, setting: Setting) -> bool:
        """Whether it is new, and not a larger C for a setting that was too slow already."""
        return setting not in self.trials and not any(
            trial.candidate.status == "dropped"
            and (setting.C or 0) > (other.C or 0)
            and replace(other, C=setting.C) == setting
            for other, trial in self.trials.items()
        )

    def _judge(self, grid: Grid, setting: Setting, outcomes: list[Outcome]) -> Candidate:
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
            reason = f"A class pair needed more than {self._budget:,} solver steps."
        elif not np.isfinite(scores).all():
            status, reason, scores = "failed", "The metric is undefined on a fold.", ()
        elif not converged:
            status, reason = "unconverged", "The solver stopped at its step limit."
        seconds = sum(outcome.fit_time + outcome.score_time for outcome in outcomes)
        return Candidate(
            setting.family, setting.params, scores, self._n_rows, seconds, status, reason
        )
