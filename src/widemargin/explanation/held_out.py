"""A model's answers to rows that it was not fitted on, and to changed copies of them."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import make_pipeline

from widemargin.data.table import Table
from widemargin.engine.rows import Floats, Indices, Rows, dense, is_sparse
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import by_class, transformed
from widemargin.model.structure import Model

_BATCH_VALUES = 2**20
# All empirical.
_MOST_WHOLE_MEMBERS, _UNEXPLAINED = 3, 0.01
_N_PROBES, _ROWS_IN_A_PROBE = 8, 32


@dataclass(frozen=True, eq=False)
class HeldOut:
    model: BaseEstimator
    X: Table | Rows
    truth: NDArray[Any]
    """Values, or positions in `classes`."""
    classes: tuple[str, ...]
    """The model's. Empty for regression."""
    positive: int | None
    """Of two classes."""
    weights: Floats

    @cached_property
    def targets(self) -> Floats:
        """The perfect answers."""
        truth = self.truth[:, None]
        return np.asarray(truth == np.arange(len(self.classes)) if self.classes else truth, float)

    @cached_property
    def own_answers(self) -> Floats:
        return self._answered(self.X)

    def answers(self, parts: Iterable[Table | Rows]) -> Iterator[Floats]:
        """For each part. Small ones are predicted together."""
        waiting = iter(parts)
        for first in waiting:
            batch, size = [first], first.size
            while size < _BATCH_VALUES and (part := next(waiting, None)) is not None:
                batch.append(part)
                size += part.size
            ends = np.cumsum([part.shape[0] for part in batch])
            found = self._answered(_stacked(batch)) if ends[-1] else self.targets[:0]
            yield from np.split(found, ends[:-1])

    def _answered(self, rows: Table | Rows) -> Floats:
        """The classes' probabilities, or else the one predicted value of each row."""
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(rows))
        predicted = self.model.predict(rows)[:, None]
        return np.asarray(predicted == self.model.classes_ if self.classes else predicted, float)

    def swapped(self, rows: Indices, columns: Any, donors: Indices) -> Table | Rows:
        """Rows with their donors' cells in some columns. A table's vector is one column."""
        X = self.X
        if isinstance(X, Table):
            cells = (own[donors if at in columns else rows] for at, own in enumerate(X.columns))
            return Table(X.schema, tuple(cells))
        own, given = X[rows], X[donors]
        if not is_sparse(X):
            own[:, columns] = given[:, columns]
            return own
        own.data[np.isin(own.indices, columns)] = 0
        given.data[~np.isin(given.indices, columns)] = 0
        return own + given

    def cells(self, columns: Any) -> NDArray[Any]:
        """[row][cell] of some columns, as the table stores them."""
        if isinstance(self.X, Table):
            return np.column_stack([self.X.columns[at] for at in columns])
        return np.asarray(dense(self.X[:, columns]))

    def shortlist(self, X: Rows, count: int) -> Indices:
        """The features of X that correlate most with the answers. The labels have no say."""
        rows = X.astype(np.float64) if is_sparse(X) else X - X.mean(axis=0, dtype=np.float64)
        squares = rows.power(2) if is_sparse(X) else rows**2
        variances = np.ravel(squares.mean(axis=0)) - np.ravel(rows.mean(axis=0)) ** 2
        covariances = rows.T @ (self.own_answers - self.own_answers.mean(axis=0))
        scores = np.sum(covariances**2, axis=1) / np.where(variances > 0, variances, np.inf)
        return np.argsort(-scores, kind="stable")[:count]


def thinned(held: HeldOut) -> BaseEstimator:
    """A stand-in for a large blend: as few of its members as give nearly all its scores' variance.

    The members of an average are much alike, and each costs a prediction of every changed row.
    They may agree on real rows and yet read other columns, so they are compared on shuffled ones.
    """
    parts, X, random = Model.of(model := held.model), held.X, np.random.default_rng(0)
    if len(parts.members) <= _MOST_WHOLE_MEMBERS or parts.links:
        return model
    width = len(X.columns) if isinstance(X, Table) else X.shape[1]
    shuffled = [
        held.swapped(rows, random.permutation(width)[: width // 2], donors)
        for rows, donors in random.integers(X.shape[0], size=(_N_PROBES, 2, _ROWS_IN_A_PROBE))
    ]
    blend, rows = parts.estimator, transformed(_stacked(shuffled), parts.steps)
    scores = np.array([by_class(own) if held.classes else own for own in blend.member_scores(rows)])
    means, weights = scores.mean(axis=1), np.array(blend.weights)
    terms = (scores - means[:, None]).reshape(len(scores), -1).T
    whole, sizes, kept = terms @ weights, np.linalg.norm(terms, axis=0) + 1e-300, list[int]()
    left = whole
    for _ in weights:  # Orthogonal matching pursuit.
        kept.append(int(np.argmax(np.abs(left @ terms) / sizes)))
        own = np.linalg.lstsq(terms[:, kept], whole)[0]
        if (left := whole - terms[:, kept] @ own) @ left <= _UNEXPLAINED * whole @ whole:
            break
    members = [blend.estimators_[at] for at in kept]
    constant = (parts.intercepts + weights @ means - own @ means[kept]).tolist()
    few = copy(blend).set_params(estimators=members, weights=own.tolist())
    few.set_params(**{"intercepts" if is_classifier(blend) else "intercept": constant})
    steps = make_pipeline(*parts.steps, few._adopt(members)).steps
    return TunedPipeline(steps, floor=getattr(model, "floor", None))


def _stacked(parts: list[Rows]) -> Table | Rows:
    if isinstance(parts[0], Table):
        columns = zip(*(part.columns for part in parts), strict=True)
        return Table(parts[0].schema, tuple(map(np.concatenate, columns)))
    return sparse.vstack(parts, format="csr") if is_sparse(parts[0]) else np.concatenate(parts)
