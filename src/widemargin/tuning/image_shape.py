"""The shape of rows that are flattened images: as the user gives it, or as the values show."""

import re

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError

# All empirical.
_SHORTEST_SIDE = 6
_MOST_OBLONG = 2
_ALIKE = 0.2
_CELLS_EXAMINED = 500_000


def parse_image_shape(given: object) -> tuple[int, ...] | None:
    """Take `28x28`, `32x32x3` or a tuple. A single channel is left out."""
    if given is None:
        return None
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    sizes = re.split(r" *[x\N{MULTIPLICATION SIGN}] *", text.strip().lower())
    if len(sizes) not in (2, 3) or not all(re.fullmatch("[1-9][0-9]{0,4}", n) for n in sizes):
        raise InputError(
            f"image cannot be {given!r}. Give the height, the width and perhaps the channels, "
            "such as 28x28 or 32x32x3."
        )
    return tuple(map(int, sizes[:2] if sizes[2:] == ["1"] else sizes))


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
