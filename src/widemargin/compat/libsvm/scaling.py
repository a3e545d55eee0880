"""Find the ranges of a file's features, and scale it by them."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat.libsvm.formats.examples import Examples
from widemargin.compat.libsvm.formats.ranges import RangeFile
from widemargin.compat.libsvm.formats.text import format_rows, spelled
from widemargin.data.phrases import listed
from widemargin.engine.parts import Ranges
from widemargin.engine.rows import Floats

_BLOCK_CELLS = 2**18


def feature_ranges(examples: Examples, lower: float, upper: float) -> Ranges:
    """The features that vary. A feature that a row leaves out is 0 there."""
    minima, maxima = (end(axis=0).toarray().ravel() for end in (examples.X.min, examples.X.max))
    columns = np.flatnonzero(minima != maxima)
    return Ranges(lower, upper, columns, minima[columns], maxima[columns])


def warn_of_unseen(examples: Examples, ranges: Ranges, path: Path) -> None:
    varying = feature_ranges(examples, ranges.lower, ranges.upper).columns
    if unseen := [str(index) for index in np.setdiff1d(varying, ranges.columns)]:
        warnings.warn(
            f"{path} has no range for these indices of {examples.name}, so they are scaled to 0: "
            f"{listed(unseen)}.",
            stacklevel=2,
        )


def scaled_lines(examples: Examples, ranges: RangeFile) -> Iterator[bytes]:
    """The scaled file. Every value is checked before the first line is given."""
    X, y, features = examples.X, examples.y, ranges.features
    if ranges.labels:
        y = _scaled(ranges.labels, y, np.zeros(len(y), np.intp))
    rows = np.arange(len(y)).repeat(np.diff(X.indptr))
    is_kept = np.isin(X.indices, features.columns)
    rows, places = rows[is_kept], np.searchsorted(features.columns, X.indices[is_kept])
    values = _scaled(features, X.data[is_kept], places)
    zeros = _scaled(features, np.zeros(len(features.columns)), np.arange(len(features.columns)))

    is_unsound = ~np.isfinite(y)
    is_unsound[rows[~np.isfinite(values)]] = True
    if is_unsound.any():
        raise examples.fault(
            is_unsound.argmax(), "is not finite once scaled. Check it against the ranges."
        )
    n_filled = len(y) * np.count_nonzero(zeros) - np.count_nonzero(zeros[places])
    if (n_values := n_filled + np.count_nonzero(values)) > X.nnz:
        warnings.warn(
            f"Scaling turns {X.nnz:,} stored values into {n_values:,}. "
            "If no feature is negative, -l 0 keeps the file sparse.",
            stacklevel=2,
        )
    return _lines(y, csr_array((values, (rows, places)), (len(y), len(zeros))), zeros, features)


def _scaled(ranges: Ranges, values: Floats, places: NDArray[np.intp]) -> Floats:
    """Scale values from these places in `ranges.columns`, rounding just as LIBSVM does."""
    lower, upper = ranges.lower, ranges.upper
    least, most = ranges.minima[places], ranges.maxima[places]
    with np.errstate(all="ignore"):
        between = lower + (upper - lower) * (values - least) / (most - least)
    return np.where(values == least, lower, np.where(values == most, upper, between))


def _lines(y: Floats, scaled: csr_array, zeros: Floats, features: Ranges) -> Iterator[bytes]:
    """`scaled` has the values that the file stored, and `zeros` stands in for the others."""
    step, width = 1 + _BLOCK_CELLS // max(len(zeros), 1), features.columns.max(initial=0) + 1
    for first in range(0, len(y), step):
        stored = scaled[first : first + step].tocoo()
        block = np.tile(zeros, (stored.shape[0], 1))
        block[stored.row, stored.col] = stored.data
        rows, places = np.nonzero(block)
        X = csr_array((block[rows, places], (rows, features.columns[places])), (len(block), width))
        heads = (spelled([label]) for label in y[first : first + step].tolist())
        yield b"".join(format_rows(heads, X, "%g"))
