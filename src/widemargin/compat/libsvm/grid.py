"""svm-grid's search over powers of two, and its log."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from widemargin.compat.libsvm.formats.model import REGRESSORS
from widemargin.compat.libsvm.formats.text import finite_number, open_text, worded_lines
from widemargin.compat.libsvm.prediction import Scores
from widemargin.compat.libsvm.problem import Problem
from widemargin.compat.libsvm.validation import Candidate, cross_validate
from widemargin.data.phrases import quoted
from widemargin.errors import InputError

_LARGEST_EXPONENT = 1000
_MOST_STEPS = 1000

Axis = Sequence[float] | Sequence[None]
"""Exponents of two. [None] leaves the parameter at svm-train's default."""


class Point(NamedTuple):
    log2c: float | None
    log2g: float | None

    def given(self) -> dict[str, float]:
        """The exponents that are searched, under the letters c and g."""
        return {name: value for name, value in zip("cg", self, strict=True) if value is not None}


Rates = Mapping[Point, float]
"""The cross-validated accuracy in percent, or in regression the mean squared error."""


def axis(flag: str, text: str) -> Axis:
    """The exponents that BEGIN,END,STEP stands for."""
    if text == "null":
        return [None]
    match [finite_number(word) for word in text.split(",")]:
        case [float(begin), float(end), float(step)] if (
            step
            and 0 <= (end - begin) / step < _MOST_STEPS
            and max(abs(begin), abs(end)) <= _LARGEST_EXPONENT
        ):
            count = math.floor((end - begin) / step + 1e-9) + 1
            return [round(begin + place * step, 12) for place in range(count)]
    raise InputError(
        f"{flag} takes null, or BEGIN,END,STEP as in -5,15,2, not {quoted(text)}. The steps must "
        f"reach END, {_MOST_STEPS:,} at most, between -{_LARGEST_EXPONENT} and {_LARGEST_EXPONENT}."
    )


def search(problem: Problem, points: Sequence[Point], n_folds: int) -> Iterator[Rates]:
    """The rates, one gamma at a time. A point that cannot be fitted gets a warning instead."""
    options, truth = problem.options, problem.examples.y
    candidates = {
        Candidate(
            options.cost if point.log2c is None else 2.0**point.log2c,
            options.gamma if point.log2g is None else 2.0**point.log2g,
        ): point
        for point in points
    }
    for outcomes in cross_validate(problem, candidates, n_folds):
        rates = {}
        for candidate, outcome in outcomes.items():
            point = candidates[candidate]
            if isinstance(outcome, ValueError):
                warnings.warn(f"Leaving out {_coordinates(point)}. {outcome}", stacklevel=2)
            else:
                # Six digits, as svm-train prints them and as a log holds them.
                rates[point] = float(f"{Scores.of(truth, outcome).rate(options.formulation):g}")
        yield rates


def best_point(rates: Rates, formulation: str) -> Point:
    """Among equal rates, the lowest C and then the lowest gamma: the smoothest model."""
    sign = 1 if formulation in REGRESSORS else -1
    return min(rates, key=lambda point: (sign * rates[point], *point.given().values()))


def log_text(rates: Rates) -> str:
    return "".join(f"{_coordinates(point)} rate={rate}\n" for point, rate in rates.items())


def read_log(path: Path, like: Point) -> dict[Point, float]:
    """The rates in an earlier search's log, which must have searched the same parameters."""
    if path.is_file() and path.stat().st_size == 0:
        return {}
    rates, keys = {}, {"rate", *(f"log2{name}" for name in like.given())}
    for number, words in worded_lines(open_text(path, "the file that svm-grid -out wrote")):
        pairs = (word.partition("=") for word in words)
        fields = {
            key: value for key, _, text in pairs if (value := finite_number(text)) is not None
        }
        point = Point(fields.get("log2c"), fields.get("log2g"))
        if fields.keys() != keys or max(map(abs, point.given().values())) > _LARGEST_EXPONENT:
            raise InputError(
                f"{path}, line {number}: should read like '{log_text({like: 95.5}).strip()}'. "
                "Remove the line, or resume from a search of the same parameters."
            )
        rates[point] = fields["rate"]
    return rates


def _coordinates(point: Point) -> str:
    return " ".join(f"log2{name}={value}" for name, value in point.given().items())
