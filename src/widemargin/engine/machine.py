"""A fitted SVM as plain data, in LIBSVM's layout."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin import _core
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, as_matrix, chunks, dense, row_size, stored_like
from widemargin.engine.watch import listener

# The values in a chunk of queries: enough to repay coding the support vectors again, or few enough
# to stay in the cache while they are widened for one product.
_CHUNK_VALUES = 2**25
_PRODUCT_VALUES = 2**18
_MOST_WEIGHTS = 2**24


def class_pairs(n_classes: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two classes of each pair: (0, 1), (0, 2), ... (1, 2), ... One class pairs with itself."""
    classes = np.arange(n_classes)
    first, second = np.nonzero(classes[:, None] < classes + (n_classes == 1))
    return first, second


def count_votes(values: NDArray[np.float64], n_classes: int) -> NDArray[np.intp]:
    """The pairs that each class wins, as [row][class], given decision values as [row][pair]."""
    winners = np.where(values > 0, *class_pairs(n_classes))
    cells = winners + n_classes * np.arange(len(values))[:, None]
    return np.bincount(cells.ravel(), minlength=len(values) * n_classes).reshape(-1, n_classes)


@dataclass(frozen=True, eq=False)
class Machine:
    """One decision function for each class pair, positive where it favours the first class.

    Regression and novelty detection count as one class, and have one function.
    """

    kernel: Kernel
    support: NDArray[np.int32]
    """The training rows that are support vectors, class after class."""
    support_vectors: Rows
    """Unused with a precomputed kernel, whose columns `support` picks."""
    n_support: NDArray[np.int32]
    """The number of support vectors in each class."""
    dual_coef: NDArray[np.float64]
    """Column s has support vector s's coefficient against each of the other classes, in order."""
    intercept: NDArray[np.float64]
    """For each pair. LIBSVM's rho is its negative."""

    @cached_property
    def pair_coef(self) -> Any:
        """The coefficients as sparse rows, [support vector][pair]."""
        n_classes = len(self.n_support)
        first, second = class_pairs(n_classes)
        numbers = np.empty((n_classes, len(self.dual_coef)), np.int32)
        numbers[first, second - 1] = numbers[second, first] = np.arange(len(first))
        vectors, others = np.nonzero(self.dual_coef.T)
        classes = np.repeat(np.arange(n_classes), self.n_support)
        starts = np.searchsorted(vectors, np.arange(len(self.support) + 1))
        return sparse.csr_array(
            (self.dual_coef[others, vectors], numbers[classes[vectors], others], starts),
            shape=(len(self.support), len(first)),
        )

    def linear_weights(self) -> Rows:
        """Each pair's w in w.x + intercept, for the linear kernel."""
        return self.pair_coef.T @ self.support_vectors

    def decide(self, X: Rows, n_jobs: int | None = None) -> NDArray[np.float64]:
        """The decision values, as [row][pair]."""
        return np.concatenate(list(self._decisions(X, n_jobs)))

    def vote(self, X: Rows, n_jobs: int | None = None) -> NDArray[Any]:
        """The class that wins most pairs for each row. A tie goes to the lower class."""
        if self._is_product:
            votes = (count_votes(part, len(self.n_support)) for part in self._decisions(X, n_jobs))
            return np.concatenate([part.argmax(axis=1) for part in votes])
        functions, winners = self._functions(), []
        for queries, threads in self._batches(X, n_jobs):
            classes, margins = functions.vote(queries, threads, listener.get())
            self._finite(margins)
            winners.append(classes)
        return np.concatenate(winners)

    def _decisions(self, X: Rows, n_jobs: int | None) -> Iterator[NDArray[np.float64]]:
        if self._is_product:
            for part in chunks(X, _PRODUCT_VALUES / (row_size(X) + len(self.intercept))):
                yield self._finite(self._product(part) + self.intercept)
            return
        functions = self._functions()
        for queries, threads in self._batches(X, n_jobs):
            yield self._finite(functions.decide(queries, threads, listener.get()))

    @cached_property
    def _is_product(self) -> bool:
        """Whether the decision values are one plain matrix product away."""
        if self.kernel.kind == "precomputed" or len(self.support) == 0:
            return True
        n_weights = len(self.intercept) * self.support_vectors.shape[1]
        return self.kernel.kind == "linear" and n_weights <= _MOST_WEIGHTS

    def _product(self, X: Rows) -> Any:
        if len(self.support) == 0:
            return np.zeros((X.shape[0], len(self.intercept)))
        if self.kernel.kind == "precomputed":
            return X[:, self.support] @ self.pair_coef
        return X @ self._weights

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(dense(self.linear_weights().T))

    def _functions(self) -> _core.Functions:
        # The core's own linear kernel is the solver's, which lacks the terms in |x|^2.
        kernel = Kernel("poly") if self.kernel.kind == "linear" else self.kernel
        coef = self.pair_coef
        return _core.Functions(
            kernel.native(),
            as_matrix(self.support_vectors),
            len(self.n_support),
            coef.indptr,
            coef.indices,
            coef.data,
            self.intercept,
        )

    def _batches(self, X: Rows, n_jobs: int | None) -> Iterator[tuple[_core.Matrix, int]]:
        vectors = self.support_vectors
        threads = thread_count(n_jobs, X.shape[0] * len(self.support) * (row_size(vectors) + 16))
        for part in chunks(X, max(_CHUNK_VALUES / (row_size(vectors) + 16), len(self.support))):
            yield as_matrix(stored_like(part, vectors)), threads

    def _finite(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if not np.isfinite(values).all():
            raise self.kernel.overflow()
        return values
