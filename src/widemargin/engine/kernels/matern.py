"""The Matern 3/2 kernel: (1 + r) exp(-r), where r^2 = 3 * the sum of gamma_j (x_j - z_j)^2"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    r = op("Sqrt", op("Mul", operands.base, 3 * operands.gamma))
    return op("Mul", op("Add", r, 1.0), op("Exp", op("Neg", r)))


DEFINITION = KernelDefinition(
    name="matern", title="Matérn", quantity="sqeuclidean", parameters=("gamma",), onnx=_onnx
)
