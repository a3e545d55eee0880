"""Solves linear SVMs along rising values of C, each from the last solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin import _core
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Floats, Rows, canonical, is_sparse
from widemargin.engine.watch import listener, portion
from widemargin.linear.newton import newton
from widemargin.linear.problem import Problems, Solution

# With a squared loss, Newton's method takes the narrowest rows from the start. It finishes others
# that are narrow enough, if coordinate descent crawls. All three are empirical.
_NARROW, _WIDEST_FOR_NEWTON = 100, 2048
_PATIENCE = 30


@dataclass(frozen=True)
class Stopping:
    tolerance: float
    most_iterations: int
    seed: int


def solve_path(
    problems: Problems, costs: Sequence[float], stopping: Stopping, n_jobs: int | None
) -> Iterator[Solution]:
    """The weights at each C, with certified gaps."""
    if _suits_newton(problems):
        path = _finished_by_newton(problems, costs, stopping, n_jobs)
    else:
        path = map(Solution, *_descend(problems, costs, stopping, n_jobs))
    for found in path:
        _require_finite(found.weights, found.gaps)
        yield found


def score_path(
    problems: Problems, costs: Sequence[float], stopping: Stopping, n_jobs: int | None, X: Rows
) -> Iterator[tuple[Floats, bool]]:
    """At each C, the decision values of X as [row][problem], and whether the fit converged.

    These fits need no certificate. They stop when their estimated gaps are within twice the
    tolerance.
    """
    stopping = replace(stopping, tolerance=2 * stopping.tolerance)
    if _suits_newton(problems):
        for found in solve_path(problems, costs, stopping, n_jobs):
            values = X @ found.weights[:-1] + problems.bias * found.weights[-1]
            yield values, bool(found.gaps.max() <= stopping.tolerance)
        return
    for values, gaps, _ in zip(*_descend(problems, costs, stopping, n_jobs, X), strict=True):
        _require_finite(values, gaps)
        yield values, bool(gaps.max() <= stopping.tolerance)


def _suits_newton(problems: Problems) -> bool:
    height, width = problems.X.shape
    return problems.is_squared and bool(width <= min(_WIDEST_FOR_NEWTON, max(height, _NARROW)))


def _finished_by_newton(
    problems: Problems, costs: Sequence[float], stopping: Stopping, n_jobs: int | None
) -> Iterator[Solution]:
    width, count, starts = problems.X.shape[1], problems.count, None
    if width > _NARROW:
        brief = replace(stopping, most_iterations=min(stopping.most_iterations, _PATIENCE))
        starts = zip(*_descend(problems, costs, brief, n_jobs), strict=True)
    problems = replace(problems, X=problems.X.astype(np.float64, copy=False))
    weights = np.zeros((width + 1, count))
    for done, cost in enumerate(costs):
        if starts is None:
            weights, gaps, taken = weights.copy(), np.full(count, np.inf), np.zeros(count, np.int32)
        else:
            weights, gaps, taken = next(starts)
        with portion(done / len(costs), 1 / len(costs)):
            for number in np.flatnonzero(gaps > stopping.tolerance).tolist():
                # Its last steps square the error, so a much finer tolerance costs next to nothing.
                goal, most = stopping.tolerance**4, stopping.most_iterations - taken[number]
                found = newton(problems, number, cost, weights[:, number], goal, most)
                weights[:, number], gaps[number], steps = found
                taken[number] += steps
        yield Solution(weights, gaps, taken)


def _descend(
    problems: Problems,
    costs: Sequence[float],
    stopping: Stopping,
    n_jobs: int | None,
    scored: Rows | None = None,
) -> tuple[Floats, Floats, NDArray[np.int32]]:
    return _core.descend(
        _for_core(problems.X),
        problems.bias,
        problems.labels,
        problems.weights,
        problems.positives,
        problems.positive_factors,
        problems.is_squared,
        problems.epsilon,
        np.array(costs, np.float64),
        stopping.tolerance,
        min(stopping.most_iterations, 2**30),
        stopping.seed,
        None if scored is None else _for_core(scored),
        thread_count(n_jobs, 100 * len(costs) * problems.count * problems.X.size),
        listener.get(),
    )


def _for_core(X: Rows) -> _core.LinearRows:
    X = canonical(X if is_sparse(X) else sparse.csr_array(X))
    values = X.data[: X.nnz]
    with np.errstate(over="ignore"):  # The core then turns to the precise values.
        rounded = np.ascontiguousarray(values, np.float32)
    return _core.LinearRows(
        np.ascontiguousarray(X.indptr, np.int64),
        np.ascontiguousarray(X.indices[: X.nnz], np.int32),
        rounded,
        np.ascontiguousarray(values[:0] if values.dtype == np.float32 else values, np.float64),
        X.shape[1],
    )


def _require_finite(values: Floats, gaps: Floats) -> None:
    if not (np.isfinite(values).all() and np.isfinite(gaps).all()):
        raise ValueError("The linear model overflows on these rows. Scale the features.")
