"""`widemargin svm-grid`."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from widemargin.compat.libsvm.flags import UsageError, check_distinct, split_flags
from widemargin.compat.libsvm.formats.examples import read_examples
from widemargin.compat.libsvm.grid import (
    Axis,
    Point,
    Rates,
    axis,
    best_point,
    log_text,
    read_log,
    search,
)
from widemargin.compat.libsvm.options import Options, training_options
from widemargin.compat.libsvm.problem import Problem
from widemargin.compat.libsvm.programs import Progress
from widemargin.data.atomic import atomic_write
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


@dataclass(frozen=True)
class _Job:
    data: Path
    options: Options
    log2c: Axis
    log2g: Axis
    log: Path | None
    plot: Path | None
    resume: Path | None


def run(arguments: Sequence[str], progress: Progress) -> None:
    job = _parse(arguments)
    formulation = job.options.formulation
    problem = Problem.of(read_examples(job.data), job.options)
    points = [Point(c, g) for g in job.log2g for c in job.log2c]
    for output in filter(None, (job.log, job.plot)):
        check_distinct(output, job.data)
    rates: dict[Point, float] = {}
    if job.resume:
        _report("resumed", read_log(job.resume, like=points[0]), rates, formulation)

    is_continued = job.resume is not None
    remaining = [point for point in points if point not in rates]
    # On a terminal, the result lines would run into the bar.
    with progress("Searching", job.options.quiet or sys.stdout.isatty()):
        for found in search(problem, remaining, job.options.folds or 5):
            _report("local", found, rates, formulation)
            if job.log:
                _log(job.log, found, is_continued)
            is_continued = True
    if not rates:
        raise InputError("No point of the grid could be fitted. Scale the features.")
    best = best_point(rates, formulation)
    print(*(2.0**exponent for exponent in best.given().values()), rates[best])
    _plot(job, rates)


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


def _plot(job: _Job, rates: Rates) -> None:
    log2c, log2g = (sorted(x for x in each if x is not None) for each in (job.log2c, job.log2g))
    if job.plot and min(len(log2c), len(log2g)) > 1:
        from widemargin.compat.libsvm.contour import draw_contours

        title = repr(job.data.name)[1:-1]
        with atomic_write(job.plot) as file:
            draw_contours(rates, log2c, log2g, job.options.formulation, title, file)


def _parse(arguments: Sequence[str]) -> _Job:
    *words, data = arguments
    name = Path(data).name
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
    return _Job(
        Path(data),
        training_options(flags),
        axis("-log2c", own["-log2c"]) if "-log2c" in own else range(-5, 16, 2),
        axis("-log2g", own["-log2g"]) if "-log2g" in own else range(3, -16, -2),
        log=None if own.get("-out") == "null" else Path(own.get("-out", f"{name}.out")),
        plot=None if own.get("-gnuplot") == "null" else Path(own.get("-png", f"{name}.png")),
        resume=Path(own["-resume"]) if "-resume" in own else None,
    )
