"""The program svm-scale: finds the ranges of a file's features, and scales it by them."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat import Progress
from widemargin.compat.options import UsageError, check_distinct, split_flags
from widemargin.compat.ranges import Ranges, read_ranges, write_ranges
from widemargin.compat.text import Examples, format_rows, read_examples, spelled
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import listed
from widemargin.engine.rows import Floats
from widemargin.errors import InputError

USAGE = """\
Usage: svm-scale [options] data_filename

Scale each feature to a range, and print the scaled file.

  -l LOWER         where a feature's least value goes; default -1
  -u UPPER         where its greatest value goes; default 1
  -y LOWER UPPER   scale the labels too
  -s FILE          save the ranges, to scale a test file by later
  -r FILE          scale by saved ranges and their limits"""


_BLOCK_CELLS = 2**18


def run(arguments: Sequence[str], progress: Progress) -> None:
    given, words = split_flags(arguments, "luysr")
    flags = {flag.letter: flag for flag in given}
    if "r" in flags and "s" in flags:
        raise InputError("-s saves new ranges, and -r uses old ones. Give one or the other.")
    if len(words) != 1:
        raise UsageError("Name one data file, after any options.")
    lower = flags["l"].number() if "l" in flags else -1.0
    upper = flags["u"].number() if "u" in flags else 1.0
    y_limits = (flags["y"].number(0), flags["y"].number(1)) if "y" in flags else None
    if lower >= upper or (y_limits and y_limits[0] >= y_limits[1]):
        raise InputError("A lower limit must be below its upper limit. Check -l, -u and -y.")

    examples = read_examples(Path(words[0]))
    minima, maxima = (end(axis=0).toarray().ravel() for end in (examples.X.min, examples.X.max))
    varying = np.flatnonzero(minima != maxima)  # A feature that a row leaves out is 0 there.
    ranges = Ranges(lower, upper, varying, minima[varying], maxima[varying])
    if "r" in flags:
        ranges = read_ranges(saved := Path(flags["r"].values[0]))
        if unseen := [str(index) for index in np.setdiff1d(varying, ranges.columns)]:
            cause = f"{saved} has no range for these indices of {examples.name}"
            warnings.warn(f"{cause}, so they are scaled to 0: {listed(unseen)}.", stacklevel=1)
    if y_limits and not ranges.labels:
        ranges = ranges._replace(labels=(*y_limits, examples.y.min(), examples.y.max()))
    if 0 in examples.X.indices:
        message = "Index 0 is scaled as any other feature, which spoils a precomputed kernel."
        warnings.warn(f"{message} LIBSVM counts features from 1.", stacklevel=1)

    lines = scaled_lines(examples, ranges)
    if "s" in flags:
        check_distinct(saved := Path(flags["s"].values[0]), Path(words[0]))
        with atomic_write(saved) as file:
            write_ranges(ranges, file)
    sys.stdout.buffer.writelines(lines)


def scaled_lines(examples: Examples, ranges: Ranges) -> Iterator[bytes]:
    """The scaled file. Every value is checked before the first line is given."""
    X, (lower, upper, columns, minima, maxima, _, labels) = examples.X, ranges
    y = _scaled(examples.y, *labels) if labels else examples.y
    rows = np.arange(len(y)).repeat(np.diff(X.indptr))
    is_kept = np.isin(X.indices, columns)
    rows, places = rows[is_kept], np.searchsorted(columns, X.indices[is_kept])
    values = _scaled(X.data[is_kept], lower, upper, minima[places], maxima[places])
    zeros = _scaled(np.zeros(len(columns)), lower, upper, minima, maxima)

    is_sound = np.isfinite(y)
    is_sound[rows[~np.isfinite(values)]] = False
    examples.require(is_sound, "is not finite once scaled. Check it against the ranges.")
    n_filled = len(y) * np.count_nonzero(zeros) - np.count_nonzero(zeros[places])
    if (n_values := n_filled + np.count_nonzero(values)) > X.nnz:
        cause = f"Scaling turns {X.nnz:,} stored values into {n_values:,}."
        warnings.warn(f"{cause} If no feature is negative, -l 0 keeps it sparse.", stacklevel=2)
    return _lines(y, csr_array((values, (rows, places)), (len(y), len(zeros))), zeros, columns)


def _scaled(values: Floats, lower: float, upper: float, least: Any, most: Any) -> Floats:
    """This rounds just as LIBSVM does."""
    with np.errstate(all="ignore"):
        between = lower + (upper - lower) * (values - least) / (most - least)
    return np.where(values == least, lower, np.where(values == most, upper, between))


def _lines(
    y: Floats, scaled: csr_array, zeros: Floats, columns: NDArray[np.intp]
) -> Iterator[bytes]:
    """`scaled` has the values that the file stored, and `zeros` stands in for the others."""
    step, width = 1 + _BLOCK_CELLS // max(len(zeros), 1), columns.max(initial=0) + 1
    for first in range(0, len(y), step):
        stored = scaled[first : first + step].tocoo()
        block = np.tile(zeros, (stored.shape[0], 1))
        block[stored.row, stored.col] = stored.data
        rows, places = np.nonzero(block)
        X = csr_array((block[rows, places], (rows, columns[places])), (len(block), width))
        heads = (spelled([label]) for label in y[first : first + step].tolist())
        yield b"".join(format_rows(heads, X, "%g"))
