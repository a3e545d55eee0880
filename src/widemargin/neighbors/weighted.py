"""What the classifier and the regressor share: a target for each row, and a weight for each
neighbour."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import validate_data

from widemargin.engine.neighborhoods import Neighbors
from widemargin.engine.rows import Floats, dense
from widemargin.engine.scaled import ScaledBytes
from widemargin.neighbors.base import NeighborSearch

Weighting = str | Callable[[Floats], Floats] | None


class WeightedNeighbors(NeighborSearch):
    """A subclass says how it keeps its targets, and how neighbours become a prediction."""

    n_neighbors: int = 5
    _: KW_ONLY
    weights: Annotated[Weighting, StrOptions({"uniform", "distance"}), callable, None] = "uniform"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the training rows and their targets.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `metric="precomputed"`, the distances between the training rows.
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        """
        self._start_fit()
        given = X.values if isinstance(X, ScaledBytes) else X
        rows, targets = validate_data(self, given, y, multi_output=True, **self._input_options())
        self._keep_targets(dense(targets))
        self._index_rows(rows if given is X else X)
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[np.generic]:
        """Predict from the nearest rows. With X=None, each training row's from the other rows."""
        return self._predictions(self.kneighbors(X))

    def _keep_targets(self, y: NDArray[np.generic]) -> None:
        raise NotImplementedError

    def _predictions(self, found: Neighbors) -> NDArray[np.generic]:
        raise NotImplementedError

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
