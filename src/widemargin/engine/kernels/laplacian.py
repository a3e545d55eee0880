"""The Laplacian kernel: exp(-sum of gamma_j |x_j - z_j|)"""

from widemargin.engine.kernels.definition import KernelDefinition, exponential

DEFINITION = KernelDefinition(
    name="laplacian",
    title="Laplacian",
    quantity="manhattan",
    parameters=("gamma",),
    is_product=True,
    onnx=exponential,
)
