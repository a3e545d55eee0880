"""A model's last estimator as some functions of a row, whose weighted sums are its scores."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import class_pairs
from widemargin.engine.rows import Rows, written_out
from widemargin.errors import InputError
from widemargin.explanation.players import Floats, Indices
from widemargin.explanation.steps import unnamed
from widemargin.model.steps import class_scores
from widemargin.model.structure import Model
from widemargin.neighbors.base import NeighborSearch
from widemargin.neighbors.unsupervised import NearestNeighbors
from widemargin.svm.base import SupportVectorMachine


class Functions:
    """The decision values of an SVM's pairs, another classifier's class scores, or a prediction."""

    expansion: Expansion | None = None
    kernel: Kernel | None = None
    vectors: Rows | None = None
    """The training rows that it holds."""
    positions: Indices = np.empty(0, np.intp)
    """Theirs in the training data, if they are real rows."""
    _are_pairs = False

    def __init__(self, model: Model) -> None:
        self.estimator = estimator = unnamed(model.estimator)
        for name, given in {"kernel": "kernel values", "metric": "distances"}.items():
            if getattr(estimator, name, None) == "precomputed":
                raise InputError(
                    f"The model takes precomputed {given}, so it has no columns to explain a row "
                    "by. Fit it to the rows themselves."
                )
        self.expansion = model.expansion
        self._are_pairs = isinstance(estimator, SupportVectorMachine) and is_classifier(estimator)
        if isinstance(estimator, NeighborSearch):
            self.vectors = written_out(estimator._index.references)
        elif self.expansion and hasattr(estimator, "kernel"):
            self.kernel, self.vectors = self.expansion.kernel, written_out(self.expansion.vectors)
        if self.vectors is not None and not model.holds_copies:
            self.positions = getattr(estimator, "support_", np.arange(self.vectors.shape[0]))

    def __call__(self, X: Rows) -> Floats:
        """[row][function]"""
        if self._are_pairs:
            return np.asarray(self.estimator._decide(X))
        if not is_classifier(self.estimator):
            return np.asarray(self.estimator.predict(X), np.float64).reshape(X.shape[0], -1)
        scores = class_scores(self.estimator, X)
        is_signed = scores.shape[1] == 2 and hasattr(self.estimator, "decision_function")
        return scores[:, 1:] if is_signed else scores

    def weights(self, values: Floats, contrast: Indices, *, in_blend: bool) -> Floats:
        """[row][function]: what makes each row's score out of its values.

        `contrast` has a row's two classes, or none. A blend takes the difference of their class
        scores, where the estimator alone has a decision value between them.
        """
        if not contrast.size:
            return np.ones(values.shape)
        favoured, rival = (self._signs(classes, values.shape[1]) for classes in contrast.T)
        if not in_blend and (self._are_pairs or values.shape[1] == 1):
            return np.asarray(favoured * np.abs(rival))
        if self._are_pairs:  # A class's score is that of its worst pair.
            for signs in (favoured, rival):
                worst = np.where(signs, signs * values, np.inf).argmin(axis=1)
                signs *= worst[:, None] == np.arange(values.shape[1])
        return favoured - rival

    def _signs(self, classes: Indices, n_functions: int) -> Floats:
        """[row][function]: 1 where it speaks for the row's class, and -1 where against."""
        own = classes[:, None]
        if self._are_pairs:
            first, second = class_pairs(len(self.estimator.classes_))
            return np.asarray(1.0 * (own == first) - (own == second))
        return 2.0 * own - 1 if n_functions == 1 else 1.0 * (own == np.arange(n_functions))

    def nearest(self, X: Rows, count: int) -> Indices:
        """The positions in training of the rows that it holds nearest to each of X."""
        if not (count := min(count, len(self.positions))):
            return np.empty((X.shape[0], 0), np.intp)
        index = self._index if self.kernel else self.estimator
        return np.asarray(self.positions[index.kneighbors(self._weighted(X), count)[1]], np.intp)

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(p=self._power).fit(self._weighted(self.vectors))

    @property
    def _power(self) -> int:
        return 1 if self.kernel and self.kernel.definition.quantity == "manhattan" else 2

    def _weighted(self, X: Rows) -> Rows:
        weights = self.kernel.weights if self.kernel else None
        return X if weights is None else X @ sparse.diags_array(np.power(weights, 1 / self._power))
