"""The table model as a sum of two terms, each with a game of its own."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from widemargin.engine.rows import Floats
from widemargin.explanation.functions import Functions
from widemargin.explanation.steps import Traced
from widemargin.model.structure import Model, linear_expansion
from widemargin.ridge.table import TableMachine


def terms_of(leaf: Model) -> Iterator[tuple[list[Any], Functions]]:
    """The steps and the functions of each term. Any other model is a single one."""
    if not isinstance(machine := leaf.estimator, TableMachine):
        yield leaf.steps, Functions.of(leaf)
        return
    width, intercept = machine.n_features_in_ - machine.has_ids, machine.offsets_[-1]
    weights, inputs = np.eye(len(intercept)), [[-1]] * len(intercept)
    if trend := machine.trend_:
        weights, inputs = np.hstack([weights, trend.coef.T]), inputs + [[at] for at in range(width)]
        intercept = intercept + trend.values(trend.centres[None])[0]
    expansion = linear_expansion(weights, intercept)
    linear = Functions(machine, lambda X: expansion(X, 1), expansion)
    yield [*leaf.steps, Traced(partial(_departures, machine), inputs)], linear
    if ridge := machine.ridge_:
        # Exact Matérn values would take too long for a dozen members.
        is_exact = len(ridge.intercepts) == 1 and ridge.kernel.definition.is_product
        values = partial(ridge.values, n_jobs=machine.n_jobs)
        points = ridge.points if len(ridge.rows) else ridge.landmarks
        exact = ridge.expansion(0) if is_exact else None
        cells = Functions(machine, values, exact, ridge.kernel, points, ridge.rows)
        # The distance's derived columns each come from two others.
        inputs = [[at] for at in range(width)] + [pair for _, *pair in machine.derived_]
        measured = Traced(lambda X: machine._measured(X[:, :width]), inputs)
        yield [*leaf.steps, measured, machine.metric_], cells


def _departures(machine: TableMachine, X: Floats) -> Floats:
    """How far the id's offsets are from a new id's, and the columns from their means."""
    offsets, trend = machine.offsets_, machine.trend_
    ids = X[:, -1] if machine.has_ids else np.full(len(X), -1)
    own = offsets[ids.clip(-1, len(offsets) - 1).astype(np.intp)] - offsets[-1]
    if trend is None:
        return np.asarray(own)
    return np.hstack([own, X[:, : len(trend.coef)].clip(trend.low, trend.high) - trend.centres])
