"""The Tanimoto kernel: x.z / (x.x + z.z - x.z), and 1 for two rows of zeros"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    norms = operands.squared_norms()
    ratio = op("Div", operands.base, op("Sub", norms, operands.base))
    return op("Where", op("Greater", norms, 0.0), ratio, 1.0)


DEFINITION = KernelDefinition(name="tanimoto", title="Tanimoto", quantity="dot", onnx=_onnx)
