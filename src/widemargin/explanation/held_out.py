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
from widemargin.engine.rows import Rows, is_sparse
from widemargin.explanation.players import Floats, Indices
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import transformed
from widemargin.model.structure import Model

_BATCH_VALUES = 2**20
# All empirical.
_MOST_WHOLE_MEMBERS, _THINNING_ROWS, _UNEXPLAINED = 3, 256, 0.01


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
        if not self.classes:
            return np.asarray(self.truth[:, None], np.float64)
        return np.asarray(self.truth[:, None] == np.arange(len(self.classes)), np.float64)

    @cached_property
    def own_answers(self) -> Floats:
        return self._answered(self.X)

    def answers(self, parts: Iterable[Table | Rows]) -> Iterator[Floats]:
        """For each part. Small ones are predicted together."""
        for batch in _batches(parts):
            ends = np.cumsum([part.shape[0] for part in batch])
            found = self._answered(_stacked(batch)) if ends[-1] else self.targets[:0]
            yield from np.split(found, ends[:-1])

    def _answered(self, rows: Table | Rows) -> Floats:
        """The classes' probabilities, or else the one predicted value of each row."""
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(rows))
        predicted = self.model.predict(rows)[:, None]
        return np.asarray(predicted == self.model.classes_ if self.classes else predicted, float)

    def swapped(self, rows: Indices, columns: Indices, donors: Indices) -> Table | Rows:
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

    def cells(self, columns: Indices) -> NDArray[Any]:
        """[row][cell] of some columns, as the table stores them."""
        if isinstance(self.X, Table):
            return np.column_stack([self.X.columns[at] for at in columns])
        cells = self.X[:, columns]
        return np.asarray(cells.toarray() if is_sparse(cells) else cells)


def thinned(model: BaseEstimator, X: Table | Rows) -> BaseEstimator:
    """A stand-in for a large blend: as few of its members as give nearly all its scores' variance.

    The members of an average are much alike, and each costs a prediction of every changed row.
    """
    parts = Model.of(model)
    if len(parts.members) <= _MOST_WHOLE_MEMBERS or parts.links:
        return model
    blend, rows = parts.estimator, transformed(X[:_THINNING_ROWS], parts.steps)
    scores, weights = np.array(list(blend.member_scores(rows))), np.array(blend.weights)
    means = scores.mean(axis=1)
    terms = (scores - means[:, None]).reshape(len(scores), -1).T
    whole = terms @ weights

    def fit(members: list[int]) -> tuple[float, list[int], Floats]:
        own = np.linalg.lstsq(terms[:, members], whole)[0]
        return float(np.sum((terms[:, members] @ own - whole) ** 2)), members, own

    kept: list[int] = []
    for _ in weights:
        error, kept, own = min(fit([*kept, at]) for at in range(len(weights)) if at not in kept)
        if error <= _UNEXPLAINED * whole @ whole:
            break
    members = [blend.estimators_[at] for at in kept]
    constant = (parts.intercepts + weights @ means - own @ means[kept]).tolist()
    few = copy(blend).set_params(estimators=members, weights=own.tolist())
    few.set_params(**{"intercepts" if is_classifier(blend) else "intercept": constant})
    steps = make_pipeline(*parts.steps, few._adopt(members)).steps
    return TunedPipeline(steps, floor=getattr(model, "floor", None))


def _batches(parts: Iterable[Rows]) -> Iterator[list[Rows]]:
    batch: list[Rows] = []
    for part in parts:
        batch.append(part)
        if sum(each.size for each in batch) >= _BATCH_VALUES:
            yield batch
            batch = []
    if batch:
        yield batch


def _stacked(parts: list[Rows]) -> Table | Rows:
    if isinstance(parts[0], Table):
        columns = zip(*(part.columns for part in parts), strict=True)
        return Table(parts[0].schema, tuple(map(np.concatenate, columns)))
    return sparse.vstack(parts, format="csr") if is_sparse(parts[0]) else np.concatenate(parts)
