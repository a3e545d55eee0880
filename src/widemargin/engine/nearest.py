"""Euclidean and Manhattan neighbours, by the core's pass over every row."""

from collections.abc import Iterator

from widemargin import _core
from widemargin.engine.neighborhoods import Neighborhoods, Neighbors, stacked
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, as_matrix, chunks, row_size, stored_like
from widemargin.engine.watch import listener

METRICS = tuple(metric.name for metric in _core.Metric)

# The values in a chunk of queries: enough to repay coding the references again.
_CHUNK_VALUES = 2**25


class ScanIndex:
    """Gives the neighbours that float64 differences give."""

    def __init__(self, references: Rows, metric: str) -> None:
        """`metric` is one of `METRICS`."""
        self.references, self._metric = references, metric

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        references, metric = as_matrix(self.references), _core.Metric[self._metric]
        return stacked(
            _core.nearest(references, part, k, metric, threads, listener.get())
            for part, threads in self._batches(queries, k, n_jobs)
        )

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        references, metric = as_matrix(self.references), _core.Metric[self._metric]
        return Neighborhoods.joined(
            Neighborhoods(*_core.within(references, part, radius, metric, threads, listener.get()))
            for part, threads in self._batches(queries, 1, n_jobs)
        )

    def _batches(
        self, queries: Rows, k: int, n_jobs: int | None
    ) -> Iterator[tuple[_core.Matrix, int]]:
        height, size = self.references.shape[0], row_size(self.references)
        threads = thread_count(n_jobs, queries.shape[0] * height * (size + 16))
        for part in chunks(queries, max(_CHUNK_VALUES / (size + k), height)):
            yield as_matrix(stored_like(part, self.references)), threads
