"""The ridge system with its matrix written out and factorised."""

import numpy as np
from scipy import linalg

from widemargin.engine import cholesky
from widemargin.engine.rows import Floats

# A float32 factor takes half the time, and a few float64 steps remove its error. That pays for so
# many rows, with so many for each target, and a penalty of this share of the matrix's norm.
# All three are empirical.
_FEWEST_ROWS = 600
_ROWS_PER_TARGET = 100
_LEAST_PENALTY = 1e-6
# Without a penalty, a pivot below this share of its diagonal entry may be rounding alone.
_LEAST_PIVOT = 1e-9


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
        return np.asarray(np.einsum("ij,ij->j", inverse, inverse))
