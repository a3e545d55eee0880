"""Feature matrices in the forms that the core reads."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin import _core
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.watch import portion

Rows: TypeAlias = Any
"""A two-dimensional NumPy array, `ScaledBytes` or SciPy's CSR, of finite numbers."""

Floats = NDArray[np.float64]

DTYPES = (np.float64, np.float32, np.uint8)
"""The core reads these as they are. Others become the first."""


def is_sparse(X: Rows) -> bool:
    return sparse.issparse(X)


def dense(X: Rows) -> Any:
    return X.toarray() if is_sparse(X) else X


def written_out(X: Rows) -> Rows:
    return np.asarray(X) if isinstance(X, ScaledBytes) else X


def canonical(X: Rows) -> Rows:
    """Sparse rows with each column at most once in a row, and in order."""
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def lowest(X: Rows) -> float:
    if isinstance(X, ScaledBytes):
        return float(np.asarray(ScaledBytes(X.values.min(axis=0)[None], X.terms)).min())
    return float((canonical(X).data if is_sparse(X) else X).min(initial=0))


def as_matrix(X: Rows) -> _core.Matrix:
    if isinstance(X, ScaledBytes):
        return _core.Matrix.scaled(np.ascontiguousarray(X.values), X.terms)
    if not is_sparse(X):
        dtype = np.dtype(X.dtype if X.dtype in DTYPES else np.float64)
        return _core.Matrix.dense(np.require(X, dtype, ["C_CONTIGUOUS", "ALIGNED"]))
    X = canonical(X)
    return _core.Matrix.sparse(
        np.ascontiguousarray(X.indptr, np.int64),
        np.ascontiguousarray(X.indices[: X.nnz], np.int32),
        np.ascontiguousarray(X.data[: X.nnz], np.float64),
        X.shape[1],
    )


def stored_like(X: Rows, model: Rows) -> Rows:
    """X as dense rows or sparse ones, whichever `model` is."""
    if is_sparse(X) == is_sparse(model):
        return X
    return X.toarray() if is_sparse(X) else sparse.csr_array(X)


def row_size(X: Rows) -> float:
    """The mean number of stored values in a row."""
    return float(X.size / max(X.shape[0], 1))


def chunks(X: Rows, size: float) -> Iterator[Rows]:
    """X in runs of about `size` rows, each reported as its portion of the work."""
    height, step = X.shape[0], max(int(size), 1)
    if height <= step:
        yield X
        return
    for first in range(0, height, step):
        with portion(first / height, min(step, height - first) / height):
            yield X[first : first + step]


def variance(X: Rows) -> float:
    """The variance of all of X's values, in float64, without widening X as a whole."""
    X = canonical(X) if is_sparse(X) else X

    def blocks() -> Iterator[Any]:
        rows = X.data[:, None] if is_sparse(X) else X
        step = 1 + 2**16 // rows.shape[1]
        return (np.asarray(rows[first : first + step]) for first in range(0, len(rows), step))

    count = X.shape[0] * X.shape[1]
    mean = sum(block.sum(dtype=np.float64) for block in blocks()) / np.float64(count)
    squares = (count - X.size) * mean**2
    for block in blocks():
        deviations = block - mean
        squares += np.einsum("ij,ij", deviations, deviations)
    return float(squares / count)
