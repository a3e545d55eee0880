"""Neighbour queries without labels."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from widemargin.neighbors.base import INPUT_OPTIONS, NeighborSearch


class NearestNeighbors(NeighborSearch):
    """Exact nearest-neighbour queries. The parameters are those of `KNeighborsClassifier`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborSearch._parameter_constraints,
        "radius": [Interval(Real, 0, None, closed="both"), None],
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Keep the rows to search."""
        self._validate_params()
        self._index_rows(validate_data(self, X, **INPUT_OPTIONS))
        return self
