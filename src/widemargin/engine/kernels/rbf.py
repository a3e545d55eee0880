"""The Gaussian kernel: exp(-sum of gamma_j (x_j - z_j)^2)"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    return op("Exp", op("Mul", operands.base, -operands.gamma))


DEFINITION = KernelDefinition(
    name="rbf",
    title="RBF",
    quantity="sqeuclidean",
    parameters=("gamma",),
    is_product=True,
    onnx=_onnx,
)
