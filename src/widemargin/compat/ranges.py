"""svm-scale's range files.

y                  optional: then the labels' limits, and their least and greatest values
x
lower upper
index min max      for each feature that varies
"""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from widemargin.compat.text import finite_number, open_text, spelled, worded_lines
from widemargin.data.limits import MAX_INDEX
from widemargin.engine.parts import Ranges
from widemargin.errors import InputError

_Line = tuple[int, list[str]]
_REMEDY = "Give a range file that svm-scale -s wrote."


@dataclass(frozen=True)
class RangeFile:
    features: Ranges
    labels: Ranges | None = None


def label_range(lower: float, upper: float, least: float, most: float) -> Ranges:
    return Ranges(lower, upper, np.zeros(1, np.intp), np.array([least]), np.array([most]))


def write_ranges(ranges: RangeFile, file: BinaryIO) -> None:
    x, y, lines = ranges.features, ranges.labels, []
    if y:
        lines += ["y", spelled([y.lower, y.upper]), spelled([*y.minima, *y.maxima])]
    lines += ["x", spelled([x.lower, x.upper])]
    lines += map(spelled, zip(x.columns, x.minima, x.maxima, strict=True))
    file.write("".join(f"{line}\n" for line in lines).encode())


def read_ranges(path: Path) -> RangeFile:
    lines = worded_lines(open_text(path, "a range file"))

    def following() -> _Line:
        if line := next(lines, None):
            return line
        raise InputError(f"{path}: ends too soon, and may be truncated. {_REMEDY}")

    labels, (number, words) = None, following()
    if words == ["y"]:
        limits = _numbers(path, following(), "lower upper")
        labels = label_range(*limits, *_numbers(path, following(), "min max"))
        number, words = following()
    if words != ["x"]:
        raise InputError(f"{path}, line {number}: should read 'x'. {_REMEDY}")
    lower, upper = _numbers(path, following(), "lower upper")

    spans: dict[int, tuple[float, float]] = {}
    for line in lines:
        index, least, most = _numbers(path, line, "index min max")
        if not (index.is_integer() and 0 <= index <= MAX_INDEX) or index in spans:
            raise InputError(
                f"{path}, line {line[0]}: the index {index:g} is repeated, or is not a whole "
                f"number from 0 to {MAX_INDEX:,}. {_REMEDY}"
            )
        spans[int(index)] = least, most
    columns = sorted(index for index, (least, most) in spans.items() if least != most)
    minima, maxima = np.array([spans[index] for index in columns]).reshape(-1, 2).T
    return RangeFile(Ranges(lower, upper, np.array(columns, np.intp), minima, maxima), labels)


def _numbers(path: Path, line: _Line, names: str) -> list[float]:
    number, words = line
    values = [value for value in map(finite_number, words) if value is not None]
    if not len(values) == len(words) == len(names.split()):
        raise InputError(f"{path}, line {number}: should hold the numbers '{names}'. {_REMEDY}")
    return values
