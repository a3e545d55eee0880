"""Neighbour search: what every index does, and the core's pass over every row."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.gram import Gram
from widemargin.engine.rows import Floats, Rows, chunks, row_size
from widemargin.engine.tasks import listener

METRICS = {
    "euclidean": _core.Quantity.sqeuclidean,
    "manhattan": _core.Quantity.manhattan,
    "chebyshev": _core.Quantity.chebyshev,
}

_CHUNK_VALUES = 2**25
_USUAL_NEIGHBORS = 7  # What a radius is taken to hold, for the size of a chunk.

Neighbors = tuple[Floats, NDArray[np.int64]]
"""Distances and rows, as [query][rank]."""


def stacked(parts: Iterable[Neighbors]) -> Neighbors:
    distances, rows = zip(*parts, strict=True)
    return np.concatenate(distances), np.concatenate(rows)


class Neighborhoods(NamedTuple):
    """Any number of neighbours for each query, as compressed sparse rows."""

    starts: NDArray[np.int64]
    distances: Floats
    rows: NDArray[np.int64]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def queries(self) -> NDArray[np.intp]:
        """The query that each neighbour belongs to."""
        return np.arange(len(self.starts) - 1).repeat(self.sizes)

    def where(self, is_kept: NDArray[np.bool]) -> Self:
        kept = np.flatnonzero(is_kept)
        return type(self)(kept.searchsorted(self.starts), self.distances[kept], self.rows[kept])

    def by_distance(self) -> Self:
        """Equal distances go to the lower row, and NaN comes last."""
        order = np.lexsort((self.rows, self.distances, self.queries))
        return type(self)(self.starts, self.distances[order], self.rows[order])

    def nearest(self, k: int) -> Neighbors:
        """Every query must have at least k neighbours."""
        ranked, places = self.by_distance(), self.starts[:-1, None] + np.arange(k)
        return ranked.distances[places], ranked.rows[places]


class Index:
    """Finds neighbours among fixed rows, under one metric.

    A subclass has `_nearest` and `_within` for a chunk of queries, and that chunk's size for a k.
    """

    references: Rows
    _nearest: Callable[[Rows, int, int | None], Neighbors]
    _within: Callable[[Rows, float, int | None], Neighborhoods]
    _chunk_size: Callable[[int], float]

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        """From the nearest on. Equal distances go to the lower row."""
        return stacked(self._nearest(p, k, n_jobs) for p in chunks(queries, self._chunk_size(k)))

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        """The rows whose distance is at most `radius`, in row order."""
        size = self._chunk_size(_USUAL_NEIGHBORS)
        parts = [self._within(part, radius, n_jobs) for part in chunks(queries, size)]
        sizes, distances, rows = zip(*((p.sizes, p.distances, p.rows) for p in parts), strict=True)
        starts = np.concatenate([[0], *sizes]).cumsum()
        return Neighborhoods(starts, np.concatenate(distances), np.concatenate(rows))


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
        gram, threads = self._gram, self._gram.threads(n_jobs, queries.shape[0])
        matrices = gram.native(), gram.queries(queries)
        return routine(*matrices, limit, METRICS[self._metric], threads, listener.get())

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.references)
