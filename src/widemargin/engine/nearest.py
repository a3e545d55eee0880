"""Euclidean, Manhattan and Chebyshev neighbours, by the core's pass over every row."""

from functools import cached_property
from typing import Any

from widemargin import _core
from widemargin.engine.gram import Gram
from widemargin.engine.neighborhoods import Index, Neighborhoods
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, row_size
from widemargin.engine.watch import listener

METRICS = {
    "euclidean": _core.Quantity.sqeuclidean,
    "manhattan": _core.Quantity.manhattan,
    "chebyshev": _core.Quantity.chebyshev,
}

_CHUNK_VALUES = 2**25


class ScanIndex(Index):
    """Gives the neighbours that float64 differences give. The references are coded once."""

    def __init__(self, references: Rows, metric: str) -> None:
        """`metric` is one of `METRICS`. The Chebyshev distance needs dense references."""
        self.references, self._metric = references, metric

    def _chunk_size(self, k: int) -> float:
        return _CHUNK_VALUES / (row_size(self.references) + k)

    def _nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Any:
        return self._scan(_core.nearest, queries, k, n_jobs)

    def _within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        return Neighborhoods(*self._scan(_core.within, queries, radius, n_jobs))

    def _scan(self, routine: Any, queries: Rows, limit: float, n_jobs: int | None) -> Any:
        gram, distance = self._gram, METRICS[self._metric]
        threads = thread_count(n_jobs, queries.shape[0] * gram.X.shape[0] * (row_size(gram.X) + 16))
        matrices = gram.native(), gram.queries(queries)
        return routine(*matrices, limit, distance, threads, listener.get())

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.references)
