"""Classification by the vote of the nearest training rows."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.engine.nearest import Neighbors
from widemargin.neighbors.base import INPUT_OPTIONS, NeighborSearch
from widemargin.state import State, checked, checked_classes

Floats = NDArray[np.float64]


class KNeighborsClassifier(ClassifierMixin, NeighborSearch):
    """The vote of the k nearest training rows, found exactly.

    Parameters and attributes are those of `sklearn.neighbors.KNeighborsClassifier`.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs each vote by 1 / distance, and gives all to any row at distance 0.
        A callable turns an array of distances into weights.
    algorithm, leaf_size
        Have no effect: the method follows from the data, and never changes the result.
    p, metric, metric_params
        The distance. The default is Euclidean.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.
    tie_break : {"first", "nearest"}, default="first"
        A tied vote goes to the class that sorts first, or to that of the nearest tied neighbour.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborSearch._parameter_constraints,
        "weights": [StrOptions({"uniform", "distance"}), callable, None],
        "tie_break": [StrOptions({"first", "nearest"})],
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[Floats], Floats] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        tie_break: str = "first",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.tie_break = tie_break

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the training rows and their labels."""
        self._validate_params()
        rows, labels = validate_data(self, X, y, **INPUT_OPTIONS)
        check_classification_targets(labels)
        self._index_rows(rows)
        self.classes_: NDArray[Any]
        self.classes_, self._codes = np.unique(labels, return_inverse=True)
        self.outputs_2d_ = False
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """The class with most votes. With X=None, each training row's, from the other rows."""
        found = self.kneighbors(X)
        return self._labels(found, self._shares(found))

    def predict_proba(self, X: ArrayLike | None) -> Floats:
        """Each class's share of the votes."""
        return self._shares(self.kneighbors(X))

    def _shares(self, found: Neighbors) -> Floats:
        distances, rows = found
        n_classes = len(self.classes_)
        cells = self._codes[rows] + n_classes * np.arange(len(rows))[:, None]
        weights = _vote_weights(self.weights, distances)
        votes = np.bincount(cells.ravel(), weights.ravel(), len(rows) * n_classes)
        totals = weights.sum(axis=1, keepdims=True)
        if not totals.all():
            raise ValueError("All neighbors of some sample is getting zero weights.")
        shares: Floats = votes.reshape(-1, n_classes) / totals
        return shares

    def _labels(self, found: Neighbors, shares: Floats) -> NDArray[Any]:
        winners: NDArray[np.intp] = shares.argmax(axis=1)
        if self.tie_break == "nearest":
            codes = self._codes[found[1]]
            nearest_best = np.take_along_axis(shares, codes, axis=1).argmax(axis=1)
            winners = codes[np.arange(len(codes)), nearest_best]
        return self.classes_[winners]

    def _fitted_state(self) -> dict[str, Any]:
        return super()._fitted_state() | {"classes": self.classes_, "codes": self._codes}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.classes_ = checked_classes(state)
        self._codes = checked(state, "codes", (self.n_samples_fit_,), "i")
        if ((self._codes < 0) | (self._codes >= len(self.classes_))).any():
            raise ValueError("its labels do not fit its classes")
        self.outputs_2d_ = False


def _vote_weights(rule: str | Callable[[Floats], Floats] | None, distances: Floats) -> Floats:
    if callable(rule):
        return np.asarray(rule(distances), np.float64)
    if rule != "distance":
        return np.ones_like(distances)
    with np.errstate(divide="ignore"):
        weights = 1 / distances
    is_exact = np.isinf(weights)
    return np.where(is_exact.any(axis=1, keepdims=True), is_exact, weights)
