"""A kernel matrix that the caller computed."""

from widemargin.engine.kernels.definition import KernelDefinition, identity

DEFINITION = KernelDefinition(
    name="precomputed", title="Precomputed", quantity="given", onnx=identity
)
