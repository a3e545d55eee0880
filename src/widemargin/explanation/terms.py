"""A model without members as a sum of terms, each of which has a game of its own."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import class_pairs
from widemargin.engine.rows import Floats, Indices, Rows, written_out
from widemargin.errors import InputError
from widemargin.explanation.steps import Traced, framed
from widemargin.model.steps import class_scores
from widemargin.model.structure import Model, linear_expansion
from widemargin.neighbors.base import NeighborSearch
from widemargin.neighbors.unsupervised import NearestNeighbors
from widemargin.ridge.table import TableMachine
from widemargin.svm.base import SupportVectorMachine


@dataclass(eq=False)
class Term:
    """Some steps, and then functions whose weighted sums are the scores: the decision values of an
    SVM's pairs, another classifier's class scores, or a prediction."""

    steps: list[Any]
    estimator: Any
    values: Callable[[Rows], Floats]
    """[row][function]"""
    expansion: Expansion | None = None
    kernel: Kernel | None = None
    vectors: Any = None
    """The training rows that it holds."""
    positions: Any = ()
    """Theirs in the training data, if they are real rows."""

    def weights(self, values: Floats, contrast: Indices, *, in_blend: bool) -> Floats:
        """[row][function]: what makes each row's score out of its values.

        `contrast` has a row's two classes, or none. A blend takes the difference of their class
        scores, where the estimator alone has a decision value between them.
        """
        if not contrast.size:
            return np.ones(values.shape)
        functions, classes = np.arange(values.shape[1]), contrast.T[..., None]
        if not isinstance(self.estimator, SupportVectorMachine):
            favoured, rival = 1.0 * (classes == (functions if len(functions) > 1 else 1))
            return np.asarray((favoured - rival) * (2 if in_blend and len(functions) == 1 else 1))
        # 1 where a pair speaks for the class, and -1 where against.
        first, second = class_pairs(len(self.estimator.classes_))
        signs = 1.0 * (classes == first) - (classes == second)
        if not in_blend:
            return np.asarray(signs[0] * np.abs(signs[1]))
        # A class's score is that of its worst pair.
        signs *= np.where(signs, signs * values, np.inf).argmin(axis=2, keepdims=True) == functions
        return np.asarray(signs[0] - signs[1])

    def nearest(self, X: Rows, count: int) -> Indices:
        """The positions in training of the rows that it holds nearest to each of X."""
        if not (count := min(count, len(self.positions))):
            return np.empty((X.shape[0], 0), np.intp)
        index, scale = self._index
        queries = framed(index, X) if scale is None else X @ scale
        found = index.kneighbors(queries, count, return_distance=False)
        return np.asarray(self.positions[found], np.intp)

    @cached_property
    def _index(self) -> tuple[Any, Rows | None]:
        """A search by the kernel's distance, and the matrix that applies its column weights."""
        if not (kernel := self.kernel):
            return self.estimator, None
        index = NearestNeighbors(p=(power := 1 if kernel.definition.quantity == "manhattan" else 2))
        if kernel.weights is None:
            return index.fit(self.vectors), None
        scale = sparse.diags_array(np.power(kernel.weights, 1 / power))
        return index.fit(self.vectors @ scale), scale


def terms_of(leaf: Model) -> Iterator[Term]:
    if isinstance(estimator := leaf.estimator, TableMachine):
        yield from _table_terms(leaf.steps, estimator)
        return
    for name, given in {"kernel": "kernel values", "metric": "distances"}.items():
        if getattr(estimator, name, None) == "precomputed":
            raise InputError(
                f"The model takes precomputed {given}, so it has no columns to explain a row by. "
                "Fit it to the rows themselves."
            )
    term = Term(leaf.steps, estimator, partial(_values, estimator), expansion := leaf.expansion)
    if isinstance(estimator, NeighborSearch):
        term.vectors = written_out(estimator._index.references)
    elif expansion and hasattr(estimator, "kernel"):
        term.kernel, term.vectors = expansion.kernel, written_out(expansion.vectors)
    if term.vectors is not None and not leaf.holds_copies:
        term.positions = getattr(estimator, "support_", np.arange(term.vectors.shape[0]))
    yield term


def _table_terms(steps: list[Any], machine: TableMachine) -> Iterator[Term]:
    """Its linear part with the ids' offsets, and its kernel."""
    width, trend, ids = machine.n_features_in_ - machine.has_ids, machine.trend_, copy(machine)
    ids.trend_ = ids.ridge_ = None

    def departures(X: Floats) -> Floats:
        """How far the id's offsets are from a new id's, and the columns from their means."""
        own = ids._decide(X).reshape(len(X), -1) - machine.offsets_[-1]
        columns = X[:, :width].clip(trend.low, trend.high) - trend.centres if trend else X[:, :0]
        return np.hstack([own, columns])

    intercept = machine.offsets_[-1]
    weights, inputs = np.eye(len(intercept)), [[-1]] * len(intercept)
    if trend:
        weights, inputs = np.hstack([weights, trend.coef.T]), inputs + [[at] for at in range(width)]
        intercept = intercept + trend.values(trend.centres[None])[0]
    linear = linear_expansion(weights, intercept)
    yield Term([*steps, Traced(departures, inputs)], machine, lambda X: linear(X, 1), linear)
    if ridge := machine.ridge_:
        # The distance's derived columns each come from two others.
        inputs = [[at] for at in range(width)] + [pair for _, *pair in machine.derived_]
        steps = [*steps, Traced(lambda X: machine._measured(X[:, :width]), inputs), machine.metric_]
        # Exact Matérn values would take too long for a dozen members.
        is_exact = len(ridge.intercepts) == 1 and ridge.kernel.definition.is_product
        exact = ridge.expansion(0) if is_exact else None
        values = partial(ridge.values, n_jobs=machine.n_jobs)
        points = ridge.points if len(ridge.rows) else ridge.landmarks
        yield Term(steps, machine, values, exact, ridge.kernel, points, ridge.rows)


def _values(estimator: Any, rows: Rows) -> Floats:
    X = framed(estimator, rows)
    if not is_classifier(estimator):
        return np.asarray(estimator.predict(X), np.float64).reshape(rows.shape[0], -1)
    if isinstance(estimator, SupportVectorMachine):
        return estimator._decide(X)
    scores = class_scores(estimator, X)
    is_signed = scores.shape[1] == 2 and hasattr(estimator, "decision_function")
    return scores[:, 1:] if is_signed else scores
