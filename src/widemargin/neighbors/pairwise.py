"""Neighbours under the metrics that the engine lacks, from scikit-learn's distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS
from sklearn.neighbors import VALID_METRICS

from widemargin.engine.neighborhoods import Neighborhoods, Neighbors, stacked
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Floats, Rows, chunks, is_sparse, stored_like

_CHUNK_DISTANCES = 2**22


class PairwiseIndex:
    """Measures every pair, a chunk of queries at a time."""

    def __init__(self, references: Rows, metric: Any, parameters: dict[str, Any]) -> None:
        if isinstance(metric, str):
            _check_name(metric, references)
        self.references, self._metric, self._parameters = references, metric, parameters

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        return stacked(_smallest(table, k) for table in self._tables(queries, n_jobs))

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        tables = self._tables(queries, n_jobs)
        return Neighborhoods.joined(Neighborhoods.picked(t, t <= radius) for t in tables)

    def _tables(self, queries: Rows, n_jobs: int | None) -> Iterator[Floats]:
        """The distances, as [query][row]."""
        metric = self._metric
        dtype = bool if metric in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        references = self.references.astype(dtype, copy=False)
        for part in chunks(queries, _CHUNK_DISTANCES / references.shape[0]):
            part = stored_like(part, references).astype(dtype)
            if isinstance(metric, DistanceMetric):
                yield metric.pairwise(part, references)
                continue
            # A Python function holds the interpreter's lock, so threads would only slow it down.
            work = 0 if callable(metric) else part.shape[0] * references.size
            threads = thread_count(n_jobs, work)
            yield pairwise_distances(part, references, metric, n_jobs=threads, **self._parameters)


class PrecomputedIndex:
    """Each query is its distances to the training rows. A sparse one lists only its neighbours."""

    def __init__(self, references: Rows) -> None:
        if references.shape[0] != references.shape[1]:
            raise ValueError(
                "Precomputed matrix must be square. "
                f"Input is a {references.shape[0]}x{references.shape[1]} matrix."
            )
        self.references = references

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        if not is_sparse(queries):
            return stacked(_smallest(table, k) for table in _tables(queries))
        listed = _listed(queries)
        if (fewest := listed.sizes.min()) < k:
            raise ValueError(
                f"{k} neighbors per samples are required, but a row of the precomputed graph "
                f"lists only {fewest}. Ask for fewer neighbours, or build the graph with more."
            )
        return listed.nearest(k)

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        if not is_sparse(queries):
            tables = _tables(queries)
            return Neighborhoods.joined(Neighborhoods.picked(t, t <= radius) for t in tables)
        listed = _listed(queries.sorted_indices())
        return listed.where(listed.distances <= radius)


def _tables(distances: Rows) -> Iterator[Floats]:
    for part in chunks(distances, _CHUNK_DISTANCES / distances.shape[1]):
        yield part.astype(np.float64, copy=False)


def _listed(graph: Rows) -> Neighborhoods:
    return Neighborhoods(
        graph.indptr.astype(np.int64), graph.data.astype(np.float64), graph.indices.astype(np.int64)
    )


def _smallest(table: Floats, k: int) -> Neighbors:
    kth = np.partition(table, k - 1, axis=1)[:, k - 1 : k]
    is_kept = (table <= kth) | np.isnan(kth)
    if np.count_nonzero(is_kept) > 8 * k * len(table):  # Sorting so many ties would be slow.
        is_tied = table == kth
        is_kept &= ~is_tied | (is_tied.cumsum(axis=1, dtype=np.int32) <= k)
    return Neighborhoods.picked(table, is_kept).nearest(k)


def _check_name(metric: str, references: Rows) -> None:
    if metric not in VALID_METRICS["brute"]:
        raise ValueError(
            f"Metric {metric!r} not valid. Give a function of two rows, "
            f"or one of {', '.join(VALID_METRICS['brute'])}."
        )
    if is_sparse(references):
        raise ValueError(
            f"Metric {metric!r} not valid for sparse input. Use euclidean, manhattan, cosine or a "
            "function, or make the rows dense with X.toarray()."
        )
