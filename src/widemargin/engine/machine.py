"""A fitted SVM as plain data, in LIBSVM's layout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from widemargin.engine.expansion import Expansion, Summary
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, Rows


def class_pairs(n_classes: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two classes of each pair: (0, 1), (0, 2), ... (1, 2), ... One class pairs with itself."""
    classes = np.arange(n_classes)
    first, second = np.nonzero(classes[:, None] < classes + (n_classes == 1))
    return first, second


def tally(classes: NDArray[np.intp], n_classes: int, weights: Floats | None = None) -> NDArray[Any]:
    """The votes as [row][class], from the class and the weight of each as [row][vote]."""
    size = len(classes) * n_classes
    cells = (classes + np.arange(0, size, n_classes)[:, None]).ravel()
    votes = np.bincount(cells, None if weights is None else weights.ravel(), size)
    return votes.reshape(-1, n_classes)


def count_votes(values: Floats, n_classes: int) -> NDArray[np.intp]:
    """The pairs that each class wins, as [row][class], given decision values as [row][pair]."""
    return tally(np.where(values > 0, *class_pairs(n_classes)), n_classes)


def winners(values: Floats) -> NDArray[np.intp]:
    """Each row's class, from a value for each, or from one that is positive for the second."""
    return values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Machine:
    """One decision function for each class pair, positive where it favours the first class.

    Regression and novelty detection count as one class, and have one function.
    """

    kernel: Kernel
    support: NDArray[np.int32]
    """The training rows that are support vectors, class after class."""
    support_vectors: Rows
    """Unused with a precomputed kernel, whose columns `support` picks."""
    n_support: NDArray[np.int32]
    """The number of support vectors in each class."""
    dual_coef: Floats
    """Column s has support vector s's coefficient against each of the other classes, in order."""
    intercept: Floats
    """For each pair. LIBSVM's rho is its negative."""

    @cached_property
    def pair_coef(self) -> Rows:
        """The coefficients as sparse rows, [support vector][pair]."""
        n_classes = len(self.n_support)
        first, second = class_pairs(n_classes)
        numbers = np.empty((n_classes, len(self.dual_coef)), np.int32)
        numbers[first, second - 1] = numbers[second, first] = np.arange(len(first))
        is_used = self.dual_coef.T != 0
        starts = np.r_[0, is_used.sum(axis=1).cumsum()]
        return scipy.sparse.csr_array(
            (self.dual_coef.T[is_used], numbers.repeat(self.n_support, axis=0)[is_used], starts),
            shape=(len(self.support), len(first)),
        )

    def decide(self, X: Rows, n_jobs: int | None = None, summary: Summary = np.asarray) -> Floats:
        """The decision values as [row][pair], or a summary of each row's."""
        return self._expansion(X[:, self.support] if self.kernel.is_given else X, n_jobs, summary)

    def vote(self, X: Rows, n_jobs: int | None = None) -> NDArray[Any]:
        """The class that wins most pairs for each row. A tie goes to the lower class."""
        if self._expansion.needs_kernel:
            return self._expansion.winners(X, self.n_support, n_jobs)
        return self.decide(X, n_jobs, lambda part: count_votes(part, len(self.n_support)).argmax(1))

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.kernel, self.support_vectors, self.pair_coef, self.intercept)
