"""The table model in an ONNX graph. Each function follows its original in `ridge/`."""

import numpy as np
from onnx import TensorProto
from scipy import sparse

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernels import Operands
from widemargin.export.graph import Graph, Value, tensor_type
from widemargin.export.inputs import Features
from widemargin.export.kernels import expansion_values, linear_function
from widemargin.export.transformers import clipped, transformed
from widemargin.ridge.cells import CellRidge
from widemargin.ridge.cuts import Cuts
from widemargin.ridge.table import TableMachine


def table_values(machine: TableMachine, graph: Graph, x: Value) -> Value:
    """[row][output]"""
    apply, offsets, trend = graph.apply, machine.offsets_, machine.trend_
    last = float(len(offsets) - 1)
    ids = apply("Clip", apply("Gather", x, -1, axis=1), -1.0 if machine.has_ids else last, last)
    terms = [apply("Gather", offsets, apply("Cast", ids, to=TensorProto.INT64))]
    x = apply("Slice", x, [0], [machine.n_features_in_ - machine.has_ids], [1])
    if trend:
        held = clipped(graph, x, trend.low, trend.high)
        terms.append(linear_function(graph, held, trend.coef, trend.intercept))
    if machine.ridge_:
        points = transformed(machine.metric_, graph, Features(_measured(machine, graph, x)))
        terms.append(_cell_values(machine.ridge_, graph, points))
    return apply("Sum", *terms)


def _measured(machine: TableMachine, graph: Graph, x: Value) -> Value:
    apply, columns = graph.apply, np.arange(machine.n_features_in_ - machine.has_ids)
    x = apply("Where", np.isin(columns, machine.trends), 0.0, x)
    if not len(machine.derived_):
        return x
    is_ratio, *operands = machine.derived_.T
    a, b = (apply("Gather", x, each, axis=1) for each in operands)
    ratios = apply("Where", apply("Equal", b, 0.0), 0.0, apply("Div", a, b))
    return apply("Concat", x, apply("Where", is_ratio > 0, ratios, apply("Sub", a, b)), axis=1)


def _cell_values(ridge: CellRidge, graph: Graph, points: Value) -> Value:
    """A point meets only the landmarks, and the rows of its own cell."""
    if len(ridge.intercepts) == 1:
        return expansion_values(graph, points, ridge.expansion(0))
    apply, kernel = graph.apply, ridge.kernel

    def in_its_cell(point: Value) -> Value:
        cell = _cell_of(ridge.cuts, graph, point)
        span = [apply("Gather", ends, cell) for ends in (ridge.starts[:-1], ridge.starts[1:])]
        differences = apply("Sub", graph.as_float64(apply("Slice", ridge.points, *span)), point)
        norm = "ReduceL1" if kernel.definition.quantity == "manhattan" else "ReduceSumSquare"
        base = apply(norm, differences, [1], keepdims=0)
        values = kernel.definition.onnx(apply, Operands(base, str, kernel.gamma, 0, 1))
        sums = apply("MatMul", values, apply("Slice", ridge.coef, *span))
        return apply("Add", sums, apply("Gather", ridge.intercepts, cell))

    coef = sparse.csr_array(ridge.landmark_coef)
    broad = Expansion(kernel, ridge.landmarks[: coef.shape[0]], coef, np.zeros(coef.shape[1]))
    return apply(
        "Add", expansion_values(graph, points, broad), graph.in_blocks(in_its_cell, points)
    )


def _cell_of(cuts: Cuts, graph: Graph, point: Value) -> Value:
    """A loop from the root, while the place is a node's number and not yet a cell's."""
    apply = graph.apply

    def descend(number: Value, condition: Value, node: Value) -> list[Value]:
        own = apply("Gather", apply("Squeeze", point, [0]), apply("Gather", cuts.columns, node))
        is_above = apply("Greater", own, apply("Gather", cuts.thresholds, node))
        below, above = (apply("Gather", side, node) for side in cuts.children.T)
        place = apply("Where", is_above, above, below)
        return [apply("Squeeze", apply("GreaterOrEqual", place, 0), [0]), place]

    types = tensor_type(np.int64, []), tensor_type(bool, []), tensor_type(np.int64, [1])
    leaf = apply("Loop", len(cuts.columns), True, [0], body=graph.body(descend, *types))
    return apply("Sub", -1, apply("Reshape", leaf, [1]))
