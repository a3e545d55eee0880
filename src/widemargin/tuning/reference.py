"""A regularised linear model on the same folds, which shows what the kernels add."""

from contextlib import nullcontext
from time import perf_counter

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline

from widemargin.engine.rows import is_sparse
from widemargin.search.outcome import Keep
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.result import Candidate
from widemargin.tuning.trials import Trials
from widemargin.validation.stacking import cross_fit_stack

# All empirical. It is only a reference, so it must cost far less than the search.
_ALPHAS = np.logspace(-1, 5, 7)
_MOST_WORK, _MOST_VALUES, _FEWEST_ROWS = 1e9, 4e6, 1500
_WIDEST_FACTORISED = 1000
_SHRINKAGE = 0.02
_SHARE_OF_TIME = 0.75


def linear_reference(trials: Trials, clock: Clock) -> Candidate | None:
    """Ridge, or for several classes shrunken discriminant analysis. None if it cannot be scored."""
    problem, scheme, start = trials.problem, trials.scheme, perf_counter()
    width, is_regression = problem.width, bool(problem.target_unit)
    n_outputs = max(len(problem.traits().classes), 1)
    if is_sparse(problem.X) or min(width, problem.X.shape[0]) > _WIDEST_FACTORISED:
        final = (Ridge if is_regression else RidgeClassifier)(solver="lsqr", tol=1e-2)
    elif n_outputs > 2:  # Least squares lets a class hide between two others.
        final = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE)
    else:
        final = (RidgeCV if is_regression else RidgeClassifierCV)(_ALPHAS)
    scale = "maxabs" if is_sparse(problem.X) else "standard"
    steps = problem.setting(problem.models(None)[0], scale=scale).transformers(scheme.seed)
    size = max(min(_MOST_WORK / width**2, _MOST_VALUES / (width + 10 * n_outputs)), _FEWEST_ROWS)
    sample = scheme.sample(problem, int(size))
    own = nullcontext(trials) if sample is problem else Trials(sample, scheme, clock, may_win=False)
    metric = scheme.metric
    is_stacked = metric.reads == "probabilities" or metric.needs_thresholds
    keep = Keep.CLASS_SCORES if is_stacked or metric.reads == "decisions" else Keep.PREDICTIONS
    try:
        with clock.stage("Linear reference", until=_SHARE_OF_TIME), own as scorer:
            [outcomes] = scorer.cross_validate([make_pipeline(*steps, final)], None, keep)
    except OutOfTime:
        return None
    if any(outcome.error for outcome in outcomes):
        return None
    responses = scorer.gathered(outcomes, None)
    responses = cross_fit_stack([responses], metric) if is_stacked else responses
    if not np.isfinite(scores := responses.fold_scores(metric)).all():
        return None
    seconds = perf_counter() - start
    return Candidate("reference", {"scale": scale}, scores, sample.X.shape[0], seconds)
