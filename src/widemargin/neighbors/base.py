"""What the neighbour estimators share: the training rows, and queries against them."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils._sparse import _align_api_if_sparse
from sklearn.utils.validation import check_non_negative, validate_data

from widemargin.engine.nearest import Neighborhoods
from widemargin.engine.rows import Floats, Rows, dense, is_sparse, written_out
from widemargin.engine.scaled import ScaledBytes
from widemargin.estimator import COUNT, ENGINE_ROWS, Count, Estimator, Threads
from widemargin.neighbors.pairwise import effective_metric, index_for
from widemargin.state import State, checked_rows

Weighting = str | Callable[[Floats], Floats] | None


class NeighborSearch(MultiOutputMixin, Estimator):
    n_neighbors: Annotated[int, COUNT, None] = 5
    algorithm: Annotated[str, StrOptions({"auto", "ball_tree", "kd_tree", "brute"})] = "auto"
    leaf_size: Count = 30
    p: Annotated[float | None, Interval(Real, 0, None, closed="right"), None] = 2
    metric: Annotated[Any, str, callable, HasMethods("pairwise")] = "minkowski"
    metric_params: Annotated[dict[str, Any] | None, dict, None] = None
    n_jobs: Threads = None
    _fitted_attribute = "_index"

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find each query's nearest training rows. Equal distances go to the lower row.

        Returns their distances and their row numbers, each of shape (n_queries, n_neighbors), or
        the numbers alone without `return_distance`. `n_neighbors` replaces the estimator's own.
        Without X, each training row is a query, and is not its own neighbour.
        """
        queries = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        k = checked_count(k, self.n_samples_fit_, leaves_one_out=X is None)
        distances, rows = self._index.nearest(queries, k + (X is None), self.n_jobs)
        if self.metric != "precomputed" and np.isinf(distances[:, -1]).any():
            raise ValueError("The distances between these rows overflow. Scale the features.")
        if X is None:
            # Drop each row from its own list. If copies crowd it out, drop the last of them.
            is_kept = rows != np.arange(len(rows))[:, None]
            is_kept[is_kept.all(axis=1), -1] = False
            distances, rows = distances[is_kept].reshape(-1, k), rows[is_kept].reshape(-1, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        It stores ones, or with `mode="distance"` the distances, from the nearest on.
        """
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return self._graph(Neighborhoods(starts, distances.ravel(), rows.ravel()), mode)

    def _graph(self, found: Neighborhoods, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'Unsupported mode {mode!r}. Give "connectivity" or "distance".')
        values = found.distances if mode == "distance" else np.ones_like(found.distances)
        shape = len(found.sizes), self.n_samples_fit_
        return _align_api_if_sparse(sparse.csr_array((values, found.rows, found.starts), shape))

    def _queries(self, X: ArrayLike | None) -> Rows:
        self._check_fitted()
        if X is None:
            return self._index.references
        if self.metric == "precomputed" and getattr(X, "format", "") in ("bsr", "dia", "dok"):
            raise TypeError(
                "This sparse format is not supported due to its handling of explicit zeros, "
                "which are distances here. Build the graph as CSR."
            )
        return self._checked_distances(super()._queries(X))

    def _input_options(self) -> dict[str, Any]:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return ENGINE_ROWS | {"ensure_all_finite": finite}

    def _checked_distances(self, X: Rows) -> Rows:
        if self.metric == "precomputed":
            check_non_negative(X, "precomputed distance matrix")
        return X

    def _index_rows(self, X: Rows) -> None:
        metric, parameters = effective_metric(self.metric, self.p, self.metric_params)
        self._index = index_for(self._checked_distances(X), metric, parameters)
        self.n_samples_fit_: int = X.shape[0]
        self.effective_metric_, self.effective_metric_params_ = metric, parameters

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"rows": written_out(self._index.references)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        known = rows = state["rows"]
        if self.metric == "nan_euclidean" and not is_sparse(rows):
            known = np.where(np.isnan(rows), 0, rows)
        checked_rows({"rows": known}, "rows", (None, self.n_features_in_))
        self._index_rows(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


class WeightedNeighbors(NeighborSearch):
    """What the classifier and the regressor share: a weight for each neighbour.

    A subclass has `_keep_targets(y)`, and `_predictions(found)` for what `kneighbors` gives.
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: Annotated[Weighting, StrOptions({"uniform", "distance"}), callable, None] = "uniform"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the training rows and their targets, which may have several columns.

        With `metric="precomputed"`, X has the distances between the training rows.
        """
        self._start_fit()
        given = X.values if isinstance(X, ScaledBytes) else X
        rows, targets = validate_data(self, given, y, multi_output=True, **self._input_options())
        self._keep_targets(dense(targets))
        self._index_rows(rows if given is X else X)
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[np.generic]:
        """Predict from the nearest rows. With X=None, each training row's from the other rows."""
        return np.asarray(self._predictions(self.kneighbors(X)))

    def _weigh(self, distances: Floats) -> Floats:
        """The weights, as [query][rank]. No query's add up to 0."""
        if self.weights in (None, "uniform"):
            return np.ones(distances.shape)
        rule = self.weights if callable(self.weights) else _inverse
        # A search shows the same distances to many rules, which may write to them.
        weights = np.asarray(rule(distances.copy()), np.float64)
        if weights.shape != distances.shape:
            raise ValueError(
                f"The weights function must return the shape that it is given, {distances.shape}, "
                f"but it returned {weights.shape}."
            )
        if not weights.sum(axis=1).all():
            raise ValueError(
                "All neighbors of some sample is getting zero weights. "
                "Give a weights function that is positive for the nearest one."
            )
        return weights


def _inverse(distances: Floats) -> Floats:
    """1 / distance, except that rows at distance 0 share all the weight."""
    with np.errstate(divide="ignore", over="ignore"):
        weights = 1 / distances
    is_exact = np.isinf(weights)
    return np.where(is_exact.any(axis=1, keepdims=True), is_exact, weights)


def checked_count(k: Any, n_rows: int, leaves_one_out: bool = False) -> int:
    """k, if that many neighbours can be found among these rows."""
    if not isinstance(k, Integral):
        raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
    if (count := int(k)) <= 0:
        raise ValueError(f"Expected n_neighbors > 0. Got {count}")
    if count + leaves_one_out > n_rows:
        raise ValueError(
            f"Expected n_neighbors {'<' if leaves_one_out else '<='} n_samples_fit, but "
            f"n_neighbors = {count}, n_samples_fit = {n_rows}. Ask for fewer neighbours."
        )
    return count
