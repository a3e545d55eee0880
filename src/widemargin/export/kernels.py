"""A kernel expansion in an ONNX graph."""

import numpy as np

from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats
from widemargin.errors import UnexportableError
from widemargin.export.graph import Value


def expansion_values(x: Value, expansion: Expansion) -> Value:
    """[row][function]"""
    graph, kernel, coef = x.graph, expansion.kernel, expansion.coef
    quantity, vectors = kernel.definition.quantity, expansion.vectors
    if kernel.is_given:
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
        return kernel_values(kernel, _base(quantity, block, z.T, norms), norms) @ graph.dense(coef)

    size = len(z) if quantity in ("dot", "sqeuclidean") else z.size
    return graph.in_blocks(evaluate, x, size) + expansion.intercept


def kernel_values(kernel: Kernel, base: Value, norms: Value = None) -> Value:
    """From its base quantity. The norms are x.x + z.z."""
    if kernel.definition.is_product:
        return np.exp(base * -kernel.gamma)
    match kernel.kind:
        case "poly":
            return (base * kernel.gamma + kernel.coef0) ** float(kernel.degree)
        case "sigmoid":
            return np.tanh(base * kernel.gamma + kernel.coef0)
        case "matern":
            return ((r := np.sqrt(base * (3 * kernel.gamma))) + 1.0) * np.exp(-r)
        case "tanimoto":
            return (norms > 0.0).choose(base / (norms - base), 1.0)
    raise UnexportableError(f"its {kernel.kind} kernel has no ONNX form.")


def _base(quantity: str, x: Value, z: Floats, norms: Value) -> Value:
    """[row][vector], where z is [column][vector]."""
    if quantity == "dot":
        return x @ z
    if quantity == "sqeuclidean":
        return np.maximum(norms - x @ (2 * z), 0.0)
    differences = (x := x.unsqueeze(2)) - z
    if quantity == "manhattan":
        return abs(differences).sum(1)
    sums = np.maximum(x + x - differences, np.finfo(float).tiny)
    return (differences * (differences / sums)).sum(1)
