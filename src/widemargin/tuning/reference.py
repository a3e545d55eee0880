"""A regularised linear model on the same folds, which shows what the kernels add."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.engine.rows import is_sparse
from widemargin.tuning.clock import OutOfTime
from widemargin.tuning.families import MODELS
from widemargin.tuning.loop import Trials
from widemargin.tuning.members import TableSetting
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Candidate, Params
from widemargin.validation.task import Task

# All empirical. It is only a reference, so it must cost far less than the search.
_ALPHAS = np.logspace(-1, 5, 7)
_MOST_VALUES, _FEWEST_ROWS = 750_000, 1500
_FEW_DIMENSIONS = 200
_SHRINKAGE = 0.02
_SHARE_OF_TIME = 0.75


class _Reference(PipelineSetting):
    label = "reference"

    @property
    def params(self) -> Params:
        return {"scale": str(self.scale)}

    def needs_stack(self, task: Task) -> bool:
        return task.metric.reads == "probabilities" or task.moves_decisions

    def estimator(self, problem: Problem, labels: Sequence[Any] = ()) -> BaseEstimator:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV

        n_classes, alpha = len(problem.task.classes), problem.usual_weight
        ridge, tuned = (RidgeClassifier, RidgeClassifierCV) if n_classes else (Ridge, RidgeCV)
        if self.scale != "standard":
            # One factorisation serves many classes, but has no intercept.
            if n_classes > 2:
                return ridge(alpha, solver="cholesky", fit_intercept=False)
            return ridge(alpha, solver="lsqr", tol=1e-2)
        # In few dimensions, least squares lets a class hide between two others.
        if n_classes > 2 and (problem.whole or problem).width <= _FEW_DIMENSIONS:
            return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE)
        return tuned(_ALPHAS * alpha)


def linear_reference(tried: Trials) -> Candidate | None:
    """None if it cannot be scored. A table's plan has one among its own candidates."""
    problem, clock, own = tried.problem, tried.clock, tried.by_setting.get(TableSetting("linear"))
    if own and own.fold_scores and not problem.has_text:
        return replace(own.candidate, family="reference")
    scale = "none" if problem.has_text else "maxabs" if is_sparse(problem.X) else "standard"
    width = _MOST_VALUES if problem.has_text else problem.width
    sample = problem.sample(int(max(_MOST_VALUES / (width + len(problem.classes)), _FEWEST_ROWS)))
    trials = Trials(sample, clock, may_win=False, may_blend=False, until=_SHARE_OF_TIME)
    with suppress(OutOfTime), trials:
        trials.score("Linear reference", [_Reference(MODELS["scalable-linear"], scale=scale)])
        return next((each.candidate for each in trials.ranked() if each.fold_scores), None)
    return None
