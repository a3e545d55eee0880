"""The kernels, by name. A new one is a file here and one in cpp/kernels, each with a line that
lists it."""

from importlib import import_module

from widemargin.engine.kernels.definition import KernelDefinition

_NAMES = (
    "linear",
    "poly",
    "rbf",
    "sigmoid",
    "laplacian",
    "matern",
    "tanimoto",
    "chi2",
    "precomputed",
)

KERNELS: dict[str, KernelDefinition] = {
    name: import_module(f"{__name__}.{name}").DEFINITION for name in _NAMES
}
