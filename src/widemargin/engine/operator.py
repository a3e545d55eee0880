"""A kernel on fixed rows: all that a ridge solver sees, so that a device could stand behind it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.engine.expansion import Expansion
from widemargin.engine.gram import Gram, kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, Rows, chunks

_DIAGONAL_ROWS = 64


class KernelOperator:
    """The matrix K(x, z) among some rows. With a precomputed kernel, they are that matrix."""

    def __init__(self, kernel: Kernel, rows: Rows, n_jobs: int | None = None) -> None:
        self.kernel, self.rows, self.n_jobs, self._gram = kernel, rows, n_jobs, Gram(rows)
        self.is_given = kernel.definition.quantity == "given"

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __getitem__(self, some: Any) -> Self:
        """The same kernel among some of the rows."""
        rows = self.rows[some][:, some] if self.is_given else self.rows[some]
        return type(self)(self.kernel, rows, self.n_jobs)

    def block(self, others: Rows | None = None, dtype: Any = np.float64) -> NDArray[Any]:
        """A new array, as [row][other row]. Without others, it is the whole matrix."""
        if self.is_given:
            return np.array(self.rows if others is None else others.T, dtype, order="C")
        return kernel_matrix(self.kernel, self._gram, others, dtype, self.n_jobs)

    def diagonal(self) -> Floats:
        parts = chunks(self.rows, _DIAGONAL_ROWS)
        return np.concatenate([kernel_matrix(self.kernel, p).diagonal().copy() for p in parts])

    def matmat(self, columns: Floats) -> Floats:
        """The matrix times some columns, in float64, without writing it out."""
        zeros = np.zeros(columns.shape[1])
        sums = Expansion(self.kernel, self._gram, sparse.csr_array(columns), zeros)
        return np.concatenate(list(sums.values(self.rows, self.n_jobs)))
