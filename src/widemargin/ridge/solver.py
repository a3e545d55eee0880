"""Kernel ridge regression: minimise the sum of w (y - f(x) - b)^2, plus alpha |f|^2.

The minimum has f = K c, with (K + alpha / w) c = y - b. An intercept b has no penalty, so it makes
the coefficients c sum to zero.
"""

import warnings
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from scipy import linalg

from widemargin.engine import cholesky
from widemargin.engine.expansion import KernelOperator
from widemargin.engine.resources import blas_threads, cache_bytes, thread_count
from widemargin.engine.rows import Floats
from widemargin.engine.tasks import portion
from widemargin.ridge.iterative import IterativeSystem

# Up to here a factorisation is the faster. Empirical.
MOST_FACTORISED_ROWS = 6000
# With fewer rows, more threads mostly wait for each other. Empirical.
_FEWEST_SHARED_ROWS = 4000
_MOST_CORRECTIONS = 20
_TRIFLE = 2**26
# A float32 factor takes half the time, and a few float64 steps remove its error. That pays for so
# many rows, with so many for each target, and a penalty of this share of the matrix's norm.
# All three are empirical.
_FEWEST_ROWS = 600
_ROWS_PER_TARGET = 100
_LEAST_PENALTY = 1e-6
# Without a penalty, a pivot below this share of its diagonal entry may be rounding alone.
_LEAST_PIVOT = 1e-9


class Solution(NamedTuple):
    """Each array has a column, or an entry, for each target."""

    coef: Floats
    intercept: Floats
    residual: Floats
    """The norm of the system's residual in float64, as a share of that of its right-hand side."""
    left_out: Floats
    """Each row's prediction from a fit to all the others. NaN unless it was asked for."""


class FactorisedSystem:
    """K + diag(penalties), by Cholesky's method. Raises LinAlgError unless that is sound."""

    usual_tolerance = 1e-11

    def __init__(self, values: Floats, penalties: Floats, n_targets: int | None) -> None:
        """Takes `values` over. `n_targets` is None if `inverse_diagonal` will be needed."""
        self._matrix = values
        norm = values.trace()
        values.flat[:: len(values) + 1] += penalties
        is_large = len(values) >= max(_FEWEST_ROWS, _ROWS_PER_TARGET * (n_targets or np.inf))
        if is_large and penalties.min() >= _LEAST_PENALTY * norm and 1e-9 < norm < 1e20:
            # Without the constant, products of tiny entries are subnormal, and very slow.
            self._factor = np.add(values, 1e-9 * norm / len(values), dtype=np.float32)
            if cholesky.factorise(self._factor):
                return
        self._factor = values.copy()
        if not cholesky.factorise(self._factor) or (
            not penalties.any()
            and (self._factor.diagonal() ** 2 < _LEAST_PIVOT * values.diagonal()).any()
        ):
            raise linalg.LinAlgError

    def product(self, columns: Floats) -> Floats:
        return self._matrix @ columns

    def estimate(self, targets: Floats, precision: float) -> Floats:
        """As good as the factor, whatever the precision that is asked for."""
        # Scaled, so that float32 holds them.
        peaks = np.abs(targets).max(axis=0, initial=np.finfo(float).tiny)
        return np.asarray(peaks * cholesky.solve(self._factor, targets / peaks))

    def inverse_diagonal(self) -> Floats:
        inverse = cholesky.inverse_factor(self._factor)
        return np.asarray(np.vecdot(inverse, inverse))


def solve(
    operator: KernelOperator,
    targets: Floats,
    weights: Floats,
    alpha: float,
    fit_intercept: bool,
    leave_one_out: bool = False,
    tolerance: float | None = None,
    cache_size: float | str = "auto",
) -> Solution:
    """The targets are columns, and the weights are positive."""
    height, penalties = len(targets), alpha / weights
    # Centred targets leave the intercept little to cancel.
    centre = targets.mean(axis=0) * fit_intercept
    sides = np.column_stack([targets - centre, np.ones((height, int(fit_intercept)))])
    # The matrix and its factor, which is more than the blocks of its upper half take.
    budget = cache_bytes(cache_size, need := 16 * height**2)
    must_factorise = leave_one_out or alpha == 0 or not can_iterate(operator)
    diagonal = np.full(height, np.nan)
    with threads_for(operator):
        system: FactorisedSystem | IterativeSystem
        if must_factorise or (height <= MOST_FACTORISED_ROWS and has_room(need, budget)):
            if not np.isfinite((values := operator.block()).sum()):
                raise operator.kernel.overflow()
            n_targets = None if leave_one_out else len(sides.T)
            try:
                system = FactorisedSystem(values, penalties, n_targets)
            except linalg.LinAlgError:
                return _least_squares(values, targets, weights, fit_intercept)
            if leave_one_out:
                diagonal = system.inverse_diagonal()
        else:
            system = IterativeSystem(operator, penalties, budget)
        coef, residual = refine(system, sides, tolerance or system.usual_tolerance)
    if not np.isfinite(coef).all():
        raise operator.kernel.overflow()

    if fit_intercept:
        coef, of_ones = coef[:, :-1], coef[:, -1]
        shift = coef.sum(axis=0) / of_ones.sum()
        coef, centre = coef - np.outer(of_ones, shift), centre + shift
        residual = np.maximum(residual[:-1], residual[-1])
        diagonal = diagonal - of_ones**2 / of_ones.sum()
    return Solution(coef, centre, residual, targets - coef / diagonal[:, None])


def can_iterate(operator: KernelOperator) -> bool:
    """Conjugate gradients need a positive definite matrix, and save nothing on a given one."""
    return operator.kernel.definition.is_positive_definite and not operator.kernel.is_given


def has_room(need: int, budget: int) -> bool:
    return need <= max(budget, _TRIFLE)


def threads_for(operator: KernelOperator) -> AbstractContextManager[None]:
    is_shared = len(operator) >= _FEWEST_SHARED_ROWS
    return blas_threads(thread_count(operator.n_jobs) if is_shared else 1)


def refine(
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


def _least_squares(
    matrix: Floats, targets: Floats, weights: Floats, fit_intercept: bool
) -> Solution:
    """Where K + alpha / w is singular or indefinite: the least weighted error, by eigenvalues."""
    warnings.warn(
        "The kernel matrix plus alpha is not positive definite, so this is a least-squares "
        "solution. Raise alpha, or use another kernel.",
        stacklevel=5,
    )
    roots = np.sqrt(weights / weights.sum())[:, None]
    # Scaled by the roots, the errors count alike, and the constant function is the roots.
    constant, scaled = roots * fit_intercept, roots * matrix * roots.T
    rounding = 4 * np.finfo(float).eps * np.sqrt(len(roots)) * np.linalg.norm(scaled)
    for _ in range(2):
        scaled = (scaled - constant @ (constant.T @ scaled)).T
    spectrum, axes = linalg.eigh(scaled, overwrite_a=True, check_finite=False, driver="evd")
    is_kept = np.abs(spectrum) > rounding
    axes, spectrum = axes[:, is_kept], spectrum[is_kept, None]

    sides = axes.T @ (roots * (targets - (constant * roots).T @ targets))
    coef = roots * (axes @ (sides / spectrum))
    errors = targets - matrix @ coef
    errors -= (intercept := (constant * roots).T @ errors)
    norms = np.linalg.norm(sides, axis=0).clip(min=np.finfo(float).tiny)
    residual = np.linalg.norm(axes.T @ (roots * errors), axis=0) / norms
    # A row that the fit cannot match has its error magnified by its leverage when it is left out.
    slack = 1 - constant**2 - (axes**2).sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        diagonal = roots**2 * (axes**2 @ spectrum**-1)
        missed = np.where(slack > 1e-9, errors / slack, coef / diagonal)
    return Solution(coef, intercept[0], residual, targets - missed)
