"""Solves linear SVMs along rising values of C, each from the last solution."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from widemargin import _core
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Floats, Rows, compressed, dense, is_sparse
from widemargin.engine.tasks import listener, portion
from widemargin.linear.problem import WIDEST_FACTORISED, Problems, interior_point, newton

# Coordinate descent goes first, and a second-order method finishes what it leaves. With a squared
# loss, that has the narrowest rows from the start, and other narrow ones soon. All empirical.
_NARROW = 100
_BRIEF_EPOCHS = 30
_FINISHING_STEPS = 100
_MOST_ROTATED = 2**24


class Solution(NamedTuple):
    weights: Floats
    """As [feature][problem], with the bias last."""
    gaps: Floats
    """Each duality gap, as a share of the objective."""
    iterations: NDArray[np.int32]


def solve_path(problems: Problems, costs: Sequence[float]) -> Iterator[Solution]:
    """The weights at each C, with certified gaps."""
    count, epochs = problems.count, _epochs(problems)
    starts = _descend(problems, costs, epochs) if epochs else None
    weights = np.zeros((problems.X.shape[1] + 1, count))
    for done, cost in enumerate(costs):
        fresh = Solution(weights.copy(), np.full(count, np.inf), np.zeros(count, np.int32))
        weights, gaps, _ = found = next(starts) if starts else fresh
        with portion(done / len(costs), 1 / len(costs)):
            for number in np.flatnonzero(gaps > problems.tolerance).tolist():
                _finish(problems, number, cost, found)
        _require_finite(weights, gaps)
        yield found


def score_path(
    problems: Problems, costs: Sequence[float], X: Rows
) -> Iterator[tuple[Floats, bool]]:
    """At each C, the decision values of X as [row][problem], and whether the fit converged.

    These fits need no certificate. They stop when their estimated gaps are within twice the
    tolerance.
    """
    problems, done = replace(problems, tolerance=2 * problems.tolerance), 0
    if (epochs := _epochs(problems)) > _BRIEF_EPOCHS:
        # While the descent suffices, the weights need never be written out.
        for values, gaps, _ in _descend(problems, costs, epochs, X):
            _require_finite(values, gaps)
            if gaps.max() > problems.tolerance:
                break
            done += 1
            yield values, True
    for found in solve_path(problems, costs[done:]) if costs[done:] else ():
        values = replace(problems, X=X).values(found.weights)
        yield values, bool(found.gaps.max() <= problems.tolerance)


def _epochs(problems: Problems) -> int:
    """How long coordinate descent may try."""
    (height, width), most = problems.X.shape, problems.most_iterations
    epochs = max(most - _FINISHING_STEPS, most // 2)
    if problems.is_squared and width <= _NARROW:
        return 0
    is_brief = problems.is_squared and width <= min(WIDEST_FACTORISED, height)
    return min(epochs, _BRIEF_EPOCHS) if is_brief else epochs


def _finish(problems: Problems, number: int, cost: float, found: Solution) -> None:
    """Improve one problem's part of `found`."""
    rows = np.flatnonzero(problems.terms(number, cost)[2][0] > 0)
    X = problems.X if len(rows) == len(problems.labels) else problems.X[rows]
    X = sparse.csr_array(X, dtype=np.float64) if is_sparse(X) else np.asarray(X, np.float64)
    start, basis = found.weights[:, number].copy(), None
    if len(rows) <= WIDEST_FACTORISED < X.shape[1] and len(rows) * X.shape[1] <= _MOST_ROTATED:
        # The weights lie in the span of the rows, where those are narrow.
        basis = linalg.qr(dense(X).T, mode="economic", pivoting=True)[0]
        X, start = X @ basis, np.append(start[:-1] @ basis, start[-1])
    problems = replace(problems, X=X, labels=problems.labels[rows], weights=problems.weights[rows])
    # The last exact steps multiply the precision, so a much finer goal costs next to nothing.
    method, power = (newton, 4) if problems.is_squared else (interior_point, 2)
    goal = problems.tolerance ** (power if X.shape[1] <= WIDEST_FACTORISED else 1)
    steps, spent = method(problems, number, cost, start), int(found.iterations[number])
    for taken, (weights, gap) in enumerate(islice(steps, problems.most_iterations - spent + 1)):
        with portion(1 - 0.9**taken, 0):
            found.iterations[number] = spent + taken
        # Newton's objective falls with every step, though its gap need not.
        if problems.is_squared or gap < found.gaps[number]:
            whole = weights if basis is None else np.append(basis @ weights[:-1], weights[-1])
            found.weights[:, number], found.gaps[number] = whole, gap
        if not gap > goal:
            break


def _descend(
    problems: Problems, costs: Sequence[float], epochs: int, scored: Rows | None = None
) -> Iterator[Solution]:
    """With rows to score, their decision values stand in place of the weights."""
    found = _core.descend(
        _for_core(problems.X),
        problems.bias,
        problems.labels,
        problems.weights,
        problems.positives,
        problems.positive_factors,
        problems.is_squared,
        problems.epsilon,
        np.array(costs, np.float64),
        problems.tolerance,
        epochs,
        problems.seed,
        None if scored is None else _for_core(scored),
        thread_count(problems.n_jobs, 100 * len(costs) * problems.count * problems.X.size),
        listener.get(),
    )
    return map(Solution, *found)


def _for_core(X: Rows) -> _core.LinearRows:
    starts, columns, values = compressed(X)
    with np.errstate(over="ignore"):  # The core then turns to the precise values.
        rounded = values.astype(np.float32, copy=False)
    precise = np.asarray(values[:0] if rounded is values else values, np.float64)
    return _core.LinearRows(starts, columns, rounded, precise, X.shape[1])


def _require_finite(values: Floats, gaps: Floats) -> None:
    if not (np.isfinite(values).all() and np.isfinite(gaps).all()):
        raise ValueError("The linear model overflows on these rows. Scale the features.")
