"""The chi-squared kernel: exp(-sum of gamma_j (x_j - z_j)^2 / (x_j + z_j))"""

from widemargin.engine.kernels.definition import KernelDefinition, exponential

DEFINITION = KernelDefinition(
    name="chi2",
    title="Chi-squared",
    quantity="chi2",
    parameters=("gamma",),
    is_product=True,
    onnx=exponential,
)
