"""The program svm-scale: finds the ranges of a file's features, and scales it by them.

A range file has the line x, the lower and upper limits, and "index min max" for each feature that
varies. If labels are scaled too, it starts with the line y, their limits, and their "min max".
"""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from widemargin.compat import text
from widemargin.compat.options import UsageError, check_output, number, take_flags
from widemargin.data.atomic import atomic_write
from widemargin.data.limits import MAX_INDEX
from widemargin.data.phrases import listed
from widemargin.engine.rows import Floats, Indices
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
_FLAGS: dict[str, Any] = {"l": [number], "u": [number], "y": [number] * 2, "s": [Path], "r": [Path]}


class Ranges(NamedTuple):
    """Takes each column's minimum to `lower` and its maximum to `upper`, and other columns to 0."""

    lower: float
    upper: float
    columns: Indices
    """Rising."""
    minima: Floats
    maxima: Floats
    labels: Sequence[float] = ()
    """If those are scaled too: their two limits, their minimum and their maximum."""


def run(words: list[str]) -> Iterable[str]:
    flags = {name[0]: values for name, values in take_flags(words, _FLAGS)}
    if "r" in flags and "s" in flags:
        raise InputError("-s saves new ranges, and -r uses old ones. Give one or the other.")
    if len(words) != 1:
        raise UsageError("Name one data file, after any options.")
    [lower], [upper], y_limits = flags.get("l", [-1.0]), flags.get("u", [1.0]), flags.get("y")
    if lower >= upper or (y_limits and y_limits[0] >= y_limits[1]):
        raise InputError("A lower limit must be below its upper limit. Check -l, -u and -y.")

    examples = text.read_examples(data := Path(words[0]))
    minima, maxima = (end(axis=0).toarray().ravel() for end in (examples.X.min, examples.X.max))
    varying = np.flatnonzero(minima != maxima)  # A feature that a row leaves out is 0 there.
    ranges = Ranges(lower, upper, varying, minima[varying], maxima[varying])
    for saved in flags.get("r", ()):
        ranges = read_ranges(saved)
        if unseen := [str(index) for index in np.setdiff1d(varying, ranges.columns)]:
            cause = f"{saved} has no range for these indices of {examples.name}"
            warnings.warn(f"{cause}, so they are scaled to 0: {listed(unseen)}.", stacklevel=1)
    if y_limits and not ranges.labels:
        ranges = ranges._replace(labels=(*y_limits, examples.y.min(), examples.y.max()))
    if 0 in examples.X.indices:
        message = "Index 0 is scaled as any other feature, which spoils a precomputed kernel."
        warnings.warn(f"{message} LIBSVM counts features from 1.", stacklevel=1)

    lines = scaled_lines(examples, ranges)
    for saved in flags.get("s", ()):
        check_output(saved, data)
        with atomic_write(saved) as file:
            write_ranges(ranges, file)
    sys.stdout.buffer.writelines(lines)
    return ()


def write_ranges(ranges: Ranges, file: BinaryIO) -> None:
    labels, spans = ranges.labels, zip(ranges.columns, ranges.minima, ranges.maxima, strict=True)
    lines = ["y", text.spelled(labels[:2]), text.spelled(labels[2:])] if labels else []
    lines += ["x", text.spelled([ranges.lower, ranges.upper]), *map(text.spelled, spans)]
    file.write("".join(f"{line}\n" for line in lines).encode())


def read_ranges(path: Path) -> Ranges:
    lines = [*text.worded_lines(text.open_text(path, "a range file")), (0, [])]

    def fault(place: int, complaint: str) -> InputError:
        line = lines[place][0]
        cause = f", line {line}: {complaint}" if line else ": ends too soon, and may be truncated"
        return InputError(f"{path}{cause}. Give a range file that svm-scale -s wrote.")

    def numbers(place: int, names: str) -> list[float]:
        if len(values := text.finite_numbers(lines[place][1])) != len(names.split()):
            raise fault(place, f"should hold the numbers '{names}'")
        return values

    labels = numbers(1, "lower upper") + numbers(2, "min max") if lines[0][1] == ["y"] else []
    if lines[start := 3 if labels else 0][1] != ["x"]:
        raise fault(start, "should read 'x'")
    lower, upper = numbers(start + 1, "lower upper")
    spans: dict[float, tuple[float, float]] = {}
    for place in range(start + 2, len(lines) - 1):
        index, least, most = numbers(place, "index min max")
        if not (index.is_integer() and 0 <= index <= MAX_INDEX) or index in spans:
            wanted = f"a whole number from 0 to {MAX_INDEX:,}"
            raise fault(place, f"the index {index:g} is repeated, or is not {wanted}")
        spans[index] = least, most
    varying = [(index, *span) for index, span in sorted(spans.items()) if span[0] != span[1]]
    columns, minima, maxima = np.reshape(varying, (-1, 3)).T
    return Ranges(lower, upper, columns.astype(np.intp), minima, maxima, labels)


def scaled_lines(examples: text.Examples, ranges: Ranges) -> Iterator[bytes]:
    """The scaled file. Every value is checked before the first line is given."""
    X, (lower, upper, columns, minima, maxima, labels) = examples.X, ranges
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


def _lines(y: Floats, scaled: csr_array, zeros: Floats, columns: Indices) -> Iterator[bytes]:
    """`scaled` has the values that the file stored, and `zeros` stands in for the others."""
    step, width = 1 + _BLOCK_CELLS // max(len(zeros), 1), columns.max(initial=0) + 1
    for first in range(0, len(y), step):
        stored = scaled[first : first + step].tocoo()
        block = np.tile(zeros, (stored.shape[0], 1))
        block[stored.row, stored.col] = stored.data
        rows, places = np.nonzero(block)
        X = csr_array((block[rows, places], (rows, columns[places])), (len(block), width))
        heads = (text.spelled([label]) for label in y[first : first + step].tolist())
        yield b"".join(text.format_rows(heads, X, "%g"))
