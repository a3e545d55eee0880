"""The program svm-scale: finds the ranges of a file's features, and scales it by them."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat import Progress
from widemargin.compat.examples import Examples, read_examples
from widemargin.compat.flags import Flag, UnknownFlagError, UsageError, check_distinct, split_flags
from widemargin.compat.ranges import RangeFile, label_range, read_ranges, write_ranges
from widemargin.compat.text import format_rows, spelled
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import listed
from widemargin.engine.parts import Ranges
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
    given, words = split_flags(arguments, {"y": 2})
    flags = _checked(given)
    if len(words) != 1:
        raise UsageError("Name one data file, after any options.")
    lower = flags["l"].number() if "l" in flags else -1.0
    upper = flags["u"].number() if "u" in flags else 1.0
    y_limits = (flags["y"].number(0), flags["y"].number(1)) if "y" in flags else None
    if lower >= upper or (y_limits and y_limits[0] >= y_limits[1]):
        raise InputError("A lower limit must be below its upper limit. Check -l, -u and -y.")

    examples = read_examples(Path(words[0]))
    if "r" in flags:
        saved = Path(flags["r"].values[0])
        ranges = read_ranges(saved)
        warn_of_unseen(examples, ranges.features, saved)
    else:
        ranges = RangeFile(feature_ranges(examples, lower, upper))
    if y_limits and not ranges.labels:
        labels = label_range(*y_limits, examples.y.min(), examples.y.max())
        ranges = replace(ranges, labels=labels)
    if 0 in examples.X.indices:
        message = "Index 0 is scaled as any other feature, which spoils a precomputed kernel."
        warnings.warn(f"{message} LIBSVM counts features from 1.", stacklevel=1)

    lines = scaled_lines(examples, ranges)
    if "s" in flags:
        saved = Path(flags["s"].values[0])
        check_distinct(saved, Path(words[0]))
        with atomic_write(saved) as file:
            write_ranges(ranges, file)
    sys.stdout.buffer.writelines(lines)


def _checked(given: Sequence[Flag]) -> dict[str, Flag]:
    for flag in given:
        if flag.letter not in {"l", "u", "y", "s", "r"}:
            raise UnknownFlagError(flag.name)
    flags = {flag.letter: flag for flag in given}
    if "r" in flags and "s" in flags:
        raise InputError("-s saves new ranges, and -r uses old ones. Give one or the other.")
    return flags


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
