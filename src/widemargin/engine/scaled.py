"""Bytes that are scaled as they are read, so that they never take eight times their room."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_CHUNK_VALUES = 2**15


@dataclass(frozen=True, eq=False)
class ScaledBytes:
    """Stands for the float64 array `scaled(values, terms)`, and turns into it where it must."""

    values: NDArray[np.uint8]
    terms: NDArray[np.float64]

    dtype: ClassVar = np.dtype(np.float64)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def size(self) -> int:
        return self.values.size

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "ScaledBytes":
        return ScaledBytes(self.values[rows], self.terms)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return scaled(self.values, self.terms, dtype or self.dtype)


def scaled(X: NDArray[Any], terms: NDArray[np.float64], dtype: Any) -> NDArray[Any]:
    """(X - origin) / unit + base for the three rows of `terms`, in float64 and rounded once.

    A product with 1 / unit would overflow for a tiny unit, and miss the range's end by a digit.
    """
    origin, unit, base = terms
    result = np.empty(X.shape, dtype)
    step = 1 + _CHUNK_VALUES // X.shape[1]
    for first in range(0, len(X), step):
        part = X[first : first + step] - origin
        part /= unit
        np.add(part, base, out=result[first : first + step])
    return result
