"""Feature matrices in the forms that the core reads."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from widemargin import _core
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.tasks import portion

Rows: TypeAlias = Any
"""A two-dimensional NumPy array, `ScaledBytes` or SciPy's CSR, of finite numbers."""

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

DTYPES = (np.float64, np.float32, np.uint8)
"""The core reads these as they are. Others become the first."""


def is_sparse(X: Rows) -> bool:
    """SciPy loads `sparse` on first use, so dense rows never wait for it."""
    return type(X) is not np.ndarray and hasattr(type(X), "nnz")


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
        X = np.ascontiguousarray(X, X.dtype if X.dtype in DTYPES else np.float64)
        return _core.Matrix.dense(X if X.flags.aligned else X.copy())
    starts, columns, values = compressed(X)
    return _core.Matrix.sparse(starts, columns, values.astype(np.float64, copy=False), X.shape[1])


def compressed(X: Rows) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]:
    """Where each row starts, and the columns and values, as CSR has them. X may be dense."""
    if is_sparse(X):
        X = canonical(X)
        starts, columns, values = X.indptr, X.indices[: X.nnz], X.data[: X.nnz]
    else:
        starts = np.r_[0, (is_set := X != 0).sum(axis=1).cumsum()]
        columns = np.broadcast_to(np.arange(X.shape[1], dtype=np.int32), X.shape)[is_set]
        values = X[is_set]
    packed = np.ascontiguousarray
    return packed(starts, np.int64), packed(columns, np.int32), packed(values)


def stored_like(X: Rows, model: Rows) -> Rows:
    """X as dense rows or sparse ones, whichever `model` is."""
    if not is_sparse(model):
        return dense(X)
    return X if is_sparse(X) else scipy.sparse.csr_array(X)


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


def in_chunks(function: Callable[[Rows], NDArray[Any]], X: Rows, size: float) -> NDArray[Any]:
    """`function(X)`, an array with something for each row, from about `size` rows at a time."""
    return function(X) if X.shape[0] <= size else np.concatenate([*map(function, chunks(X, size))])


@np.errstate(over="ignore", invalid="ignore")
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
