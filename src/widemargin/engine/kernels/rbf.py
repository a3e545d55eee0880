"""The Gaussian kernel: exp(-sum of gamma_j (x_j - z_j)^2)"""

from widemargin.engine.kernels.definition import KernelDefinition, exponential

DEFINITION = KernelDefinition(
    name="rbf",
    title="RBF",
    quantity="sqeuclidean",
    parameters=("gamma",),
    is_product=True,
    onnx=exponential,
)
