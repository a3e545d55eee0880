"""svm-scale's range files.

y                  optional: then the labels' limits, and their least and greatest values
x
lower upper
index min max      for each feature that varies
"""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.compat.text import finite_number, open_text, spelled, worded_lines
from widemargin.data.limits import MAX_INDEX
from widemargin.engine.rows import Floats
from widemargin.errors import InputError

_REMEDY = "Give a range file that svm-scale -s wrote."


class Ranges(NamedTuple):
    """Takes each column's minimum to `lower` and its maximum to `upper`, and other columns to 0."""

    lower: float
    upper: float
    columns: NDArray[np.intp]
    """Rising."""
    minima: Floats
    maxima: Floats
    clips: bool = False
    """Whether values are then held between the two, which no file can say."""
    labels: Sequence[float] = ()
    """If those are scaled too: their two limits, their minimum and their maximum."""


def write_ranges(ranges: Ranges, file: BinaryIO) -> None:
    lines = ["y", spelled(ranges.labels[:2]), spelled(ranges.labels[2:])] if ranges.labels else []
    lines += ["x", spelled([ranges.lower, ranges.upper])]
    lines += map(spelled, zip(ranges.columns, ranges.minima, ranges.maxima, strict=True))
    file.write("".join(f"{line}\n" for line in lines).encode())


def read_ranges(path: Path) -> Ranges:
    lines = list(worded_lines(open_text(path, "a range file")))

    def fault(place: int, complaint: str) -> InputError:
        if place >= len(lines):
            return InputError(f"{path}: ends too soon, and may be truncated. {_REMEDY}")
        return InputError(f"{path}, line {lines[place][0]}: {complaint}. {_REMEDY}")

    def words(place: int) -> list[str]:
        return lines[place][1] if place < len(lines) else []

    def numbers(place: int, names: str) -> list[float]:
        values = [value for value in map(finite_number, words(place)) if value is not None]
        if not len(values) == len(words(place)) == len(names.split()):
            raise fault(place, f"should hold the numbers '{names}'")
        return values

    labels = numbers(1, "lower upper") + numbers(2, "min max") if words(0) == ["y"] else []
    if words(start := 3 if labels else 0) != ["x"]:
        raise fault(start, "should read 'x'")
    lower, upper = numbers(start + 1, "lower upper")
    spans: dict[int, tuple[float, float]] = {}
    for place in range(start + 2, len(lines)):
        index, least, most = numbers(place, "index min max")
        if not (index.is_integer() and 0 <= index <= MAX_INDEX) or index in spans:
            wanted = f"a whole number from 0 to {MAX_INDEX:,}"
            raise fault(place, f"the index {index:g} is repeated, or is not {wanted}")
        spans[int(index)] = least, most
    columns = sorted(index for index, (least, most) in spans.items() if least != most)
    minima, maxima = np.array([spans[index] for index in columns]).reshape(-1, 2).T
    return Ranges(lower, upper, np.array(columns, np.intp), minima, maxima, labels=labels)
