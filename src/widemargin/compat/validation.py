"""Cross-validation of many values of C and gamma at once, on shared dot products."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.compat.prediction import Scores, answers
from widemargin.compat.problem import SEED, Problem, warn_unless_converged
from widemargin.engine.rows import Floats
from widemargin.engine.training import Fit, Path, Settings, train
from widemargin.engine.watch import portion
from widemargin.validation.folds import dealt_folds
from widemargin.validation.platt import calibrate, holding_out, train_with_folds

# Bounds the fits times the rows in one call, and so the memory that its results take.
_BATCH_CELLS = 2**23

_Rows = NDArray[np.intp]


Candidate = tuple[float, float]
"""C and gamma."""
Outcome = Floats | ValueError
"""A prediction for each row, or the reason that there is none."""


def validation_scores(problem: Problem, n_folds: int) -> Scores:
    """Cross-validate the problem's own C and gamma."""
    candidate = problem.options.cost, problem.options.gamma
    [outcomes] = cross_validate(problem, [candidate], n_folds)
    if isinstance(predictions := outcomes[candidate], ValueError):
        raise predictions
    return Scores.of(problem.examples.y, predictions)


def cross_validate(
    problem: Problem, candidates: Iterable[Candidate], n_folds: int
) -> Iterator[dict[Candidate, Outcome]]:
    """Predict each row from the folds that lack it. Results come one gamma at a time."""
    groups: dict[Settings, list[Candidate]] = defaultdict(list)
    for cost, gamma in candidates:
        groups[problem.settings(gamma)].append((cost, gamma))
    paths = [
        Path(settings, sorted({problem.cost(cost) for cost, _ in group}), problem.weights)
        for settings, group in groups.items()
    ]
    folds = _folds(problem, n_folds)
    results = _fold_outcomes(problem, [(path, rows) for path in paths for rows in folds])
    order = np.argsort(np.concatenate(folds))
    for path, group in zip(paths, groups.values(), strict=True):
        by_cost = zip(*[next(results) for _ in folds], strict=True)
        outcomes = dict(zip(path.costs, (_joined(parts, order) for parts in by_cost), strict=True))
        yield {(cost, gamma): outcomes[problem.cost(cost)] for cost, gamma in group}


def _folds(problem: Problem, n_folds: int) -> list[_Rows]:
    n_rows = len(problem.weights)
    if n_folds > n_rows:
        message = f"-v {n_folds} asks for more folds than there are rows."
        warnings.warn(f"{message} Leaving out one row at a time instead.", stacklevel=2)
    return dealt_folds(problem.data.classes, np.arange(n_rows), SEED, min(n_folds, n_rows))


def _joined(parts: Sequence[Any], order: _Rows) -> Outcome:
    errors = [part for part in parts if isinstance(part, ValueError)]
    return errors[0] if errors else np.concatenate(parts)[order]


def _fold_outcomes(problem: Problem, jobs: list[tuple[Path, _Rows]]) -> Iterator[list[Outcome]]:
    """For each path and its held-out rows, the outcome of each C."""
    n_classes = len(problem.labels)
    by_probability = problem.options.probability and n_classes > 1
    most_costs = max((len(path.costs) for path, _ in jobs), default=1)
    size = 1 if by_probability else max(_BATCH_CELLS // (most_costs * len(problem.weights)), 1)
    for first in range(0, len(jobs), size):
        batch = jobs[first : first + size]
        paths = [holding_out(path, rows, votes=n_classes > 1) for path, rows in batch]
        outcomes: list[list[Outcome]]
        with portion(first / len(jobs), len(batch) / len(jobs)):
            if n_classes == 1:
                outcomes = [[problem.examples.y[rows]] * len(path.costs) for path, rows in batch]
            elif by_probability:
                outcomes = [[_likeliest(problem, path, C) for C in path.costs] for path in paths]
            else:
                trained = train(problem.data, paths, None, problem.options.cache_size)
                outcomes = [[_predicted(problem, fit) for fit in fits] for fits in trained]
        yield from outcomes


def _predicted(problem: Problem, fit: Fit) -> Outcome:
    try:
        fit.check()
    except ValueError as overflow:
        return overflow
    warn_unless_converged(fit)
    if len(problem.labels):
        return problem.labels[fit.votes()[0]].astype(np.float64)
    return answers(problem.options.formulation, fit.pairwise_decisions()[:, 0])


def _likeliest(problem: Problem, path: Path, cost: float) -> Outcome:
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
