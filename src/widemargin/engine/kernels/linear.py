"""The linear kernel: x.z"""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    return operands.base


DEFINITION = KernelDefinition(name="linear", title="Linear", quantity="dot", onnx=_onnx)
