"""Regression by the mean of the nearest training rows."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from widemargin.engine.nearest import Neighbors
from widemargin.engine.rows import Floats
from widemargin.estimator import as_targets
from widemargin.neighbors.base import WeightedNeighbors
from widemargin.state import State, checked


class KNeighborsRegressor(RegressorMixin, WeightedNeighbors):
    """The weighted mean of the targets of the k nearest training rows, found exactly.

    The parameters are those of `KNeighborsClassifier`, without `tie_break`.
    """

    def _keep_targets(self, y: NDArray[np.generic]) -> None:
        self._targets = as_targets(y)

    def _predictions(self, found: Neighbors) -> Floats:
        distances, rows = found
        weights = self._weigh(distances)
        sums = np.einsum("qk,qk...->...q", weights, self._targets[rows])
        return np.ascontiguousarray((sums / np.einsum("qk->q", weights)).T)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"targets": self._targets}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        outputs = (None,) * (np.ndim(state["targets"]) > 1)
        self._targets = checked(state, "targets", (self.n_samples_fit_, *outputs))
