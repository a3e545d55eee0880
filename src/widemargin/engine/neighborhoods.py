"""What a neighbour search returns, and what every index can do."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats, Rows, chunks

Neighbors = tuple[Floats, NDArray[np.int64]]
"""Distances and rows, as [query][rank]."""

_USUAL_NEIGHBORS = 7  # What a radius is taken to hold, for the size of a chunk.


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
    """Finds neighbours among fixed rows, under one metric. A subclass serves a chunk of queries."""

    references: Rows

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

    def _chunk_size(self, k: int) -> float:
        raise NotImplementedError

    def _nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        raise NotImplementedError

    def _within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        raise NotImplementedError
