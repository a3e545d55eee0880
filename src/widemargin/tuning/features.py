"""What the values say of the features: whether to hold them sparse, and if they are images."""

import math

import numpy as np
from numpy.typing import NDArray

from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.engine.resources import resident_bytes, room, thread_count
from widemargin.engine.rows import Rows, is_sparse
from widemargin.engine.training import working_bytes
from widemargin.errors import InputError
from widemargin.validation.outliers import usual_range

# All empirical.
_SPARE_BYTES = 48 * 2**20
"""For the libraries that are still to be imported, the results and the report."""
_SHORTEST_SIDE, _MOST_OBLONG, _ALIKE = 6, 2, 0.2
_CELLS_EXAMINED = 500_000


def has_outliers(X: Table | Rows) -> bool:
    """Whether a few far values would flatten the rest of some column. Bytes cannot lie that far."""
    if is_sparse(X) or X.dtype == np.uint8:
        return False
    columns = (
        X.T if isinstance(X, np.ndarray) else (c for f, c in X.items() if f.kind is Kind.NUMBER)
    )
    ranges = ((column, *usual_range(column)) for column in columns)
    return any(np.any((column < low) | (column > high)) for column, low, high in ranges)


def require_bytes(
    X: Rows, threads: int | None, source: str, *, copies: int, beside: int = 0
) -> None:
    """`copies` is the bytes that the work holds for each value of X, outside the engine."""
    need = copies * X.size + beside + working_bytes(X, thread_count(threads)) + _SPARE_BYTES
    if need > room():
        # With a margin, since the next run's own size will differ a little.
        megabytes = 50 * math.ceil(1.05 * (resident_bytes() + need) / 2**20 / 50)
        raise InputError(
            f"{source} does not fit in the memory given: the process needs about {megabytes}MB. "
            "Allow that much or more, or use fewer rows."
        )


def guess_image_shape(X: Rows) -> tuple[int, int] | None:
    """Find the width at which each value resembles the one beside it and the one below it.

    In a spectrum or a time series, likeness only fades with distance. In an image it falls over
    half a line and returns after a whole one.
    """
    n_rows, n_features = X.shape
    widths = [
        width
        for width in range(_SHORTEST_SIDE, n_features // _SHORTEST_SIDE + 1)
        if n_features % width == 0 and 1 / _MOST_OBLONG <= n_features / width**2 <= _MOST_OBLONG
    ]
    if is_sparse(X) or not widths:
        return None
    values = X[:: max(1, min(X.size // _CELLS_EXAMINED, n_rows // 10))].astype(np.float64)
    values /= np.abs(values).max() or 1
    values -= values.mean(axis=0)
    width = max(widths, key=lambda width: _likeness(values, width))
    below = _likeness(values, width)
    if min(below, _likeness(values, 1)) > _ALIKE and below > _likeness(values, width // 2) + 0.1:
        return n_features // width, width
    return None


def _likeness(centred: NDArray[np.float64], distance: int) -> float:
    """The correlation between columns that lie this far apart."""
    return float(np.sum(centred[:, distance:] * centred[:, :-distance]) / (np.sum(centred**2) or 1))
