"""A classifier made of fitted binary machines, one for each class against all the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if


@dataclass(repr=False, eq=False)
class OneVsRest(ClassifierMixin, BaseEstimator):
    """`machines[k]` tells `classes[k]` (True) from the rest. It is None for a class left out."""

    classes: NDArray[np.generic]
    machines: list[BaseEstimator]

    @property
    def classes_(self) -> NDArray[np.generic]:
        return self.classes

    @property
    def n_jobs(self) -> int | None:
        """The threads of the machines' steps. Setting it sets them all."""
        return next((step.n_jobs for step in self._threaded_steps()), None)

    @n_jobs.setter
    def n_jobs(self, threads: int | None) -> None:
        for step in self._threaded_steps():
            step.n_jobs = threads

    def predict(self, X: NDArray[np.number]) -> NDArray[np.generic]:
        return np.asarray(self.classes[self.decision_function(X).argmax(axis=1)])

    def decision_function(self, X: NDArray[np.number]) -> NDArray[np.float64]:
        values = np.full((len(X), len(self.classes)), -np.inf)
        for column, machine in self._by_column().items():
            values[:, column] = machine.decision_function(X)
        return values

    @available_if(lambda self: all(hasattr(m, "predict_proba") for m in self._by_column().values()))
    def predict_proba(self, X: NDArray[np.number]) -> NDArray[np.float64]:
        shares = np.zeros((len(X), len(self.classes)))
        for column, machine in self._by_column().items():
            shares[:, column] = machine.predict_proba(X)[:, 1]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _by_column(self) -> dict[int, BaseEstimator]:
        return {k: machine for k, machine in enumerate(self.machines) if machine is not None}

    def _threaded_steps(self) -> list[BaseEstimator]:
        machines = self._by_column().values()
        parts = (part for one in machines for part in (one, *one.get_params().values()))
        return [part for part in parts if hasattr(part, "n_jobs")]
