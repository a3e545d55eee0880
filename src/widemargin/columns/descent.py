"""Stochastic gradient descent on a posterior, by Adam (Kingma and Ba, ICLR 2015)."""

from dataclasses import dataclass, field

import numpy as np

from widemargin.columns.warps import Floats

# Shorter memories than the paper's, as there are only dozens of steps. Empirical.
_MOMENTUM = 0.8
_SQUARES_MOMENTUM = 0.95


@dataclass(eq=False)
class Parameter:
    value: Floats
    prior: float = np.inf
    """The standard deviation of a normal prior about 0."""
    rate: float = 1.0
    """A factor on the length of its steps."""
    row_sizes: Floats | None = None
    """If given, a row shares one step size, as if it had this many entries. Entries of which the
    data says little then move little, where Adam would move all alike."""
    gradient: Floats = field(init=False)
    """Of the latest batch's loss."""

    def __post_init__(self) -> None:
        self._mean = np.zeros_like(self.value)
        self._mean_square = np.zeros_like(self.value)
        self._n_steps = 0

    def descend(self, length: float, n_batches: float) -> None:
        """Take one step. The loss of all rows is about `n_batches` times a batch's."""
        gradient = self.gradient * n_batches + self.value / self.prior**2
        if not np.isfinite(squares := gradient**2).all():  # Rounding has spoilt this batch.
            return
        if self.row_sizes is not None:
            squares = (squares.sum(axis=1) / self.row_sizes)[:, None]
        self._n_steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._mean_square += (1 - _SQUARES_MOMENTUM) * (squares - self._mean_square)
        mean = self._mean / (1 - _MOMENTUM**self._n_steps)
        size = np.sqrt(self._mean_square / (1 - _SQUARES_MOMENTUM**self._n_steps))
        self.value = self.value - length * self.rate * mean / (size + 1e-3)
