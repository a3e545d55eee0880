"""Cross-validation of many values of C and gamma at once, on shared dot products."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from widemargin.compat.options import Options
from widemargin.compat.predict import Scores, answers
from widemargin.compat.problem import SEED, Problem, warn_unless_converged
from widemargin.engine.rows import Floats
from widemargin.engine.tasks import portion
from widemargin.engine.training import Fit, Path, Settings, train
from widemargin.validation.folds import Indices, dealt_folds
from widemargin.validation.platt import calibrate, holding_out, train_with_folds

# Bounds the fits times the rows in one call, and so the memory that its results take.
_BATCH_CELLS = 2**23


def validation_scores(problem: Problem) -> Scores:
    """Cross-validate the problem's own C and gamma."""
    [outcomes] = cross_validate(problem, {None: problem.options})
    if isinstance(scores := outcomes[None], ValueError):
        raise scores
    return scores


def cross_validate(
    problem: Problem, candidates: Mapping[Any, Options]
) -> Iterator[dict[Any, Scores | ValueError]]:
    """Each candidate's scores, or the reason that it has none. They come one gamma at a time."""
    groups: dict[Settings, dict[Any, float]] = defaultdict(dict)
    for key, options in candidates.items():
        settings, cost = problem.posed(options)
        groups[settings][key] = cost
    paths = [Path(each, sorted({*groups[each].values()}), problem.weights) for each in groups]
    n_rows, n_folds = len(problem.weights), problem.options.nr_fold or 5
    if n_folds > n_rows:
        message = f"-v {n_folds} asks for more folds than there are rows."
        warnings.warn(f"{message} Leaving out one row at a time instead.", stacklevel=2)
    folds = dealt_folds(problem.data.classes, np.arange(n_rows), SEED, min(n_folds, n_rows))
    results = _fold_outcomes(problem, list(product(paths, folds)))
    truth = problem.examples.y[np.concatenate(folds)]
    for path in paths:
        outcomes: dict[float, Scores | ValueError] = {}
        for cost, *parts in zip(path.costs, *islice(results, len(folds)), strict=True):
            errors = [part for part in parts if isinstance(part, ValueError)]
            outcomes[cost] = errors[0] if errors else Scores.of(truth, np.concatenate(parts))
        yield {key: outcomes[cost] for key, cost in groups[path.settings].items()}


def _fold_outcomes(problem: Problem, jobs: list[tuple[Path, Indices]]) -> Iterator[list[Any]]:
    """For each path and its held-out rows, the outcome of each C."""
    n_classes = len(problem.labels)
    by_probability = problem.options.probability and n_classes > 1
    most_costs = max((len(path.costs) for path, _ in jobs), default=1)
    size = 1 if by_probability else max(_BATCH_CELLS // (most_costs * len(problem.weights)), 1)
    for first in range(0, len(jobs), size):
        batch = jobs[first : first + size]
        paths = [holding_out(path, rows, votes=n_classes > 1) for path, rows in batch]
        outcomes: list[list[Any]]
        with portion(first / len(jobs), len(batch) / len(jobs)):
            if n_classes == 1:
                outcomes = [[problem.examples.y[rows]] * len(path.costs) for path, rows in batch]
            elif by_probability:
                outcomes = [[_likeliest(problem, path, C) for C in path.costs] for path in paths]
            else:
                trained = train(problem.data, paths, None, problem.options.cache_size)
                outcomes = [[_predicted(problem, fit) for fit in fits] for fits in trained]
        yield from outcomes


def _predicted(problem: Problem, fit: Fit) -> Floats | ValueError:
    try:
        fit.check()
    except ValueError as overflow:
        return overflow
    warn_unless_converged(fit)
    if len(problem.labels):
        return problem.labels[fit.votes()[0]].astype(np.float64)
    return answers(problem.options.formulation, fit.pairwise_decisions()[:, 0])


def _likeliest(problem: Problem, path: Path, cost: float) -> Floats | ValueError:
    """With -b 1, LIBSVM calibrates inside each fold, and predicts the most probable class."""
    data, inner = problem.data, replace(path, costs=[cost], votes=False)
    try:
        fit, folds = train_with_folds(data, inner, SEED, None, problem.options.cache_size)
        values = fit.machine().decide(data.X[path.held_out])
    except ValueError as overflow:
        return overflow
    warn_unless_converged(fit)
    chances = calibrate(data, fit, folds).probabilities(values, data.n_classes)
    return np.asarray(problem.labels[chances.argmax(axis=1)], np.float64)
