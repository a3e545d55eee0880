"""Whether rows are held dense or sparse."""

import numpy as np
from scipy import sparse

from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError

# All empirical.
_WIDE, _NEARLY_EMPTY = 1000, 0.05
"""Text is far past both bounds, while images and one-hot tables are short of one."""
_LARGEST_DENSE_COPY = 4 * 2**30


def is_wide_and_empty(X: Rows) -> bool:
    n_rows, n_features = X.shape
    if n_features <= _WIDE or isinstance(X, Table):
        return False
    filled = np.count_nonzero(X.data if is_sparse(X) else X)
    return bool(filled < _NEARLY_EMPTY * n_rows * n_features)


def stored(X: Rows, *, as_sparse: bool, source: str) -> Rows:
    if as_sparse:
        return sparse.csr_array(X, dtype=X.dtype if X.dtype.kind == "f" else np.float64)
    if not is_sparse(X):
        return X
    size = X.shape[0] * X.shape[1] * X.dtype.itemsize
    if size > _LARGEST_DENSE_COPY and is_wide_and_empty(X):
        raise InputError(
            f"{source} is nearly all zeros, and would take {size / 2**30:,.1f} GB once centred. "
            "Use the scale maxabs or none, and give pca only as a whole number."
        )
    return X.toarray()
