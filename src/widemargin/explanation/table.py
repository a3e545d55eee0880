"""The table model as a sum of two terms, each with a game of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.explanation.functions import Functions
from widemargin.explanation.players import Floats
from widemargin.model.structure import Model
from widemargin.ridge.cells import CellRidge
from widemargin.ridge.table import TableMachine


def terms_of(leaf: Model) -> Iterator[tuple[list[Any], Functions]]:
    """The steps and the functions of each term. Any other model is a single one."""
    if not isinstance(machine := leaf.estimator, TableMachine):
        yield leaf.steps, Functions(leaf)
        return
    yield [*leaf.steps, _Departures(machine)], _Linear(machine)
    if machine.ridge_:
        yield [*leaf.steps, _Measured(machine), machine.metric_], _Cells(machine, machine.ridge_)


@dataclass(frozen=True)
class _Departures:
    """How far the id's offsets are from a new id's, and the columns from their means."""

    machine: TableMachine
    is_columnwise: ClassVar = True

    def transform(self, X: Floats) -> Floats:
        offsets, trend = self.machine.offsets_, self.machine.trend_
        ids = X[:, -1] if self.machine.has_ids else np.full(len(X), -1)
        own = offsets[ids.clip(-1, len(offsets) - 1).astype(np.intp)] - offsets[-1]
        if trend is None:
            return np.asarray(own)
        return np.hstack([own, X[:, : len(trend.coef)].clip(trend.low, trend.high) - trend.centres])

    def get_feature_names_out(self, names: Sequence[str]) -> list[str]:
        width = len(self.machine.trend_.coef) if self.machine.trend_ else 0
        return [*[names[-1]] * self.machine.offsets_.shape[1], *names[:width]]


class _Linear(Functions):
    """Of the departures."""

    expansion: Expansion

    def __init__(self, machine: TableMachine) -> None:
        self.estimator, intercept = machine, machine.offsets_[-1]
        weights = each_alone = np.eye(len(intercept))
        if trend := machine.trend_:
            weights = np.hstack([weights, trend.coef.T])
            intercept = intercept + trend.values(trend.centres[None])[0]
        self.expansion = Expansion(
            Kernel("linear"), weights, sparse.csr_array(each_alone), intercept
        )

    def __call__(self, X: Floats) -> Floats:
        return np.concatenate(list(self.expansion.values(X, 1)))


@dataclass(frozen=True)
class _Measured:
    """The columns of the distance. A derived one has the names of both its operands."""

    machine: TableMachine
    is_columnwise: ClassVar = True

    def transform(self, X: Floats) -> Floats:
        return self.machine._measured(X[:, : X.shape[1] - self.machine.has_ids])

    def get_feature_names_out(self, names: Sequence[str]) -> list[str]:
        derived = (names[first] + names[second] for _, first, second in self.machine.derived_)
        return [*names[: len(names) - self.machine.has_ids], *derived]


class _Cells(Functions):
    """Of the learnt points. Exact Matérn values would take too long for a dozen members."""

    def __init__(self, machine: TableMachine, ridge: CellRidge) -> None:
        self.estimator, self._ridge = machine, ridge
        self.kernel, self.positions = ridge.kernel, ridge.rows
        self.vectors = ridge.points if len(ridge.rows) else ridge.landmarks
        if len(ridge.intercepts) == 1 and ridge.kernel.definition.is_product:
            self.expansion = ridge.expansion(0)

    def __call__(self, X: Floats) -> Floats:
        return self._ridge.values(X, self.estimator.n_jobs)
