"""Solves linear SVMs along rising values of C, each from the last solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from widemargin import _core
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import as_matrix
from widemargin.engine.watch import listener, portion
from widemargin.linear.newton import newton
from widemargin.linear.problem import Problems, Solution

# With a squared loss, Newton's method takes the narrowest rows from the start. It finishes others
# that are narrow enough, if coordinate descent crawls. All three are empirical.
_NARROW, _WIDEST_FOR_NEWTON = 100, 2048
_PATIENCE = 60


@dataclass(frozen=True)
class Stopping:
    tolerance: float
    most_iterations: int
    seed: int


def solve_path(
    problems: Problems, costs: Sequence[float], stopping: Stopping, n_jobs: int | None
) -> Iterator[Solution]:
    (height, width), count = problems.X.shape, problems.count
    may_finish = problems.is_squared and width <= min(_WIDEST_FOR_NEWTON, max(height, _NARROW))
    descends = not (may_finish and width <= _NARROW)
    if descends:
        rows = as_matrix(sparse.csr_array(problems.X))
        duals = np.zeros(_core.dual_size(height, count))
    weights = np.zeros((width + 1, count))
    for done, cost in enumerate(costs):
        weights, gaps, taken = weights.copy(), np.full(count, np.inf), np.zeros(count, np.int32)
        with portion(done / len(costs), 1 / len(costs)):
            if descends:
                weights, gaps, taken = _core.descend(
                    rows,
                    problems.bias,
                    problems.labels,
                    cost * problems.weights,
                    problems.positives,
                    problems.positive_factors,
                    problems.is_squared,
                    problems.epsilon,
                    stopping.tolerance,
                    min(stopping.most_iterations, _PATIENCE if may_finish else 2**30),
                    stopping.seed,
                    duals,
                    thread_count(n_jobs, 100 * count * problems.X.size),
                    listener.get(),
                )
        for number in np.flatnonzero(may_finish & (gaps > stopping.tolerance)).tolist():
            # Its last steps square the error, so a much finer tolerance costs next to nothing.
            goal, most = stopping.tolerance**4, stopping.most_iterations - taken[number]
            found = newton(problems, number, cost, weights[:, number], goal, most)
            weights[:, number], gaps[number], steps = found
            taken[number] += steps
        if not (np.isfinite(weights).all() and np.isfinite(gaps).all()):
            raise ValueError("The linear model overflows on these rows. Scale the features.")
        yield Solution(weights, gaps, taken)
