"""What a neighbour search returns, and what every index can do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats, Rows

Neighbors = tuple[Floats, NDArray[np.int64]]
"""Distances and rows, as [query][rank]."""


def stacked(parts: Iterable[Neighbors]) -> Neighbors:
    distances, rows = zip(*parts, strict=True)
    if len(rows) == 1:
        return np.ascontiguousarray(distances[0]), np.ascontiguousarray(rows[0])
    return np.concatenate(distances), np.concatenate(rows)


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Any number of neighbours for each query, as compressed sparse rows."""

    starts: NDArray[np.int64]
    distances: Floats
    rows: NDArray[np.int64]

    @classmethod
    def picked(cls, distances: Floats, is_kept: NDArray[np.bool]) -> Self:
        """The chosen cells of a [query][row] table."""
        queries, rows = np.nonzero(is_kept)
        return cls(queries.searchsorted(np.arange(len(is_kept) + 1)), distances[is_kept], rows)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        sizes, distances, rows = zip(*((p.sizes, p.distances, p.rows) for p in parts), strict=True)
        starts = np.concatenate([[0], *sizes]).cumsum()
        return cls(starts, np.concatenate(distances), np.concatenate(rows))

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


class Index(Protocol):
    """Finds neighbours among fixed rows, under one metric."""

    references: Rows

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        """From the nearest on. Equal distances go to the lower row."""

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        """The rows whose distance is at most `radius`, in row order."""
