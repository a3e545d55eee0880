"""The program svm-grid: a search over powers of two, and its log."""

import math
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from widemargin.compat import Progress
from widemargin.compat.examples import read_examples
from widemargin.compat.flags import UsageError, check_distinct, split_flags
from widemargin.compat.model import REGRESSORS
from widemargin.compat.options import Options, training_options
from widemargin.compat.prediction import Scores
from widemargin.compat.problem import Problem
from widemargin.compat.text import finite_number, open_text, worded_lines
from widemargin.compat.validation import cross_validate
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import quoted
from widemargin.errors import InputError

USAGE = """\
Usage: svm-grid [grid_options] [svm_options] dataset

Cross-validate powers of two for C and gamma. The last line gives the best C, gamma and rate.

  -log2c BEGIN,END,STEP   the exponents of C; default -5,15,2; null for svm-train's C
  -log2g BEGIN,END,STEP   the exponents of gamma; default 3,-15,-2; null for svm-train's gamma
  -v N                    folds; default 5
  -out FILE               the log; default NAME.out; null for none
  -png FILE               the contour plot; default NAME.png
  -gnuplot null           draw no plot; a path here has no effect
  -svmtrain PATH          accepted, and has no effect
  -resume [FILE]          skip the points in an earlier log of this data; default NAME.out

Any other option is svm-train's, except -c and -g."""

_OWN_FLAGS = ("-log2c", "-log2g", "-out", "-png", "-gnuplot", "-svmtrain", "-resume")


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


def run(arguments: Sequence[str], progress: Progress) -> None:
    *words, last = arguments
    data = Path(last)
    options, own = _parse(words, data.name)
    log2c = axis("-log2c", own["-log2c"]) if "-log2c" in own else range(-5, 16, 2)
    log2g = axis("-log2g", own["-log2g"]) if "-log2g" in own else range(3, -16, -2)
    log = None if own.get("-out") == "null" else Path(own.get("-out", f"{data.name}.out"))
    plot = None if own.get("-gnuplot") == "null" else Path(own.get("-png", f"{data.name}.png"))
    problem, formulation = Problem.of(read_examples(data), options), options.formulation
    points = [Point(c, g) for g in log2g for c in log2c]
    for output in filter(None, (log, plot)):
        check_distinct(output, data)
    rates: dict[Point, float] = {}
    if is_continued := "-resume" in own:
        _report("resumed", read_log(Path(own["-resume"]), like=points[0]), rates, formulation)

    remaining = [point for point in points if point not in rates]
    # On a terminal, the result lines would run into the bar.
    with progress("Searching", options.quiet or sys.stdout.isatty()):
        for found in search(problem, remaining, options.folds or 5):
            _report("local", found, rates, formulation)
            if log:
                _log(log, found, is_continued)
            is_continued = True
    if not rates:
        raise InputError("No point of the grid could be fitted. Scale the features.")
    best = best_point(rates, formulation)
    print(*(2.0**exponent for exponent in best.given().values()), rates[best])
    columns, rows = (sorted(x for x in each if x is not None) for each in (log2c, log2g))
    if plot and min(len(columns), len(rows)) > 1:
        from widemargin.compat.contour import draw_contours

        measure = "mean squared error" if formulation in REGRESSORS else "accuracy (%)"
        title = f"{' '.join(repr(data.name)[1:-1].split())}: cross-validated {measure}"
        with atomic_write(plot) as file:
            draw_contours(rates, best, columns, rows[::-1], title, file)


def _log(path: Path, found: Rates, is_continued: bool) -> None:
    """The log is whole after each gamma, so an interrupted search can be resumed."""
    earlier = path.read_bytes().splitlines() if is_continued and path.is_file() else []
    with atomic_write(path) as file:
        file.writelines(line + b"\n" for line in earlier)
        file.write(log_text(found).encode())


def _report(source: str, found: Rates, rates: dict[Point, float], formulation: str) -> None:
    """Add rates to those known, and print each with the best so far."""
    leaders = [best_point(rates, formulation)] if rates else []
    for point, rate in found.items():
        rates[point] = rate
        best = best_point({each: rates[each] for each in (*leaders, point)}, formulation)
        leaders = [best]
        values = "".join(f"{name}={2.0**exponent}, " for name, exponent in best.given().items())
        print(f"[{source}]", *point.given().values(), rate, f"(best {values}rate={rates[best]})")
    sys.stdout.flush()


def _parse(words: list[str], name: str) -> tuple[Options, dict[str, str]]:
    """svm-train's options, and the grid's own."""
    own: dict[str, str] = {}
    others = []
    while words:
        word = words.pop(0)
        if word == "-resume" and (not words or words[0].startswith("-")):
            own[word] = f"{name}.out"
        elif word in _OWN_FLAGS and words:
            own[word] = words.pop(0)
        else:
            others.append(word)
    flags, stray = split_flags(others, {"q": 0})
    if stray:
        raise UsageError("Name one data file, after any options.")
    if any(flag.letter in ("c", "g") for flag in flags):
        raise InputError("The grid sets C and gamma. Give their exponents to -log2c and -log2g.")
    if own.get("-log2c") == own.get("-log2g") == "null":
        raise InputError("With -log2c and -log2g both null, there is no grid. Use svm-train -v.")
    if "-svmtrain" in own:
        warnings.warn("-svmtrain has no effect: widemargin does the training.", stacklevel=1)
    return training_options(flags), own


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
        (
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
