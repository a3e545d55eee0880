"""The kernels, by name. The core has each one's vector routine, in cpp/kernels.

The commands' help lists them, so this module does not wait for NumPy.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Quantity = Literal["dot", "sqeuclidean", "manhattan", "chi2", "given"]
"""The sum over columns that a kernel is a function of: of x z, (x - z)^2, |x - z| or
(x - z)^2 / (x + z). A precomputed kernel's values are given."""

Tensor = Any
"""A value in an ONNX graph."""
Operator = Callable[..., Tensor]
"""Adds the named ONNX operator to the graph. An input that is no tensor becomes a constant."""


class Operands(NamedTuple):
    """What a kernel's ONNX form is built from. Tensors are [row][support vector]."""

    base: Tensor
    """The base quantity."""
    squared_norms: Callable[[], Tensor]
    """Adds x.x + z.z to the graph."""
    gamma: float
    coef0: float
    degree: int


class KernelDefinition(NamedTuple):
    title: str
    """For people, as in "RBF SVM"."""
    quantity: Quantity
    parameters: tuple[str, ...] = ()
    """Those of degree, gamma and coef0 that it reads."""
    onnx: Callable[[Operator, Operands], Tensor] = lambda op, given: given.base
    is_positive_definite: bool = True

    @property
    def is_product(self) -> bool:
        """Whether it is a product of one factor for each column."""
        return self.onnx is _exponential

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
        return 1 / (width * spread) if spread else 1.0


def _exponential(op: Operator, given: Operands) -> Tensor:
    """exp(-gamma * the base quantity)"""
    return op("Exp", op("Mul", given.base, -given.gamma))


def _poly(op: Operator, given: Operands) -> Tensor:
    """(gamma x.z + coef0)^degree"""
    argument = op("Add", op("Mul", given.base, given.gamma), given.coef0)
    return op("Pow", argument, float(given.degree))


def _sigmoid(op: Operator, given: Operands) -> Tensor:
    """tanh(gamma x.z + coef0)"""
    return op("Tanh", op("Add", op("Mul", given.base, given.gamma), given.coef0))


def _matern(op: Operator, given: Operands) -> Tensor:
    """Matern 3/2: (1 + r) exp(-r), where r^2 = 3 * the sum of gamma_j (x_j - z_j)^2"""
    r = op("Sqrt", op("Mul", given.base, 3 * given.gamma))
    return op("Mul", op("Add", r, 1.0), op("Exp", op("Neg", r)))


def _tanimoto(op: Operator, given: Operands) -> Tensor:
    """x.z / (x.x + z.z - x.z), and 1 for two rows of zeros"""
    norms = given.squared_norms()
    ratio = op("Div", given.base, op("Sub", norms, given.base))
    return op("Where", op("Greater", norms, 0.0), ratio, 1.0)


KERNELS = {
    "linear": KernelDefinition("Linear", "dot"),
    "poly": KernelDefinition("Polynomial", "dot", ("degree", "gamma", "coef0"), _poly),
    "rbf": KernelDefinition("RBF", "sqeuclidean", ("gamma",), _exponential),
    "sigmoid": KernelDefinition(
        "Sigmoid", "dot", ("gamma", "coef0"), _sigmoid, is_positive_definite=False
    ),
    "laplacian": KernelDefinition("Laplacian", "manhattan", ("gamma",), _exponential),
    "matern": KernelDefinition("Matérn", "sqeuclidean", ("gamma",), _matern),
    "tanimoto": KernelDefinition("Tanimoto", "dot", (), _tanimoto),
    "chi2": KernelDefinition("Chi-squared", "chi2", ("gamma",), _exponential),
    "precomputed": KernelDefinition("Precomputed", "given"),
}
