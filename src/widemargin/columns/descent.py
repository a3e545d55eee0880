"""Stochastic gradient descent on a posterior, by Adam (Kingma and Ba, ICLR 2015)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from widemargin.columns.warps import Floats

# Shorter memories than the paper's, as there are only dozens of steps. Empirical.
_MOMENTUM = 0.8
_SQUARES_MOMENTUM = 0.95


@dataclass(eq=False)
class Parameter:
    value: Floats
    """A vector, or a matrix whose rows each share one step size. Entries of which the data says
    little then move little, where Adam would move all alike."""
    prior: float = np.inf
    """The standard deviation of a normal prior about 0."""
    rate: float = 1.0
    """A factor on the length of its steps."""
    row_sizes: Floats | float = 1
    """The entries that each row counts as."""
    gradient: Floats = field(init=False)
    """Of the latest batch's loss."""


class Adam:
    """It steps all parameters as one vector, of which their values become views."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        def by_row(values: Iterable[Floats | float]) -> Floats:
            return np.concatenate([*map(np.full, (len(p.value) for p in parameters), values)])

        self._parameters, self._n_steps = parameters, 0
        self._point = np.concatenate([p.value for p in parameters], axis=None)
        self._widths = by_row(p.value[0].size for p in parameters).astype(np.intp)
        self._starts = np.cumsum(self._widths) - self._widths
        self._precisions = by_row(p.prior**-2 for p in parameters).repeat(self._widths)
        self._rates = by_row(p.rate for p in parameters)
        self._sizes = by_row(p.row_sizes for p in parameters)
        self._mean, self._mean_square = np.zeros_like(self._point), np.zeros(len(self._widths))
        views = np.split(self._point, np.cumsum([p.value.size for p in parameters])[:-1])
        for parameter, view in zip(parameters, views, strict=True):
            parameter.value = view.reshape(parameter.value.shape)

    def step(self, length: float, n_batches: float) -> None:
        """The loss of all rows is about `n_batches` times a batch's."""
        gradient = np.concatenate([p.gradient for p in self._parameters], axis=None) * n_batches
        gradient += self._point * self._precisions
        squares = np.add.reduceat(gradient**2, self._starts) / self._sizes
        if not np.isfinite(squares).all():  # Rounding has spoilt this batch.
            return
        self._n_steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._mean_square += (1 - _SQUARES_MOMENTUM) * (squares - self._mean_square)
        sizes = np.sqrt(self._mean_square / (1 - _SQUARES_MOMENTUM**self._n_steps)) + 1e-3
        lengths = length / (1 - _MOMENTUM**self._n_steps) * self._rates / sizes
        self._point -= lengths.repeat(self._widths) * self._mean
