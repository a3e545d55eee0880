"""Weighted sums of kernel values: what every fitted kernel machine predicts with."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin import _core
from widemargin.engine.gram import Gram, as_gram
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Floats, Rows, chunks, dense, is_sparse, row_size
from widemargin.engine.watch import listener

Counts = NDArray[np.int32]

# The values in a chunk of queries: few enough to convert at once, or to stay in the cache while
# they are widened for one product.
_CHUNK_VALUES = 2**25
_PRODUCT_VALUES = 2**18
_OUTPUT_VALUES = 2**22
_MOST_WEIGHTS = 2**24


class Expansion:
    """f_p(x) = the sum over s of coef[s, p] K(vectors[s], x), plus intercept[p].

    The vectors are coded once. What a row gets depends on no other row of its batch. With a
    precomputed kernel, a query is its kernel values against the vectors.
    """

    def __init__(
        self, kernel: Kernel, vectors: Rows | Gram, coef: sparse.csr_array, intercept: Floats
    ) -> None:
        self.kernel, self._gram = kernel, as_gram(vectors)
        self.coef, self.intercept = coef, intercept
        self._coded: _core.Expansion | None = None

    @property
    def vectors(self) -> Rows:
        return self._gram.X

    @property
    def needs_kernel(self) -> bool:
        """False where the values are one plain matrix product away."""
        if self.kernel.definition.quantity == "given" or self.coef.shape[0] == 0:
            return False
        n_weights = len(self.intercept) * self._gram.X.shape[1]
        return self.kernel.kind != "linear" or n_weights > _MOST_WEIGHTS

    def values(self, X: Rows, n_jobs: int | None) -> Iterator[Floats]:
        """Chunks of [row][function], in float64."""
        if not self.needs_kernel:
            for part in chunks(X, _PRODUCT_VALUES / (row_size(X) + len(self.intercept))):
                yield self._finite(self._product(part) + self.intercept)
            return
        for native, queries, threads in self._batches(X, n_jobs, len(self.intercept)):
            yield self._finite(native.evaluate(queries, threads, listener.get()))

    def winners(self, X: Rows, n_support: Counts, n_jobs: int | None) -> Iterator[Counts]:
        """Chunks of votes among the functions of all class pairs, if it `needs_kernel`."""
        for native, queries, threads in self._batches(X, n_jobs):
            classes, margins = _core.vote(native, n_support, queries, threads, listener.get())
            self._finite(margins)
            yield classes

    def _product(self, X: Rows) -> Floats:
        if self.coef.shape[0] == 0:
            return np.zeros((X.shape[0], len(self.intercept)))
        if self.kernel.kind != "linear":
            return np.asarray(X @ self.coef)
        if is_sparse(X):
            return np.asarray(X @ self._weights_by_column)
        # A matrix product would round a row by its place in the batch.
        return np.asarray(np.vecdot(np.asarray(X, np.float64)[:, None], self._weights))

    @cached_property
    def _weights(self) -> Floats:
        return np.ascontiguousarray(dense(self.coef.T @ self._gram.X), np.float64)

    @cached_property
    def _weights_by_column(self) -> Floats:
        return np.ascontiguousarray(self._weights.T)

    def _batches(
        self, X: Rows, n_jobs: int | None, outputs: int = 1
    ) -> Iterator[tuple[_core.Expansion, _core.Matrix, int]]:
        self.kernel.check(X)
        gram, coef = self._gram, self.coef
        size = row_size(gram.X) + 16
        threads = thread_count(n_jobs, X.shape[0] * coef.shape[0] * size)
        if self._coded is None:
            arrays = coef.indptr, coef.indices, coef.data, self.intercept
            kernel = self.kernel
            self._coded = _core.Expansion(gram.under(kernel), kernel.native(), *arrays, threads)
        for part in chunks(X, min(_CHUNK_VALUES / size, _OUTPUT_VALUES / outputs)):
            yield self._coded, gram.queries(part), threads

    def _finite(self, values: Floats) -> Floats:
        if not np.isfinite(values).all():
            raise self.kernel.overflow()
        return values

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_coded": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        """Release 0.1.0 pickled three of the attributes under private names."""
        renamed = {"_kernel": "kernel", "_coef": "coef", "_intercept": "intercept"}
        self.__dict__ = {renamed.get(name, name): value for name, value in state.items()}
