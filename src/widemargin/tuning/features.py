"""The feature matrix: checked, and held dense or sparse as its values suggest."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, get_tags

from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError
from widemargin.io.phrases import quoted
from widemargin.schema.words import NUMBER
from widemargin.tuning.cells import as_cells, categories_of, is_complete, text_columns

# Empirical: text is far past both bounds, while images and one-hot tables are short of one.
_WIDE = 1000
_NEARLY_EMPTY = 0.05
_STRAY_SHARE = 0.05
_LARGEST_DENSE_COPY = 4 * 2**30


def check_features(X: Any, source: str) -> Rows:
    """Numbers, or objects if there is text. Dense rows may have NaN for a missing cell."""
    try:
        X = _as_array(X)
    except (TypeError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".:")
        raise InputError(
            f"{source} is not a table of numbers and text: {cause}. Give one row for each sample."
        ) from error
    if not is_complete(X) and len(faults := _unusable_cells(X)):
        row, column = faults[0]
        raise InputError(
            f"{source} has {X[row, column]} in row {row + 1}, column {column + 1}. "
            "Replace it with a finite number, or remove the row."
        )
    return X.view(np.uint8) if X.dtype == bool and not is_sparse(X) else X


def _unusable_cells(X: Rows) -> Any:
    if not is_sparse(X):
        return np.argwhere((np.inf == X) | (-np.inf == X))
    cells = sparse.coo_array(X)
    return np.column_stack(cells.coords)[~np.isfinite(cells.data)]


def _as_array(X: Any) -> Rows:
    try:
        return check_array(X, accept_sparse="csr", ensure_all_finite=False)
    except (TypeError, ValueError):
        cells = check_array(as_cells(X), dtype=object, ensure_all_finite=False, copy=True)
    text = text_columns(cells)
    for at in range(cells.shape[1]):
        cells[:, at] = _checked_text(cells[:, at], at) if at in text else cells[:, at].astype(float)
    return cells if text else cells.astype(float)


def _checked_text(cells: NDArray[Any], at: int) -> NDArray[Any]:
    """As in a file, a column of numbers with a stray word is an error and no category."""
    names = categories_of(cells)
    words = [name for name in names if name and not NUMBER.fullmatch(name)]
    if 0 < len(words) < _STRAY_SHARE * len(names) < len(names) - names.count("") - len(words):
        raise ValueError(f"column {at + 1} holds numbers, but also {quoted(words[0])}")
    return np.array([name or np.nan for name in names], object)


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
