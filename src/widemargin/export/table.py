"""The table model in an ONNX graph. Each function follows its original in `ridge/`."""

import numpy as np
from scipy import sparse

from widemargin.engine.expansion import Expansion
from widemargin.export.graph import Graph, Value, hstack, tensor_type
from widemargin.export.inputs import Features
from widemargin.export.kernels import expansion_values, kernel_values
from widemargin.export.transformers import transformed
from widemargin.ridge.cells import CellRidge
from widemargin.ridge.cuts import Cuts
from widemargin.ridge.table import TableMachine


def table_values(machine: TableMachine, x: Value) -> Value:
    """[row][output]"""
    last, width = float(len(machine.offsets_) - 1), machine.n_features_in_ - machine.has_ids
    ids = x.take(-1, 1).clip(-1.0 if machine.has_ids else last, last)
    values, x = ids.astype(np.int64).look_up(machine.offsets_), x.apply("Slice", [0], [width], [1])
    if trend := machine.trend_:
        values += x.clip(trend.low, trend.high) @ x.graph.dense(trend.coef) + trend.intercept
    if not machine.ridge_:
        return values
    x = x.graph.apply("Where", np.isin(np.arange(width), machine.trends), 0.0, x)
    if len(machine.derived_):
        is_ratio, first, second = machine.derived_.T
        a, b = x.take(first, 1), x.take(second, 1)
        x = hstack(x, x.graph.apply("Where", is_ratio > 0, (b == 0.0).choose(0.0, a / b), a - b))
    return values + _cell_values(machine.ridge_, transformed(machine.metric_, Features(x)))


def _cell_values(ridge: CellRidge, points: Value) -> Value:
    """A point meets only the landmarks, and the rows of its own cell."""
    if len(ridge.intercepts) == 1:
        return expansion_values(points, ridge.expansion(0))
    graph, kernel = points.graph, ridge.kernel

    def in_its_cell(point: Value) -> Value:
        cell = _cell_of(ridge.cuts, graph, point)
        span = cell.look_up(ridge.starts[:-1]), cell.look_up(ridge.starts[1:])
        differences = graph.apply("Slice", ridge.points, *span).astype(float) - point
        norm = "ReduceL1" if kernel.definition.quantity == "manhattan" else "ReduceSumSquare"
        values = kernel_values(kernel, differences.apply(norm, [1], keepdims=0))
        return values @ graph.apply("Slice", ridge.coef, *span) + cell.look_up(ridge.intercepts)

    coef = sparse.csr_array(ridge.landmark_coef)
    broad = Expansion(kernel, ridge.landmarks[: coef.shape[0]], coef, np.zeros(coef.shape[1]))
    return expansion_values(points, broad) + graph.in_blocks(in_its_cell, points)


def _cell_of(cuts: Cuts, graph: Graph, point: Value) -> Value:
    """A loop from the root, while the place is a node's number and not yet a cell's."""

    def descend(number: Value, condition: Value, node: Value) -> list[Value]:
        own = point.take(0, 0).take(node.look_up(cuts.columns), 0)
        below, above = map(node.look_up, cuts.children.T)
        place = (own > node.look_up(cuts.thresholds)).choose(above, below)
        return [(place >= 0).take(0, 0), place]

    types = tensor_type(np.int64, []), tensor_type(bool, []), tensor_type(np.int64, [1])
    leaf = graph.apply("Loop", len(cuts.columns), True, [0], body=graph.body(descend, *types))
    return -1 - leaf.apply("Reshape", [1])
