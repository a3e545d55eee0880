"""A kernel expansion in an ONNX graph. The kernel's own function comes from its definition."""

import numpy as np

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import Operands
from widemargin.engine.rows import Rows, written_out
from widemargin.export.graph import Floats, Graph, Value


def linear_function(graph: Graph, x: Value, weights: Rows, intercept: Floats | float) -> Value:
    """x @ weights + intercept"""
    return graph.apply("Add", graph.apply("MatMul", x, graph.dense(weights)), intercept)


def expansion_values(graph: Graph, x: Value, expansion: Expansion) -> Value:
    """[row][function]"""
    kernel, vectors = expansion.kernel, written_out(expansion.vectors)
    coef, intercept = expansion.coef, expansion.intercept
    definition = kernel.definition
    if definition.quantity == "given":
        return linear_function(graph, x, coef, intercept)
    if kernel.kind == "linear" or coef.shape[0] == 0:
        graph.check_room(8 * vectors.shape[1] * coef.shape[1])
        return linear_function(graph, x, vectors.T @ coef, intercept)
    x, points = _weighted(graph, x, graph.dense(vectors), kernel)

    def evaluate(block: Value) -> Value:
        operands = Operands(
            _QUANTITIES[definition.quantity](graph, block, points),
            lambda: _squared_norms(graph, block, points),
            kernel.gamma,
            kernel.coef0,
            kernel.degree,
        )
        return linear_function(graph, definition.onnx(graph.apply, operands), coef, intercept)

    is_matrix_product = definition.quantity in ("dot", "sqeuclidean")
    return graph.in_blocks(evaluate, x, len(points) if is_matrix_product else points.size)


def _weighted(graph: Graph, x: Value, vectors: Floats, kernel: Kernel) -> tuple[Value, Floats]:
    """The rows and the vectors, with the kernel's column weights inside them."""
    is_squared = kernel.definition.quantity == "sqeuclidean"
    if is_squared:
        # Centred, so that |x|^2 - 2 x.z + |z|^2 does not cancel far from the origin.
        centre = vectors.mean(axis=0)
        x, vectors = graph.apply("Sub", x, centre), vectors - centre
    if kernel.weights is None:
        return x, vectors
    factors = np.sqrt(kernel.weights) if is_squared else np.array(kernel.weights)
    return graph.apply("Mul", x, factors), vectors * factors


def _squared_norms(graph: Graph, x: Value, vectors: Floats) -> Value:
    return graph.apply("Add", graph.apply("ReduceSumSquare", x, [1]), np.vecdot(vectors, vectors))


def _dot(graph: Graph, x: Value, vectors: Floats) -> Value:
    return graph.apply("MatMul", x, vectors.T)


def _sqeuclidean(graph: Graph, x: Value, vectors: Floats) -> Value:
    squares = graph.apply("Sub", _squared_norms(graph, x, vectors), _dot(graph, x, 2 * vectors))
    return graph.apply("Max", squares, 0.0)


def _manhattan(graph: Graph, x: Value, vectors: Floats) -> Value:
    differences = graph.apply("Sub", graph.apply("Unsqueeze", x, [2]), vectors.T)
    return graph.apply("ReduceSum", graph.apply("Abs", differences), [1], keepdims=0)


def _chi2(graph: Graph, x: Value, vectors: Floats) -> Value:
    apply, x = graph.apply, graph.apply("Unsqueeze", x, [2])
    differences = apply("Sub", x, vectors.T)
    sums = apply("Max", apply("Sub", apply("Add", x, x), differences), np.finfo(np.float64).tiny)
    terms = apply("Mul", differences, apply("Div", differences, sums))
    return apply("ReduceSum", terms, [1], keepdims=0)


_QUANTITIES = {"dot": _dot, "sqeuclidean": _sqeuclidean, "manhattan": _manhattan, "chi2": _chi2}
"""Each gives [row][vector]. The last two go through [row][column][vector]."""
