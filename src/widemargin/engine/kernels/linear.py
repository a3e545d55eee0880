"""The linear kernel: x.z"""

from widemargin.engine.kernels.definition import KernelDefinition, identity

DEFINITION = KernelDefinition(name="linear", title="Linear", quantity="dot", onnx=identity)
