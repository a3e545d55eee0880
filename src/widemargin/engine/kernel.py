"""A kernel function, as its name and parameters."""

from dataclasses import dataclass

from widemargin import _core
from widemargin.engine.kernels import KERNELS
from widemargin.engine.kernels.definition import KernelDefinition

KINDS = tuple(KERNELS)


@dataclass(frozen=True)
class Kernel:
    kind: str
    """One of `KINDS`."""
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1
    weights: tuple[float, ...] | None = None
    """A factor on gamma for each column."""

    @property
    def definition(self) -> KernelDefinition:
        return KERNELS[self.kind]

    def native(self) -> _core.Kernel:
        return _core.Kernel(_core.KernelKind[self.kind], self.gamma, self.coef0, self.degree)

    def overflow(self) -> ValueError:
        remedy = ", or lower gamma or the degree" * (self.kind == "poly")
        return ValueError(
            f"The {self.kind} kernel overflows on these rows: its values, or the dual "
            f"coefficients, are not finite. Scale the features{remedy}."
        )
