"""Rows as the core sees them: coded once, for any kernel, fit or query that comes."""

from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, as_matrix, stored_like

Real = TypeVar("Real", bound=np.floating)


class Gram:
    """The rows are coded when they are first needed, and stay so for as long as this lives.

    It holds X itself, which must not change. With a precomputed kernel, X is its matrix.
    """

    def __init__(self, X: Rows) -> None:
        self.X = X
        self._coded: dict[tuple[float, ...] | None, _core.HostGram] = {}

    def threads(self, n_jobs: int | None, n_queries: int) -> int:
        """As many as pay, to measure so many rows against all of these."""
        return thread_count(n_jobs, n_queries * (self.X.size + 16 * self.X.shape[0]))

    def native(self, weights: tuple[float, ...] | None = None) -> _core.HostGram:
        """Of the weighted codings, only the last is kept."""
        if (gram := self._coded.get(weights)) is None:
            gram = _core.HostGram(self._matrix, None if weights is None else np.array(weights))
            plain = {None: self._coded[None]} if None in self._coded else {}
            self._coded = plain | {weights: gram}
        return gram

    def under(self, kernel: Kernel) -> _core.Gram:
        """Raises ValueError if the kernel is not defined on these rows."""
        if kernel.is_given:
            return _core.PrecomputedGram(self._matrix)
        kernel.check(self.X)
        return self.native(kernel.weights)

    def queries(self, X: Rows) -> _core.Matrix:
        """Other rows, in the form that can be measured against these."""
        return as_matrix(stored_like(X, self.X))

    @cached_property
    def _matrix(self) -> _core.Matrix:
        return as_matrix(self.X)

    def __reduce__(self) -> tuple[type["Gram"], tuple[Rows]]:
        return Gram, (self.X,)


def as_gram(X: Rows | Gram) -> Gram:
    return X if isinstance(X, Gram) else Gram(X)


def kernel_matrix(
    kernel: Kernel,
    X: Rows | Gram,
    Z: Rows | None = None,
    dtype: type[Real] = np.float64,  # type: ignore[assignment]
    n_jobs: int | None = None,
) -> NDArray[Real]:
    """K(x, z), as [row of X][row of Z]. Without Z, it is among the rows of X."""
    gram = as_gram(X)
    if Z is not None:
        kernel.check(Z)
    values = np.empty((gram.X.shape[0], (gram.X if Z is None else Z).shape[0]), dtype)
    threads = gram.threads(n_jobs, values.shape[1])
    columns = None if Z is None else gram.queries(Z)
    _core.kernel_matrix(gram.under(kernel), kernel.native(), columns, values, threads)
    return values
