"""A kernel in an ONNX graph: its base quantity from here, and its function from its definition."""

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.kernels.definition import Operands, Quantity
from widemargin.engine.machine import Machine
from widemargin.engine.rows import dense
from widemargin.export.graph import Graph, Value

Floats = NDArray[np.float64]


def kernel_values(graph: Graph, x: Value, machine: Machine) -> Value:
    """The kernel's values, as [row][support vector]."""
    kernel, definition = machine.kernel, machine.kernel.definition
    vectors = dense(machine.support_vectors).astype(np.float64)
    if definition.quantity == "given":
        base = graph.apply("Gather", x, machine.support, axis=1)
    elif definition.quantity == "dot":
        base = graph.apply("MatMul", x, vectors.T)
    else:
        base = _distances(graph, definition.quantity, x, vectors, kernel.weights)
    operands = Operands(
        base, lambda: _squared_norms(graph, x, vectors), kernel.gamma, kernel.coef0, kernel.degree
    )
    return definition.onnx(graph.apply, operands)


def _squared_norms(graph: Graph, x: Value, vectors: Floats) -> Value:
    return graph.apply("Add", graph.apply("ReduceSumSquare", x, [1]), np.vecdot(vectors, vectors))


def _distances(
    graph: Graph, quantity: Quantity, x: Value, vectors: Floats, weights: tuple[float, ...] | None
) -> Value:
    apply = graph.apply
    if quantity == "sqeuclidean":
        # Centred, so that |x|^2 - 2 x.v + |v|^2 does not cancel far from the origin.
        centre = vectors.mean(axis=0)
        x, vectors = apply("Sub", x, centre), vectors - centre
    if weights is not None:
        factors = np.sqrt(weights) if quantity == "sqeuclidean" else np.array(weights)
        x, vectors = apply("Mul", x, factors), vectors * factors
    if quantity != "sqeuclidean":
        return graph.sum_over_columns(_chi2 if quantity == "chi2" else _manhattan, x, vectors)
    squares = apply("Sub", _squared_norms(graph, x, vectors), apply("MatMul", x, 2 * vectors.T))
    return apply("Max", squares, 0.0)


def _manhattan(graph: Graph, x: Value, z: Value) -> Value:
    return graph.apply("Abs", graph.apply("Sub", x, z))


def _chi2(graph: Graph, x: Value, z: Value) -> Value:
    difference = graph.apply("Sub", x, z)
    total = graph.apply("Max", graph.apply("Add", x, z), np.finfo(np.float64).tiny)
    return graph.apply("Mul", difference, graph.apply("Div", difference, total))
