"""The sigmoid kernel: tanh(gamma x.z + coef0)"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    return op("Tanh", op("Add", op("Mul", operands.base, operands.gamma), operands.coef0))


DEFINITION = KernelDefinition(
    name="sigmoid",
    title="Sigmoid",
    quantity="dot",
    parameters=("gamma", "coef0"),
    is_positive_definite=False,
    onnx=_onnx,
)
