"""Neighbour queries without labels."""

from itertools import pairwise
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from widemargin.engine.nearest import Neighborhoods
from widemargin.neighbors.base import NeighborSearch


class NearestNeighbors(NeighborSearch):
    """Exact nearest-neighbour queries.

    `radius` is the default for `radius_neighbors`. The other parameters are those of
    `KNeighborsClassifier`.
    """

    radius: Annotated[float, Interval(Real, 0, None, closed="both"), None] = 1.0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Keep the rows to search. `y` is ignored."""
        self._start_fit()
        self._index_rows(validate_data(self, X, **self._input_options()))
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within a distance of each query. The boundary counts as within.

        This is `kneighbors` with an array for each query, in row order unless `sort_results` puts
        the nearest first. `radius` replaces the estimator's own, and may be one for each query.
        """
        found = self._within(X, radius, sort_results)
        rows = _split(found.rows, found.starts)
        return (_split(found.distances, found.starts), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        It stores ones, or with `mode="distance"` the distances.
        """
        return self._graph(self._within(X, radius, sort_results and mode == "distance"), mode)

    def _within(self, X: ArrayLike | None, radius: ArrayLike | None, sort: bool) -> Neighborhoods:
        queries = self._queries(X)
        radii = np.asarray(self.radius if radius is None else radius, np.float64)
        if radii.shape not in ((), queries.shape[:1]) or not (radii >= 0).all():
            raise ValueError(
                f"radius must be a number from 0 up, or one for each of the {queries.shape[0]} "
                f"queries. Got {radii}."
            )
        found = self._index.within(queries, float(radii.max()), self.n_jobs)
        if radii.ndim:
            found = found.where(found.distances <= radii[found.queries])
        if X is None:
            found = found.where(found.rows != found.queries)
        return found.by_distance() if sort else found


def _split(values: NDArray[Any], starts: NDArray[np.int64]) -> NDArray[Any]:
    parts = (values[first:last] for first, last in pairwise(starts.tolist()))
    return np.fromiter(parts, object, len(starts) - 1)
