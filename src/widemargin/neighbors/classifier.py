"""Classification by the vote of the nearest training rows."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets

from widemargin.engine.machine import tally
from widemargin.engine.nearest import Neighbors
from widemargin.engine.rows import Floats
from widemargin.neighbors.base import WeightedNeighbors
from widemargin.state import State, checked, checked_classes

_CHUNK_VOTES = 2**16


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

    tie_break: Annotated[str, StrOptions({"first", "nearest"})] = "first"

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the votes. With several outputs, a list of one array for each."""
        return self._probabilities(self.kneighbors(X))

    def _probabilities(self, found: Neighbors) -> Any:
        weights = self._weigh(found[0])
        shares = [output.shares(found[1], weights) for output in self._outputs]
        return shares if self.outputs_2d_ else shares[0]

    def _predictions(self, found: Neighbors) -> NDArray[np.generic]:
        weights = self._weigh(found[0])
        winners = [output.winners(found[1], weights, self.tie_break) for output in self._outputs]
        return np.stack(winners, axis=1) if self.outputs_2d_ else winners[0]

    def _keep_targets(self, y: NDArray[np.generic]) -> None:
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

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"outputs": [vars(output) for output in self._outputs]}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        shape, stored = (self.n_samples_fit_,), state["outputs"]
        self._adopt([_Output(checked_classes(s), checked(s, "codes", shape, "i")) for s in stored])
        if any(((o.codes < 0) | (o.codes >= len(o.classes))).any() for o in self._outputs):
            raise ValueError("its labels do not fit its classes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(frozen=True, eq=False)
class _Output:
    """One column of labels. Its methods take the neighbours' rows and weights as [query][rank]."""

    classes: NDArray[np.generic]
    codes: NDArray[np.intp]
    """Each training row's place among the classes."""

    def shares(self, rows: NDArray[np.int64], weights: Floats) -> Floats:
        votes = tally(self.codes[rows], len(self.classes), weights)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def winners(self, rows: NDArray[np.int64], weights: Floats, tie_break: str) -> NDArray[Any]:
        # With many classes, the votes for all the queries would not fit in memory.
        step = max(_CHUNK_VOTES // len(self.classes), 1)
        winners = np.empty(len(rows), np.intp)
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            codes = self.codes[rows[part]]
            votes = tally(codes, len(self.classes), weights[part])
            if tie_break == "first":
                winners[part] = votes.argmax(axis=1)
            else:
                ranks = np.take_along_axis(votes, codes, axis=1).argmax(axis=1)
                winners[part] = codes[np.arange(len(codes)), ranks]
        return self.classes[winners]
