"""Classification by the vote of the nearest training rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets

from widemargin.engine.neighborhoods import Neighbors
from widemargin.neighbors.weighted import Floats, WeightedNeighbors, Weighting
from widemargin.state import State, checked, checked_classes


class KNeighborsClassifier(ClassifierMixin, WeightedNeighbors):
    """The vote of the k nearest training rows, found exactly.

    Parameters and attributes are those of `sklearn.neighbors.KNeighborsClassifier`.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs each vote by 1 / distance, and gives all to any rows at distance 0.
        A callable turns an array of distances into weights.
    algorithm, leaf_size
        Have no effect: the method follows from the data, and never changes the result.
    p : float, default=2
        The power of the Minkowski metric: 1 is Manhattan, and 2 is Euclidean.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, a function of two rows, or "precomputed". Euclidean, Manhattan
        and cosine distances are the fast ones, for dense and sparse rows.
    metric_params : dict, optional
        Keyword arguments for the metric.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.
    tie_break : {"first", "nearest"}, default="first"
        A tied vote goes to the class that sorts first, or to that of the nearest tied neighbour.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **WeightedNeighbors._parameter_constraints,
        "tie_break": [StrOptions({"first", "nearest"})],
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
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

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the votes. With several outputs, a list of one array for each."""
        return self._probabilities(self.kneighbors(X))

    def _probabilities(self, found: Neighbors) -> Any:
        weights = self._weigh(found[0])
        shares = [output.shares(found[1], weights) for output in self._outputs]
        return shares if self.outputs_2d_ else shares[0]

    def _predictions(self, found: Neighbors) -> NDArray[Any]:
        weights = self._weigh(found[0])
        winners = [output.winners(found[1], weights, self.tie_break) for output in self._outputs]
        return np.stack(winners, axis=1) if self.outputs_2d_ else winners[0]

    def _keep_targets(self, y: NDArray[Any]) -> None:
        if y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        check_classification_targets(y)
        columns = y.reshape(len(y), -1).T
        self._adopt([_Output(*np.unique(column, return_inverse=True)) for column in columns])

    def _adopt(self, outputs: list["_Output"]) -> None:
        self._outputs, self.outputs_2d_ = outputs, len(outputs) > 1
        classes = [output.classes for output in outputs]
        self.classes_: Any = classes if self.outputs_2d_ else classes[0]

    def _fitted_state(self) -> dict[str, Any]:
        return super()._fitted_state() | {"outputs": [vars(output) for output in self._outputs]}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._adopt([_checked_output(output, self.n_samples_fit_) for output in state["outputs"]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(frozen=True, eq=False)
class _Output:
    """One column of labels. Its methods take the neighbours' rows and weights as [query][rank]."""

    classes: NDArray[Any]
    codes: NDArray[np.intp]
    """Each training row's place among the classes."""

    def shares(self, rows: NDArray[np.int64], weights: Floats) -> Floats:
        size = len(rows) * len(self.classes)
        votes = np.bincount(self._cells(self.codes[rows]), weights.ravel(), size)
        table = votes.reshape(len(rows), -1)
        shares: Floats = table / table.sum(axis=1, keepdims=True)
        return shares

    def winners(self, rows: NDArray[np.int64], weights: Floats, tie_break: str) -> NDArray[Any]:
        codes = self.codes[rows]
        cells = self._cells(codes)
        if len(self.classes) > 16 * rows.shape[1]:  # Most of the table would be empty.
            cells = np.unique(cells, return_inverse=True)[1]
        # The votes for each neighbour's class.
        votes = np.bincount(cells, weights.ravel())[cells].reshape(rows.shape)
        queries, best = np.arange(len(rows)), votes.argmax(axis=1)
        if tie_break == "first":
            is_beaten = votes < votes[queries, best, None]
            best = np.where(is_beaten, len(self.classes), codes).argmin(axis=1)
        labels: NDArray[Any] = self.classes[codes[queries, best]]
        return labels

    def _cells(self, codes: NDArray[np.intp]) -> NDArray[np.intp]:
        """Each neighbour's place in a flat [query][class] table."""
        return (codes + len(self.classes) * np.arange(len(codes))[:, None]).ravel()


def _checked_output(state: State, n_rows: int) -> _Output:
    classes, codes = checked_classes(state), checked(state, "codes", (n_rows,), "i")
    if ((codes < 0) | (codes >= len(classes))).any():
        raise ValueError("its labels do not fit its classes")
    return _Output(classes, codes)
