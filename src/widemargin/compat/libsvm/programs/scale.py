"""`widemargin svm-scale`."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from widemargin.compat.libsvm.flags import (
    Flag,
    UnknownFlagError,
    UsageError,
    check_distinct,
    split_flags,
)
from widemargin.compat.libsvm.formats.examples import read_examples
from widemargin.compat.libsvm.formats.ranges import (
    RangeFile,
    label_range,
    read_ranges,
    write_ranges,
)
from widemargin.compat.libsvm.programs import Progress
from widemargin.compat.libsvm.scaling import feature_ranges, scaled_lines, warn_of_unseen
from widemargin.data.atomic import atomic_write
from widemargin.errors import InputError

USAGE = """\
Usage: svm-scale [options] data_filename

Scale each feature to a range, and print the scaled file.

  -l LOWER         where a feature's least value goes; default -1
  -u UPPER         where its greatest value goes; default 1
  -y LOWER UPPER   scale the labels too
  -s FILE          save the ranges, to scale a test file by later
  -r FILE          scale by saved ranges and their limits"""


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
