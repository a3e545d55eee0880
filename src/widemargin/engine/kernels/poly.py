"""The polynomial kernel: (gamma x.z + coef0)^degree"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    argument = op("Add", op("Mul", operands.base, operands.gamma), operands.coef0)
    return op("Pow", argument, float(operands.degree))


DEFINITION = KernelDefinition(
    name="poly",
    title="Polynomial",
    quantity="dot",
    parameters=("degree", "gamma", "coef0"),
    onnx=_onnx,
)
