"""Minkowski neighbours from a k-d tree, where the rows are many and narrow."""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.engine.neighborhoods import Index, Neighborhoods, Neighbors, stacked
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, chunks, dense, is_sparse

# These four are empirical. The second is a query's cost in multiply-adds.
_WIDEST = 15
_QUERY_WORK = 4000
_CHUNK_NEIGHBORS = 2**17
_CHUNK_QUERIES = 2**14
# The tree rounds in its own way, so it looks this much further than a radius.
_REACH = 1 + 1e-9


class TreeIndex:
    """Answers for `scan` where a tree is faster. Its metric is the Minkowski one of power p."""

    def __init__(self, scan: Index, p: float) -> None:
        self.references, self._scan, self._p = scan.references, scan, p

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        if not self._is_faster(k):
            return self._scan.nearest(queries, k, n_jobs)
        return self._nearest(dense(queries), k, 1, n_jobs)

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        if not self._is_faster(1):
            return self._scan.within(queries, radius, n_jobs)
        parts = chunks(dense(queries), _CHUNK_QUERIES)
        return Neighborhoods.joined(self._pair_up(part, radius) for part in parts)

    def _is_faster(self, k: int) -> bool:
        """A tree visits a number of rows that is exponential in the width. Empirical."""
        height, width = self.references.shape
        is_narrow = width <= _WIDEST and not is_sparse(self.references)
        return bool(is_narrow and height >= (256 + 16 * k) * 1.6**width)

    def _nearest(self, queries: Rows, k: int, spare: int, n_jobs: int | None) -> Neighbors:
        parts = chunks(queries, _CHUNK_NEIGHBORS / (k + spare))
        return stacked(self._descend(part, k, spare, n_jobs) for part in parts)

    def _descend(self, queries: Rows, k: int, spare: int, n_jobs: int | None) -> Neighbors:
        """The tree breaks ties as it likes, so it is asked for more until it has seen them all."""
        threads = thread_count(n_jobs, _QUERY_WORK * len(queries))
        distances, rows = self._tree.query(queries, k + spare, p=self._p, workers=threads)
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        rows[tied] = np.take_along_axis(rows[tied], np.lexsort((rows[tied], distances[tied])), 1)
        is_open = distances[:, k - 1] == distances[:, -1]
        distances, rows = distances[:, :k].copy(), rows[:, :k].copy()
        if is_open.any():
            # Ties come from repeated rows, and then the queries tend to repeat too.
            distinct, places = np.unique(queries[is_open], axis=0, return_inverse=True)
            if 256 * spare < self.references.shape[0]:
                found = self._nearest(distinct, k, 4 * spare, n_jobs)
            else:
                found = self._scan.nearest(distinct, k, n_jobs)
            distances[is_open], rows[is_open] = (part[places.ravel()] for part in found)
        return distances, rows

    def _pair_up(self, queries: Rows, radius: float) -> Neighborhoods:
        pairs = _plant(queries).sparse_distance_matrix(
            self._tree, radius * _REACH, self._p, output_type="ndarray"
        )
        order = np.argsort(pairs["i"] * self.references.shape[0] + pairs["j"])
        starts = pairs["i"][order].searchsorted(np.arange(len(queries) + 1))
        found = Neighborhoods(starts, pairs["v"][order], pairs["j"][order])
        return found.where(found.distances <= radius)

    @cached_property
    def _tree(self) -> Any:
        return _plant(self.references)


def _plant(rows: Rows) -> Any:
    from scipy.spatial import KDTree

    return KDTree(rows, leafsize=16, balanced_tree=False, compact_nodes=False)
