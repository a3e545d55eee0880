"""The program svm-grid: a search over powers of two, and its log."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from widemargin.compat import options
from widemargin.compat.problem import Problem
from widemargin.compat.text import finite_numbers, open_text, read_examples, worded_lines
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
_AXES = {"c": range(-5, 16, 2), "g": range(3, -16, -2)}
_LARGEST_EXPONENT = 1000
_MOST_STEPS = 1000

Point = tuple[float, ...]
"""An exponent of two for each letter that is searched: c, g or both."""


def run(words: list[str]) -> Iterable[str]:
    data = Path(words.pop())
    given, own = _parse(words, data.name)
    axes: dict[str, Sequence[float]] = {
        letter: _axis(flag, own[flag]) if flag in own else default
        for letter, default in _AXES.items()
        if own.get(flag := f"-log2{letter}") != "null"
    }
    log = None if own.get("-out") == "null" else Path(own.get("-out", f"{data.name}.out"))
    plot = None if own.get("-gnuplot") == "null" else Path(own.get("-png", f"{data.name}.png"))
    problem, letters = Problem(read_examples(data), given), "".join(axes)
    is_regression = given.formulation in options.REGRESSORS
    for output in filter(None, (log, plot)):
        options.check_output(output, data)
    rates: dict[Point, float] = {}
    best: Point = ()

    def report(source: str, point: Point, rate: float) -> None:
        """Among equal rates, the lowest C and then the lowest gamma is best: it is smoothest."""
        nonlocal best
        rates[point], sign = rate, 1 if is_regression else -1
        best = min(best or point, point, key=lambda each: (sign * rates[each], each))
        values = "".join(f"{name}={2.0**x}, " for name, x in zip(letters, best, strict=True))
        print(f"[{source}]", *point, rate, f"(best {values}rate={rates[best]})", flush=True)

    lines = []
    if "-resume" in own:
        for point, rate in read_log(Path(own["-resume"]), letters).items():
            report("resumed", point, rate)
        lines = log.read_bytes().splitlines() if log and log.is_file() else []
    points = (point[::-1] for point in product(*reversed(axes.values())))
    candidates = {point: _at(given, letters, point) for point in points if point not in rates}
    for outcomes in problem.cross_validate(candidates):
        for point, scores in outcomes.items():
            if isinstance(scores, ValueError):
                warnings.warn(f"Leaving out {_named(letters, point)}. {scores}", stacklevel=1)
                continue
            # Six digits, as svm-train prints them and as a log holds them.
            rate = float(f"{scores.mean_squared_error if is_regression else scores.accuracy:g}")
            report("local", point, rate)
            lines.append(f"{_named(letters, point)} rate={rate}".encode())
        if log:  # It is whole after each gamma, so an interrupted search can be resumed.
            with atomic_write(log) as file:
                file.writelines(line + b"\n" for line in lines)
    if not rates:
        raise InputError("No point of the grid could be fitted. Scale the features.")
    print(*(2.0**exponent for exponent in best), rates[best])
    if plot and min(len(axes.get(letter, ())) for letter in _AXES) > 1:
        from widemargin.compat.contour import draw_contours

        measure = "mean squared error" if is_regression else "accuracy (%)"
        title = f"{' '.join(repr(data.name)[1:-1].split())}: cross-validated {measure}"
        picture = draw_contours(rates, best, sorted(axes["c"]), sorted(axes["g"])[::-1], title)
        with atomic_write(plot) as file:
            picture.save(file, "png")
    return ()


def _parse(words: list[str], name: str) -> tuple[options.Options, dict[str, str]]:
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
    given = options.training_options(stray := others.copy())
    if stray:
        raise options.UsageError("Name one data file, after any options.")
    if any(word.startswith(("-c", "-g")) for word in others):
        raise InputError("The grid sets C and gamma. Give their exponents to -log2c and -log2g.")
    if own.get("-log2c") == own.get("-log2g") == "null":
        raise InputError("With -log2c and -log2g both null, there is no grid. Use svm-train -v.")
    if "-svmtrain" in own:
        warnings.warn("-svmtrain has no effect: widemargin does the training.", stacklevel=1)
    return given, own


def _axis(flag: str, text: str) -> list[float]:
    """The exponents that BEGIN,END,STEP stands for."""
    match finite_numbers(text.split(",")):
        case [begin, end, step] if (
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


def _at(given: options.Options, letters: str, point: Point) -> options.Options:
    values = {letter: 2.0**x for letter, x in zip(letters, point, strict=True)}
    return replace(given, C=values.get("c", given.C), gamma=values.get("g", given.gamma))


def read_log(path: Path, letters: str) -> dict[Point, float]:
    """The rates in an earlier search's log, which must have searched the same letters."""
    if path.is_file() and path.stat().st_size == 0:
        return {}
    rates, keys = {}, [f"log2{letter}" for letter in letters]
    for number, words in worded_lines(open_text(path, "the file that svm-grid -out wrote")):
        pairs = (word.partition("=") for word in words)
        fields = {key: x for key, _, text in pairs for x in finite_numbers([text])}
        point = tuple(fields.get(key, 0) for key in keys)
        if fields.keys() != {*keys, "rate"} or max(map(abs, point)) > _LARGEST_EXPONENT:
            raise InputError(
                f"{path}, line {number}: should read like '{_named(letters, (1, 1))} rate=95.5'. "
                "Remove the line, or resume from a search of the same parameters."
            )
        rates[point] = fields["rate"]
    return rates


def _named(letters: str, point: Point) -> str:
    return " ".join(f"log2{letter}={x}" for letter, x in zip(letters, point, strict=False))
