"""Minkowski neighbours from a k-d tree, where the rows are narrow."""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.engine.nearest import Index, Neighborhoods, Neighbors, ScanIndex, stacked
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, chunks, dense, is_sparse

# These four are empirical. A query's work is in multiply-adds.
_WIDEST = 15
_FEW_TIES = 64
_QUERY_WORK = 4000
_CHUNK_NEIGHBORS = 2**17
# The tree rounds in its own way, so it looks this much further than a radius.
_SLACK = 1 + 1e-9


def fastest(scan: Index, p: float) -> Index:
    """`scan`, or a tree where that is faster, for the Minkowski metric of power p.

    The two round differently. So the choice follows from the references alone, and a query's
    neighbours depend neither on k nor on the other queries.
    """
    height, width = scan.references.shape
    if is_sparse(scan.references) or width > _WIDEST:
        return scan
    # A tree visits a number of rows that is exponential in the width. The core's scan has a fast
    # filter, and takes up to 64 rows in one step. Empirical.
    is_native = isinstance(scan, ScanIndex)
    is_faster = width <= 6 or height >= (64 if is_native else 8) * 2.3**width
    is_faster &= not is_native or height > 64
    return TreeIndex(scan, p) if is_faster else scan


class TreeIndex(Index):
    def __init__(self, scan: Index, p: float) -> None:
        """`scan` takes over where too many rows tie."""
        self.references, self._scan, self._p = scan.references, scan, p

    def _chunk_size(self, k: int) -> float:
        return _CHUNK_NEIGHBORS / (k + 1)

    def _nearest(self, queries: Rows, k: int, n_jobs: int | None, spare: int = 1) -> Neighbors:
        """The tree breaks ties as it likes, so it is asked for more until it has seen them all."""
        queries, height = dense(queries), len(self.references)
        threads = thread_count(n_jobs, _QUERY_WORK * len(queries))
        # Past the last row, the tree gives infinite distances.
        distances, rows = self._tree.query(queries, k + spare, p=self._p, workers=threads)
        ties = np.flatnonzero(distances[:, 1:] == distances[:, :-1])
        if len(ties) == 0:
            return distances[:, :k], rows[:, :k]
        tied = np.unique(ties // (k + spare - 1))
        rows[tied] = np.take_along_axis(rows[tied], np.lexsort((rows[tied], distances[tied])), 1)
        unsettled = tied[distances[tied, k - 1] == distances[tied, -1]]
        distances, rows = distances[:, :k], rows[:, :k]
        if len(unsettled):
            # Ties come from repeated rows, and then the queries tend to repeat too.
            distinct, places = np.unique(queries[unsettled], axis=0, return_inverse=True)
            if spare < max(_FEW_TIES, height / _FEW_TIES):
                parts = chunks(distinct, self._chunk_size(k + 8 * spare))
                found = stacked([self._nearest(part, k, n_jobs, 8 * spare) for part in parts])
            else:
                found = self._scan.nearest(distinct, k, n_jobs)
            distances[unsettled], rows[unsettled] = (part[places.ravel()] for part in found)
        return distances, rows

    def _within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        pairs = _plant(dense(queries)).sparse_distance_matrix(
            self._tree, radius * _SLACK, self._p, output_type="ndarray"
        )
        order = np.argsort(pairs["i"] * self.references.shape[0] + pairs["j"])
        starts = pairs["i"][order].searchsorted(np.arange(queries.shape[0] + 1))
        found = Neighborhoods(starts, pairs["v"][order], pairs["j"][order])
        return found.where(found.distances <= radius)

    @cached_property
    def _tree(self) -> Any:
        return _plant(self.references)


def _plant(rows: Rows) -> Any:
    from scipy.spatial import KDTree

    return KDTree(rows, leafsize=16, balanced_tree=False, compact_nodes=False)
