"""Euclidean, Manhattan and Chebyshev neighbours, by the core's pass over every row."""

from collections.abc import Iterator
from functools import cached_property

from widemargin import _core
from widemargin.engine.gram import Gram
from widemargin.engine.neighborhoods import Neighborhoods, Neighbors, stacked
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, chunks, row_size
from widemargin.engine.watch import listener

METRICS = {
    "euclidean": _core.Quantity.sqeuclidean,
    "manhattan": _core.Quantity.manhattan,
    "chebyshev": _core.Quantity.chebyshev,
}

_CHUNK_VALUES = 2**25


class ScanIndex:
    """Gives the neighbours that float64 differences give. The references are coded once."""

    def __init__(self, references: Rows, metric: str) -> None:
        """`metric` is one of `METRICS`. The Chebyshev distance needs dense references."""
        self.references, self._metric = references, metric

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        references, distance = self._gram.native(), METRICS[self._metric]
        return stacked(
            _core.nearest(references, part, k, distance, threads, listener.get())
            for part, threads in self._batches(queries, k, n_jobs)
        )

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        references, distance = self._gram.native(), METRICS[self._metric]
        return Neighborhoods.joined(
            Neighborhoods(
                *_core.within(references, part, radius, distance, threads, listener.get())
            )
            for part, threads in self._batches(queries, 1, n_jobs)
        )

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.references)

    def _batches(
        self, queries: Rows, k: int, n_jobs: int | None
    ) -> Iterator[tuple[_core.Matrix, int]]:
        height, size = self.references.shape[0], row_size(self.references)
        threads = thread_count(n_jobs, queries.shape[0] * height * (size + 16))
        for part in chunks(queries, _CHUNK_VALUES / (size + k)):
            yield self._gram.queries(part), threads
