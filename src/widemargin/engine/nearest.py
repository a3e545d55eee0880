"""Exact Euclidean neighbours: those that float64 differences give, ties going to the lower row."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Rows, as_matrix, chunks, is_sparse, row_size, stored_like
from widemargin.engine.watch import listener

Neighbors = tuple[NDArray[np.float64], NDArray[np.int64]]
"""Distances and rows, as [query][rank]."""

_CHUNK_VALUES = 2**25
_TREE_CHUNK_NEIGHBORS = 2**17


class EuclideanIndex:
    def __init__(self, references: Rows) -> None:
        self.references = references

    def nearest(self, queries: Rows, k: int, n_jobs: int | None = None) -> Neighbors:
        height, width = self.references.shape
        # A tree visits a number of rows that is exponential in the width. Empirical.
        suits_tree = width <= 15 and height >= (256 + 16 * k) * 1.6**width
        search: Callable[[Rows, int, int | None], Neighbors]
        if suits_tree and not is_sparse(self.references):
            search, size = self._descend, _TREE_CHUNK_NEIGHBORS / (k * width)
        else:
            search, size = self._scan, max(_CHUNK_VALUES / (row_size(self.references) + k), height)
        found = [
            search(stored_like(part, self.references), k, n_jobs) for part in chunks(queries, size)
        ]
        distances, rows = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(rows)

    def _scan(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        references = self.references
        work = queries.shape[0] * references.shape[0] * (row_size(references) + 16)
        matrices, threads = (as_matrix(references), as_matrix(queries)), thread_count(n_jobs, work)
        return _core.nearest(*matrices, k, _core.Metric.euclidean, threads, listener.get())

    def _descend(self, queries: Rows, k: int, n_jobs: int | None, spare: int = 1) -> Neighbors:
        """The tree breaks ties as it likes, so it is asked for more until it has seen them all."""
        if spare > 64:
            return self._scan(queries, k, n_jobs)
        threads = thread_count(n_jobs, 4000 * len(queries))
        distances, rows = self._tree.query(queries, k + spare, workers=threads)
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        rows[tied] = np.take_along_axis(rows[tied], np.lexsort((rows[tied], distances[tied])), 1)
        is_open = distances[:, k - 1] == distances[:, -1]
        distances, rows = distances[:, :k], rows[:, :k]
        if is_open.any():
            distances[is_open], rows[is_open] = self._descend(
                queries[is_open], k, n_jobs, 8 * spare
            )
        return distances, rows

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.references, leafsize=16, balanced_tree=False, compact_nodes=False)
