"""A kernel matrix that the caller computed."""

from widemargin.engine.kernels.definition import KernelDefinition, Operands, Operator, Tensor


def _onnx(op: Operator, operands: Operands) -> Tensor:
    return operands.base


DEFINITION = KernelDefinition(name="precomputed", title="Precomputed", quantity="given", onnx=_onnx)
