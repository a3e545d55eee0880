"""Metrics that measure an angle. On the unit sphere, the chord orders neighbours as they do."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.engine.nearest import Index, Neighborhoods, Neighbors, ScanIndex
from widemargin.engine.rows import Floats, Rows, canonical, dense, is_sparse, row_size, stored_like
from widemargin.engine.tree import fastest

_CHUNK_VALUES = 2**24
# More than a chord's rounding error.
_CHORD_SLACK = 1e-9


class _SphereIndex(Index):
    """A subclass puts rows on the sphere, and turns chords into its distances and back."""

    _points: Callable[..., Rows]
    _distances: Callable[[Floats], Floats]
    _chord: Callable[[float], float]

    def __init__(self, references: Rows) -> None:
        self.references = references

    def _chunk_size(self, k: int) -> float:
        return float(max(_CHUNK_VALUES / (row_size(self.references) + 1), self.references.shape[0]))

    def _nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        chords, rows = self._chords.nearest(self._points(queries, are_queries=True), k, n_jobs)
        # Chords that differ can round to one distance.
        distances = self._distances(chords)
        return distances, np.take_along_axis(rows, np.lexsort((rows, distances)), 1)

    def _within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        points, chord = self._points(queries, are_queries=True), self._chord(radius) + _CHORD_SLACK
        starts, chords, rows = self._chords.within(points, chord, n_jobs)
        distances = self._distances(chords)
        return Neighborhoods(starts, distances, rows).where(distances <= radius)

    @cached_property
    def _chords(self) -> Index:
        points = self._points(self.references, are_queries=False)
        return fastest(ScanIndex(points, "euclidean"), p=2)


class CosineIndex(_SphereIndex):
    """1 - cos(x, y), as half the squared chord, which stays accurate at small angles.

    A row of zeros is at distance 1 from every row.
    """

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        distances, rows = super().nearest(queries, k, n_jobs)
        rows[_peaks(queries) == 0] = np.arange(k)
        return distances, rows

    def _points(self, X: Rows, are_queries: bool) -> Rows:
        """Two more axes, one for zero references and one for zero queries, are square to all."""
        X = stored_like(X, self.references)
        peaks = _peaks(X)
        axes = np.zeros((len(peaks), 2))
        axes[peaks == 0, int(are_queries)] = 1
        # Over its peak, no square overflows, and rows that are multiples of each other are equal.
        peaks[peaks == 0] = 1
        if not is_sparse(X):
            points: Rows = np.hstack([X, axes])
            points /= peaks[:, None]
            points /= np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
            return points
        points = canonical(sparse.hstack([X, sparse.csr_array(axes)], "csr", np.float64))
        points.data /= peaks.repeat(sizes := np.diff(points.indptr))  # No row is empty.
        points.data /= np.sqrt(np.add.reduceat(points.data**2, points.indptr[:-1])).repeat(sizes)
        return points

    def _distances(self, chords: Floats) -> Floats:
        # Rows that share no column are common, and their distance is exactly 1.
        rounding = 4 * np.finfo(float).eps * np.sqrt(row_size(self.references) + 4)
        distances = np.minimum(chords**2 / 2, 2)
        return np.where(np.abs(distances - 1) <= rounding, 1.0, distances)

    def _chord(self, distance: float) -> float:
        return float(np.sqrt(2 * distance))


class HaversineIndex(_SphereIndex):
    """The angle between two places, each given as its latitude and longitude in radians."""

    def __init__(self, references: Rows) -> None:
        if (width := references.shape[1]) != 2:
            raise ValueError(
                f"The haversine metric needs two features, latitude and longitude. X has {width}."
            )
        super().__init__(references)

    def _points(self, X: Rows, are_queries: bool) -> Rows:
        latitude, longitude = dense(X).astype(np.float64).T
        x, y = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
        return np.column_stack([x, y, np.sin(latitude)])

    def _distances(self, chords: Floats) -> Floats:
        return 2 * np.arcsin(np.minimum(chords / 2, 1))

    def _chord(self, distance: float) -> float:
        return float(2 * np.sin(min(distance, np.pi) / 2))


def _peaks(X: Rows) -> Floats:
    """The largest magnitude in each row."""
    highest, lowest = (dense(ends).astype(np.float64).ravel() for ends in (X.max(1), X.min(1)))
    return np.asarray(np.maximum(highest, -lowest))
