"""The feature matrix: checked, and held dense or sparse as its values suggest."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, get_tags

from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError

# Empirical: text is far past both bounds, while images and one-hot tables are short of one.
_WIDE = 1000
_NEARLY_EMPTY = 0.05
_LARGEST_DENSE_COPY = 4 * 2**30


def check_features(X: Any, source: str) -> Rows:
    try:
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".:")
        raise InputError(
            f"{source} is not a table of numbers: {cause}. Give one row for each sample."
        ) from error
    if X.dtype.kind == "f" and not np.isfinite(X.data if is_sparse(X) else X).all():
        cells = sparse.coo_array(X)
        first = np.argmin(np.isfinite(cells.data))
        raise InputError(
            f"{source} has {cells.data[first]} in row {cells.row[first] + 1}, column "
            f"{cells.col[first] + 1}. Replace it with a finite number, or remove the row."
        )
    return X.view(np.uint8) if X.dtype == bool and not is_sparse(X) else X


def is_wide_and_empty(X: Rows) -> bool:
    n_rows, n_features = X.shape
    if n_features <= _WIDE:
        return False
    filled = np.count_nonzero(X.data if is_sparse(X) else X)
    return bool(filled < _NEARLY_EMPTY * n_rows * n_features)


def keeps_zeros(scales: Iterable[str], pcas: Iterable[float | None]) -> bool:
    """Whether this preprocessing can work on sparse rows."""
    return set(scales) <= {"maxabs", "none"} and all(pca is None or pca >= 1 for pca in pcas)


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


def rows_for(model: Any, parts: Sequence[Rows], source: str) -> Rows:
    """Stack new rows in a form that a fitted model, perhaps a pipeline, can take."""
    first = model[0] if hasattr(model, "steps") else model
    as_sparse = get_tags(first).input_tags.sparse and all(map(is_wide_and_empty, parts))
    blocks = [stored(part, as_sparse=as_sparse, source=source) for part in parts]
    if len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, format="csr") if as_sparse else np.concatenate(blocks)
