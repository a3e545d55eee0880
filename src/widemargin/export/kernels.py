"""A kernel expansion in an ONNX graph. The kernel's own function comes from its definition."""

import numpy as np

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernels import Operands
from widemargin.engine.rows import Floats
from widemargin.export.graph import Value


def expansion_values(x: Value, expansion: Expansion) -> Value:
    """[row][function]"""
    graph, kernel, coef = x.graph, expansion.kernel, expansion.coef
    quantity, vectors = kernel.definition.quantity, expansion.vectors
    if quantity == "given":
        return x @ graph.dense(coef) + expansion.intercept
    if kernel.kind == "linear" or coef.shape[0] == 0:
        graph.check_room(8 * vectors.shape[1] * coef.shape[1])
        return x @ graph.dense(vectors.T @ coef) + expansion.intercept
    z = graph.dense(vectors)
    if quantity == "sqeuclidean":
        # Centred, so that |x|^2 - 2 x.z + |z|^2 does not cancel far from the origin.
        x, z = x - z.mean(axis=0), z - z.mean(axis=0)
    if kernel.weights is not None:
        factors = np.power(kernel.weights, 0.5 if quantity == "sqeuclidean" else 1.0)
        x, z = x * factors, z * factors

    def evaluate(block: Value) -> Value:
        norms = block.apply("ReduceSumSquare", [1]) + np.vecdot(z, z)
        base = _base(quantity, block, z.T, norms)
        operands = Operands(base, lambda: norms, kernel.gamma, kernel.coef0, kernel.degree)
        return kernel.definition.onnx(graph.apply, operands) @ graph.dense(coef)

    size = len(z) if quantity in ("dot", "sqeuclidean") else z.size
    return graph.in_blocks(evaluate, x, size) + expansion.intercept


def _base(quantity: str, x: Value, z: Floats, norms: Value) -> Value:
    """[row][vector], where z is [column][vector] and the norms are x.x + z.z."""
    if quantity == "dot":
        return x @ z
    if quantity == "sqeuclidean":
        return np.maximum(norms - x @ (2 * z), 0.0)
    differences = (x := x.unsqueeze(2)) - z
    if quantity == "manhattan":
        return abs(differences).sum(1)
    sums = np.maximum(x + x - differences, np.finfo(float).tiny)
    return (differences * (differences / sums)).sum(1)
