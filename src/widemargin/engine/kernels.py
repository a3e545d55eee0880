"""The kernels, by name. The core has each one's vector routine, in cpp/kernels.

The commands' help lists them, so this module does not wait for NumPy.
"""

from collections.abc import Callable
from math import isfinite
from typing import Literal, NamedTuple

Quantity = Literal["dot", "sqeuclidean", "manhattan", "chi2", "given"]
"""The sum over columns that a kernel is a function of: of x z, (x - z)^2, |x - z| or
(x - z)^2 / (x + z). A precomputed kernel's values are given."""


class KernelDefinition(NamedTuple):
    title: str
    """For people, as in "RBF SVM"."""
    quantity: Quantity
    parameters: tuple[str, ...] = ()
    """Those of degree, gamma and coef0 that it reads."""
    is_product: bool = False
    """Whether it is exp(-gamma * the quantity), and so a product of one factor for each column."""
    is_positive_definite: bool = True

    @property
    def takes_column_weights(self) -> bool:
        """Whether gamma may be one weight for each column."""
        return "gamma" in self.parameters and self.quantity != "dot"

    @property
    def needs_non_negative(self) -> bool:
        return self.quantity == "chi2"

    def named_gamma(self, name: str, width: int, variance: Callable[[], float]) -> float:
        """With "scale", the features' unit does not matter. A sum of first powers has the unit of
        their standard deviation, and a sum of products that of their variance."""
        if name == "auto":
            return 1 / width
        spread = variance() ** (0.5 if self.quantity in ("manhattan", "chi2") else 1)
        if not isfinite(spread):
            raise ValueError("The variance of these rows overflows. Scale the features.")
        return 1 / (width * spread) if spread else 1.0


KERNELS = {
    "linear": KernelDefinition("Linear", "dot"),
    "poly": KernelDefinition("Polynomial", "dot", ("degree", "gamma", "coef0")),
    "rbf": KernelDefinition("RBF", "sqeuclidean", ("gamma",), is_product=True),
    "sigmoid": KernelDefinition("Sigmoid", "dot", ("gamma", "coef0"), is_positive_definite=False),
    "laplacian": KernelDefinition("Laplacian", "manhattan", ("gamma",), is_product=True),
    "matern": KernelDefinition("Matérn", "sqeuclidean", ("gamma",)),
    "tanimoto": KernelDefinition("Tanimoto", "dot"),
    "chi2": KernelDefinition("Chi-squared", "chi2", ("gamma",), is_product=True),
    "precomputed": KernelDefinition("Precomputed", "given"),
}
