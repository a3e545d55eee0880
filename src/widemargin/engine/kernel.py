"""A kernel function, as its name and parameters."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from widemargin import _core
from widemargin.engine.kernels import KERNELS, KernelDefinition
from widemargin.engine.rows import Rows, lowest


@dataclass(frozen=True)
class Kernel:
    kind: str
    """A key of `KERNELS`."""
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1
    weights: tuple[float, ...] | None = None
    """A factor on gamma for each column."""

    @classmethod
    def of(cls, kind: str, gamma: ArrayLike, coef0: float, degree: int, width: int) -> Self:
        """From an estimator's parameters. Gamma is one number, or one for each column."""
        if np.ndim(gamma) == 0:
            return cls(kind, np.asarray(gamma, np.float64).item(), float(coef0), int(degree))
        if not KERNELS[kind].takes_column_weights:
            able = ", ".join(name for name, each in KERNELS.items() if each.takes_column_weights)
            raise ValueError(
                f"The {kind} kernel takes one gamma. These take one for each column: {able}."
            )
        weights = np.asarray(gamma, np.float64)
        if weights.shape != (width,):
            raise ValueError(
                f"gamma has the shape {weights.shape}. "
                f"Give one number, or one for each of the {width} columns."
            )
        if not ((weights >= 0) & (weights < np.inf)).all():
            raise ValueError("Each column's gamma must be finite, and at least 0.")
        return cls(kind, 1.0, float(coef0), int(degree), tuple(weights.tolist()))

    @classmethod
    def restored(cls, state: dict[str, Any], width: int) -> Self:
        """The reverse of `state`. Raises ValueError or TypeError unless it is sound."""
        kind, gamma = state["kind"], state.get("weights", state["gamma"])
        kernel = cls.of(kind, gamma, state["coef0"], state["degree"], width)
        kernel.native()
        return kernel

    def state(self) -> dict[str, Any]:
        state = asdict(self)
        if (weights := state.pop("weights")) is not None:
            state["weights"] = self.gamma * np.array(weights)
        return state

    @property
    def definition(self) -> KernelDefinition:
        return KERNELS[self.kind]

    @property
    def is_given(self) -> bool:
        """Whether the rows are its values."""
        return self.kind == "precomputed"

    def native(self) -> _core.Kernel:
        return _core.Kernel(self.kind, self.gamma, self.coef0, self.degree)

    def check(self, X: Rows) -> None:
        """Raise ValueError unless the kernel is defined on these rows."""
        if self.definition.needs_non_negative and (least := lowest(X)) < 0:
            raise ValueError(
                f"Negative values in data: the {self.kind} kernel is defined for none, and these "
                f"rows go down to {least:.4g}. Scale them to 0..1, or use another kernel."
            )

    def overflow(self) -> ValueError:
        remedy = ", or lower gamma or the degree" * ("degree" in self.definition.parameters)
        return ValueError(
            f"The {self.kind} kernel overflows on these rows: its values, or the dual "
            f"coefficients, are not finite. Scale the features{remedy}."
        )
