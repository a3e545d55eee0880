"""Kernel ridge regression: minimise the sum of w (y - f(x) - b)^2, plus alpha |f|^2.

The minimum has f = K c, with (K + alpha / w) c = y - b. An intercept b has no penalty, so it makes
the coefficients c sum to zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.gram import Gram, kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.memory import cache_bytes
from widemargin.engine.resources import blas_threads, thread_count
from widemargin.engine.rows import Floats
from widemargin.engine.watch import portion
from widemargin.ridge.factorised import FactorisedSystem
from widemargin.ridge.iterative import IterativeSystem

# Up to here a factorisation is the faster. Empirical.
MOST_FACTORISED_ROWS = 6000
# With fewer rows, more threads mostly wait for each other. Empirical.
_FEWEST_SHARED_ROWS = 4000
_MOST_CORRECTIONS = 20


@dataclass(frozen=True)
class Options:
    fit_intercept: bool
    leave_one_out: bool
    tolerance: float | None
    cache_size: float | str
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Solution:
    """Each array has a column, or an entry, for each target."""

    coef: Floats
    intercept: Floats
    residual: Floats
    """The norm of the system's residual in float64, as a share of that of its right-hand side."""
    left_out: Floats | None
    """Each row's prediction from a fit to all the others."""

    @classmethod
    def joined(cls, parts: Sequence[Self], order: NDArray[np.intp]) -> Self:
        """The targets of all parts side by side, in this order."""

        def join(arrays: Sequence[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays, axis=-1)[..., order]

        return cls(*(join([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def solve(
    gram: Gram, kernel: Kernel, targets: Floats, penalties: Floats, options: Options
) -> Solution:
    """`penalties` has alpha / w for each row."""
    height = len(targets)
    # Centred targets leave the intercept little to cancel.
    centre = targets.mean(axis=0) * options.fit_intercept
    sides = targets - centre
    if options.fit_intercept:
        sides = np.column_stack([sides, np.ones(height)])

    threads = thread_count(options.n_jobs) if height >= _FEWEST_SHARED_ROWS else 1
    with blas_threads(threads):
        system = _system(gram, kernel, penalties, sides.shape[1], options)
        solved, residual = _refine(system, sides, options.tolerance or system.usual_tolerance)
        diagonal = None
        if options.leave_one_out and isinstance(system, FactorisedSystem):
            diagonal = system.inverse_diagonal()
    if not np.isfinite(solved).all():
        raise kernel.overflow()

    coef, intercept = solved, centre
    if options.fit_intercept:
        coef, of_ones = solved[:, :-1], solved[:, -1]
        shift = coef.sum(axis=0) / of_ones.sum()
        coef, intercept = coef - np.outer(of_ones, shift), centre + shift
        residual = np.maximum(residual[:-1], residual[-1])
        if diagonal is not None:
            diagonal = diagonal - of_ones**2 / of_ones.sum()
    left_out = None if diagonal is None else targets - coef / diagonal[:, None]
    return Solution(coef, intercept, residual, left_out)


def _refine(
    system: FactorisedSystem | IterativeSystem, sides: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Correct a solution against its float64 residual, for as long as that helps.

    Returns it with each column's residual, as a share of that column's right-hand side.
    """
    norms = np.linalg.norm(sides, axis=0).clip(min=np.finfo(float).tiny)
    solution, errors, shares = np.zeros_like(sides), sides, np.ones_like(norms)
    for number in range(_MOST_CORRECTIONS):
        last = shares.max()
        with portion(1 - 0.5**number, 0.5 ** (number + 1)):
            trial = solution + system.estimate(errors, tolerance / last / 2)
            errors = sides - system.product(trial)
        found = np.linalg.norm(errors, axis=0) / norms
        if number == 0 or found.max() < last:
            solution, shares = trial, found
        if not tolerance < found.max() < last / 2:
            break
    return solution, shares


def _system(
    gram: Gram, kernel: Kernel, penalties: Floats, n_targets: int, options: Options
) -> FactorisedSystem | IterativeSystem:
    height, is_given = len(penalties), kernel.definition.quantity == "given"
    # The matrix and its factor, which is more than the blocks of its upper half take.
    need = 16 * height**2
    budget = cache_bytes(options.cache_size, need)
    is_small = height <= MOST_FACTORISED_ROWS and (budget >= need or need <= 2**26)
    # Conjugate gradients need a positive definite matrix.
    can_iterate = kernel.definition.is_positive_definite and penalties.min() > 0 and not is_given
    if can_iterate and not (is_small or options.leave_one_out):
        return IterativeSystem(gram, kernel, penalties, budget, options.n_jobs)
    values = gram.X.copy() if is_given else kernel_matrix(kernel, gram, n_jobs=options.n_jobs)
    if not np.isfinite(values.sum()):
        raise kernel.overflow()
    return FactorisedSystem(values, penalties, None if options.leave_one_out else n_targets)
