"""The index that serves each metric. Those that the engine lacks measure every pair of rows."""

import warnings
from math import inf
from typing import Any

import numpy as np

from widemargin.engine.nearest import METRICS, Index, Neighborhoods, Neighbors, ScanIndex
from widemargin.engine.resources import thread_count
from widemargin.engine.rows import Floats, Rows, is_sparse, stored_like, written_out
from widemargin.engine.sphere import CosineIndex, HaversineIndex
from widemargin.engine.tree import fastest
from widemargin.estimator import check_square

_CHUNK_DISTANCES = 2**22
_NAMES = {1: "manhattan", 2: "euclidean", inf: "chebyshev"}
_POWERS = {"cityblock": 1, "l1": 1, "l2": 2, "infinity": inf} | {n: p for p, n in _NAMES.items()}
_ANGLES = {"cosine": CosineIndex, "haversine": HaversineIndex}


def effective_metric(
    name: Any, p: float | None, given: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """What scikit-learn calls so, and its parameters. `name` may be a function or an object."""
    parameters = dict(given or {})
    if "p" in parameters and p not in (None, parameters["p"]):
        message = f"Parameter p is found in metric_params, so p={p} is ignored. Give p=None."
        warnings.warn(message, SyntaxWarning, stacklevel=4)
    if name != "minkowski":
        return name, parameters
    p, weights = parameters.pop("p", p), parameters.pop("w", None)
    if p is None:
        raise ValueError("The minkowski metric needs a power. Give p=2 for Euclidean distance.")
    if weights is None and p in _NAMES:
        return _NAMES[p], parameters
    return name, parameters | {"p": p, "w": weights}


def index_for(references: Rows, name: Any, given: dict[str, Any]) -> Index:
    # First, the spellings that only scikit-learn's trees know.
    parameters = {key: value for key, value in given.items() if key != "w" or value is not None}
    if name == "pyfunc" and "func" in parameters:
        name = parameters.pop("func")
    if name == "mahalanobis" and "V" in parameters:
        parameters.setdefault("VI", np.linalg.inv(parameters.pop("V")))
    if isinstance(name, str):
        name = _NAMES[_POWERS[name]] if name in _POWERS else {"p": "minkowski"}.get(name, name)

    is_plain = isinstance(name, str) and not parameters
    if is_plain and name in METRICS and not (name == "chebyshev" and is_sparse(references)):
        return fastest(ScanIndex(references, name), _POWERS[name])
    references = written_out(references)
    if is_plain and name in _ANGLES:
        return _ANGLES[name](references)
    if name == "precomputed":
        return PrecomputedIndex(references)
    index = PairwiseIndex(references, name, parameters)
    if name == "minkowski" and parameters.keys() == {"p"} and parameters["p"] >= 1:
        return fastest(index, parameters["p"])
    return index


class _TableIndex(Index):
    """Reads neighbours off the distances of every pair."""

    def _table(self, queries: Rows, n_jobs: int | None) -> Floats:
        """The distances, as [query][row]."""
        return np.asarray(queries, np.float64)

    def _chunk_size(self, k: int) -> float:
        return float(_CHUNK_DISTANCES / self.references.shape[0])

    def _nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        table = self._table(queries, n_jobs)
        kth = np.partition(table, k - 1, axis=1)[:, k - 1 : k]
        is_kept = (table <= kth) | np.isnan(kth)
        if np.count_nonzero(is_kept) > 8 * k * len(table):  # Sorting so many ties would be slow.
            is_tied = table == kth
            is_kept &= ~is_tied | (is_tied.cumsum(axis=1, dtype=np.int32) <= k)
        return _picked(table, is_kept).nearest(k)

    def _within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        table = self._table(queries, n_jobs)
        return _picked(table, table <= radius)


class PairwiseIndex(_TableIndex):
    def __init__(self, references: Rows, metric: Any, parameters: dict[str, Any]) -> None:
        from sklearn.neighbors import VALID_METRICS

        if isinstance(metric, str) and metric not in VALID_METRICS["brute"]:
            raise ValueError(
                f"Metric {metric!r} not valid. Give a function of two rows, "
                f"or one of {', '.join(VALID_METRICS['brute'])}."
            )
        if isinstance(metric, str) and is_sparse(references):
            raise ValueError(
                f"Metric {metric!r} not valid for sparse input. Use euclidean, manhattan, cosine "
                "or a function, or make the rows dense with X.toarray()."
            )
        self.references, self._metric, self._parameters = references, metric, parameters

    def _table(self, queries: Rows, n_jobs: int | None) -> Any:
        from sklearn.metrics import DistanceMetric
        from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances

        dtype = bool if (metric := self._metric) in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        references = self.references.astype(dtype, copy=False)
        queries = stored_like(queries, references).astype(dtype)
        if isinstance(metric, DistanceMetric):
            return metric.pairwise(queries, references)
        # A Python function holds the interpreter's lock, so threads would only slow it down.
        threads = 1 if callable(metric) else thread_count(n_jobs, len(queries) * references.size)
        return pairwise_distances(queries, references, metric, n_jobs=threads, **self._parameters)


class PrecomputedIndex(_TableIndex):
    """Each query is its distances to the training rows. A sparse one lists only its neighbours."""

    def __init__(self, references: Rows) -> None:
        check_square(references)
        self.references = references

    def nearest(self, queries: Rows, k: int, n_jobs: int | None) -> Neighbors:
        if not is_sparse(queries):
            return super().nearest(queries, k, n_jobs)
        listed = _listed(queries)
        if (fewest := listed.sizes.min()) < k:
            raise ValueError(
                f"{k} neighbors per samples are required, but a row of the precomputed graph "
                f"lists only {fewest}. Ask for fewer neighbours, or build the graph with more."
            )
        return listed.nearest(k)

    def within(self, queries: Rows, radius: float, n_jobs: int | None) -> Neighborhoods:
        if not is_sparse(queries):
            return super().within(queries, radius, n_jobs)
        listed = _listed(queries.sorted_indices())
        return listed.where(listed.distances <= radius)


def _picked(table: Floats, is_kept: Any) -> Neighborhoods:
    queries, rows = np.nonzero(is_kept)
    return Neighborhoods(queries.searchsorted(np.arange(len(table) + 1)), table[is_kept], rows)


def _listed(graph: Rows) -> Neighborhoods:
    starts, rows = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    return Neighborhoods(starts, graph.data.astype(np.float64), rows)
