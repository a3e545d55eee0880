"""A model's last estimator as some functions of a row, whose weighted sums are its scores."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel

from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import class_pairs
from widemargin.engine.rows import Rows, dense, written_out
from widemargin.errors import InputError
from widemargin.explanation.players import Floats, Indices
from widemargin.explanation.steps import unnamed
from widemargin.linear.base import LinearMachine
from widemargin.model.steps import class_scores
from widemargin.neighbors.base import NeighborSearch
from widemargin.neighbors.unsupervised import NearestNeighbors
from widemargin.ridge.base import RidgeMachine
from widemargin.svm.base import SupportVectorMachine


class Functions:
    """Of any classifier or regressor: its class scores, or its prediction."""

    kernel: Kernel | None = None
    coef: sparse.csr_array
    """[vector][function], if there is a kernel."""
    intercept: Floats
    vectors: Rows | None = None
    """The training rows that it holds."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = unnamed(estimator)

    def __call__(self, X: Rows) -> Floats:
        """[row][function]"""
        if not is_classifier(self.estimator):
            return np.asarray(self.estimator.predict(X), np.float64).reshape(X.shape[0], -1)
        scores = class_scores(self.estimator, X)
        is_signed = scores.shape[1] == 2 and hasattr(self.estimator, "decision_function")
        return scores[:, 1:] if is_signed else scores

    def linear_weights(self) -> Rows | None:
        """[feature][function], if the functions are linear."""
        if self.kernel is not None and self.vectors is not None and self.kernel.kind == "linear":
            return self.vectors.T @ self.coef
        is_linear = isinstance(self.estimator, LinearMachine | LinearClassifierMixin | LinearModel)
        return np.atleast_2d(dense(self.estimator.coef_)).T if is_linear else None

    def class_scores(self, values: Floats) -> Floats:
        """[row][class] for three classes or more, as `model.steps.class_scores` has them."""
        return values

    def class_weights(self, values: Floats, classes: Indices) -> Floats:
        """[row][function]: what makes each row's score for one class out of its values."""
        if values.shape[1] == 1:
            return 2.0 * classes[:, None] - 1
        return np.asarray(classes[:, None] == np.arange(values.shape[1]), np.float64)

    def contrast(self, values: Floats, favoured: Indices, rivals: Indices) -> Floats:
        """[row][function]: what makes each row's decision value between two classes."""
        weights = self.class_weights(values, favoured)
        return weights if values.shape[1] == 1 else weights - self.class_weights(values, rivals)

    def nearest(self, X: Rows, count: int) -> Indices:
        """The positions in training of the rows that it holds nearest to each of X."""
        return np.empty((X.shape[0], 0), np.intp)


class _Neighbors(Functions):
    def __init__(self, estimator: NeighborSearch) -> None:
        super().__init__(estimator)
        if estimator.metric == "precomputed":
            raise _no_columns("distances")
        self.vectors = written_out(estimator._index.references)

    def nearest(self, X: Rows, count: int) -> Indices:
        count = min(count, self.estimator.n_samples_fit_)
        return np.asarray(self.estimator.kneighbors(X, count, return_distance=False))


class _Expansion(Functions):
    kernel: Kernel
    vectors: Rows

    def __init__(self, estimator: RidgeMachine | SupportVectorMachine) -> None:
        super().__init__(estimator)
        if isinstance(estimator, RidgeMachine):
            self.kernel, self.vectors = estimator._kernel, estimator.X_fit_
            self._rows = np.arange(len(estimator.dual_coef_))
            self.coef = sparse.csr_array(estimator.dual_coef_.reshape(len(self._rows), -1))
            self.intercept = np.atleast_1d(estimator.intercept_)
        else:
            machine = estimator._fitted_machine()
            self.kernel, self.vectors = machine.kernel, written_out(machine.support_vectors)
            self._rows = machine.support.astype(np.intp)
            self.coef, self.intercept = machine.pair_coef, machine.intercept

    def nearest(self, X: Rows, count: int) -> Indices:
        if not (count := min(count, len(self._rows))):
            return super().nearest(X, 0)
        return np.asarray(self._rows[self._index.kneighbors(self._weighted(X), count)[1]])

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(p=self._power).fit(self._weighted(self.vectors))

    @property
    def _power(self) -> int:
        return 1 if self.kernel.definition.quantity == "manhattan" else 2

    def _weighted(self, X: Rows) -> Rows:
        weights = self.kernel.weights
        return X if weights is None else X @ sparse.diags_array(np.power(weights, 1 / self._power))


class _Pairs(_Expansion):
    """An SVM classifier. Each pair's function is positive for its first class."""

    def __call__(self, X: Rows) -> Floats:
        return np.asarray(self.estimator._decide(X))

    def class_scores(self, values: Floats) -> Floats:
        n_classes = len(self.estimator.classes_)
        first, second = class_pairs(n_classes)
        own = (
            np.c_[values[:, first == each], -values[:, second == each]] for each in range(n_classes)
        )
        return np.column_stack([each.min(axis=1) for each in own])

    def class_weights(self, values: Floats, classes: Indices) -> Floats:
        """A class's score is that of its worst pair."""
        signs = self._signs(classes)
        worst = np.where(signs, signs * values, np.inf).argmin(axis=1)
        return np.asarray(signs * (worst[:, None] == np.arange(values.shape[1])))

    def contrast(self, values: Floats, favoured: Indices, rivals: Indices) -> Floats:
        return self._signs(favoured) * np.abs(self._signs(rivals))

    def _signs(self, classes: Indices) -> Floats:
        first, second = class_pairs(len(self.estimator.classes_))
        return np.asarray(1.0 * (classes[:, None] == first) - (classes[:, None] == second))


def functions_of(estimator: Any) -> Functions:
    if getattr(estimator, "kernel", None) == "precomputed":
        raise _no_columns("kernel values")
    if isinstance(estimator, NeighborSearch):
        return _Neighbors(estimator)
    if isinstance(estimator, RidgeMachine):
        return _Expansion(estimator)
    if isinstance(estimator, SupportVectorMachine) and not callable(estimator.kernel):
        return _Pairs(estimator) if is_classifier(estimator) else _Expansion(estimator)
    return Functions(estimator)


def _no_columns(given: str) -> InputError:
    return InputError(
        f"The model takes precomputed {given}, so it has no columns to explain a row by. "
        "Fit it to the rows themselves."
    )
