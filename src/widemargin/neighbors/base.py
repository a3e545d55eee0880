"""What the neighbour estimators share: the training rows, and queries against them."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.engine.nearest import EuclideanIndex, Neighbors
from widemargin.engine.rows import DTYPES, Rows
from widemargin.state import State, checked_rows, input_state, restore_input

INPUT_OPTIONS: dict[str, Any] = {"accept_sparse": "csr", "dtype": DTYPES, "order": "C"}


class NeighborSearch(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left"), None],
        "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
        "leaf_size": [Interval(Integral, 1, None, closed="left")],
        "p": [Interval(Real, 0, None, closed="right"), None],
        "metric": [str, callable],
        "metric_params": [dict, None],
        "n_jobs": [Integral, None],
    }

    n_neighbors: int
    metric: str | Callable[..., float]
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find each query's nearest training rows. Equal distances go to the lower row.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_queries, n_features), optional
            Without it, each training row is a query, and is not its own neighbour.
        n_neighbors : int, optional
            Replaces the estimator's own.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        self._check_count(k, self.n_samples_fit_ - (X is None))
        if X is None:
            found = _without_self(self._index.nearest(self._index.references, k + 1, self.n_jobs))
        else:
            queries = validate_data(self, X, reset=False, **INPUT_OPTIONS)
            found = self._index.nearest(queries, k, self.n_jobs)
        return found if return_distance else found[1]

    @staticmethod
    def _check_count(k: Any, available: int) -> None:
        if not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if int(k) <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        if int(k) > available:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {available}. Ask for fewer neighbours."
            )

    def _index_rows(self, X: Rows) -> None:
        is_euclidean = self.metric in ("euclidean", "l2") or (self.metric, self.p) == (
            "minkowski",
            2,
        )
        if not is_euclidean or self.metric_params:
            raise ValueError("Only the Euclidean metric is supported.")
        self._index = EuclideanIndex(X)
        self.n_samples_fit_: int = X.shape[0]
        self.effective_metric_ = "euclidean"
        self.effective_metric_params_: dict[str, Any] = {}

    def _fitted_state(self) -> dict[str, Any]:
        return input_state(self) | {"rows": self._index.references}

    def _restore(self, state: State) -> None:
        self._index_rows(checked_rows(state, "rows", (None, restore_input(self, state))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _without_self(found: Neighbors) -> Neighbors:
    """Drop each training row from its own list. If copies crowd it out, drop the last of them."""
    distances, rows = found
    is_kept = rows != np.arange(len(rows))[:, None]
    is_kept[is_kept.all(axis=1), -1] = False
    return distances[is_kept].reshape(len(rows), -1), rows[is_kept].reshape(len(rows), -1)
