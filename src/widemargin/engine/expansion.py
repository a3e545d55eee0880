"""Weighted sums of kernel values: what kernel machines predict with, and ridge solves for."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.gram import Gram, as_gram, kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, Rows, compressed, dense, in_chunks, is_sparse, row_size
from widemargin.engine.tasks import listener

Summary = Callable[[Floats], Any]
"""Of each row's values. With many classes, only the summaries of all rows would fit in memory."""

# The values in a chunk of queries: few enough to convert at once, or to stay in the cache while
# they are widened for one product.
_CHUNK_VALUES = 2**25
_PRODUCT_VALUES = 2**18
_OUTPUT_VALUES = 2**22
_MOST_WEIGHTS = 2**24
_DIAGONAL_ROWS = 64


class Expansion:
    """f_p(x) = the sum over s of coef[s, p] K(vectors[s], x), plus intercept[p].

    `coef` is dense or CSR. The vectors are coded once. What a row gets depends on no other row of
    its batch. With a precomputed kernel, a query is its kernel values against the vectors.
    """

    def __init__(self, kernel: Kernel, vectors: Rows | Gram, coef: Rows, intercept: Floats) -> None:
        self.kernel, self._gram = kernel, as_gram(vectors)
        self.coef, self.intercept = coef, intercept
        self._coded: _core.Expansion | None = None

    @property
    def vectors(self) -> Rows:
        return self._gram.X

    @cached_property
    def needs_kernel(self) -> bool:
        """False where the values are one plain matrix product away."""
        if self.kernel.is_given or self.coef.shape[0] == 0:
            return False
        n_weights = len(self.intercept) * self._gram.X.shape[1]
        return self.kernel.kind != "linear" or n_weights > _MOST_WEIGHTS

    def __call__(self, X: Rows, n_jobs: int | None = None, summary: Summary = np.asarray) -> Floats:
        """The values as [row][function], in float64, or a summary of each row's."""
        if not self.needs_kernel:
            size = _PRODUCT_VALUES / (row_size(X) + len(self.intercept))
            return in_chunks(lambda part: summary(self._finite(self._product(part))), X, size)

        def evaluate(native: _core.Expansion, *arguments: Any) -> Any:
            return summary(self._finite(native.evaluate(*arguments)))

        return self._in_core(evaluate, X, n_jobs, len(self.intercept))

    def winners(self, X: Rows, n_support: NDArray[np.int32], n_jobs: int | None) -> NDArray[Any]:
        """The vote among the functions of all class pairs, if it `needs_kernel`."""

        def vote(native: _core.Expansion, *arguments: Any) -> Any:
            classes, margins = _core.vote(native, n_support, *arguments)
            self._finite(margins)
            return classes

        return self._in_core(vote, X, n_jobs, 1)

    def _in_core(
        self, routine: Callable[..., Any], X: Rows, n_jobs: int | None, outputs: int
    ) -> NDArray[Any]:
        kernel, gram = self.kernel, self._gram
        kernel.check(X)
        threads = gram.threads(n_jobs, X.shape[0])
        if self._coded is None:
            arrays = *compressed(self.coef), self.intercept
            self._coded = _core.Expansion(gram.under(kernel), kernel.native(), *arrays, threads)
        size = min(_CHUNK_VALUES / (row_size(gram.X) + 16), _OUTPUT_VALUES / outputs)
        return in_chunks(
            lambda part: routine(self._coded, gram.queries(part), threads, listener.get()), X, size
        )

    def _product(self, X: Rows) -> Any:
        if self.coef.shape[0] == 0:
            return np.zeros((X.shape[0], 1)) + self.intercept
        if self.kernel.kind != "linear":
            return X @ self.coef + self.intercept
        if is_sparse(X):
            return X @ self._weights_by_column + self.intercept
        # A matrix product would round a row by its place in the batch.
        return np.vecdot(np.asarray(X, np.float64)[:, None], self._weights) + self.intercept

    @cached_property
    def _weights(self) -> Floats:
        coef = scipy.sparse.csr_array(self.coef)  # BLAS would round by its number of threads.
        return np.ascontiguousarray(dense(coef.T @ self._gram.X), np.float64)

    @cached_property
    def _weights_by_column(self) -> Floats:
        return np.ascontiguousarray(self._weights.T)

    def _finite(self, values: Floats) -> Floats:
        if np.count_nonzero(np.isfinite(values)) < values.size:  # Quicker than `all` for one row.
            raise self.kernel.overflow()
        return values

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_coded": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        """Release 0.1.0 pickled three of the attributes under private names."""
        renamed = {"_kernel": "kernel", "_coef": "coef", "_intercept": "intercept"}
        self.__dict__ = {renamed.get(name, name): value for name, value in state.items()}


class KernelOperator:
    """The matrix K(x, z) among some rows. With a precomputed kernel, they are that matrix.

    A ridge solver sees only this, so that a device could stand behind it.
    """

    def __init__(self, kernel: Kernel, rows: Rows, n_jobs: int | None = None) -> None:
        self.kernel, self.rows, self.n_jobs, self._gram = kernel, rows, n_jobs, Gram(rows)

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __getitem__(self, some: Any) -> Self:
        """The same kernel among some of the rows."""
        rows = self.rows[some][:, some] if self.kernel.is_given else self.rows[some]
        return type(self)(self.kernel, rows, self.n_jobs)

    def block(self, others: Rows | None = None, dtype: Any = np.float64) -> NDArray[Any]:
        """A new array, as [row][other row]. Without others, it is the whole matrix."""
        if self.kernel.is_given:
            return np.array(self.rows if others is None else others.T, dtype, order="C")
        return kernel_matrix(self.kernel, self._gram, others, dtype, self.n_jobs)

    def diagonal(self) -> Floats:
        block = partial(kernel_matrix, self.kernel)
        return in_chunks(lambda part: block(part).diagonal().copy(), self.rows, _DIAGONAL_ROWS)

    def matmat(self, columns: Floats) -> Floats:
        """The matrix times some columns, in float64, without writing it out."""
        sums = Expansion(self.kernel, self._gram, columns, np.zeros(columns.shape[1]))
        return sums(self.rows, self.n_jobs)
