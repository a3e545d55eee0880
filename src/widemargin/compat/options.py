"""LIBSVM's command lines: flags with separate values, and then file names."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from widemargin.data.phrases import counted, listed, quoted
from widemargin.engine.kernels import KERNELS
from widemargin.errors import InputError

svm_forms = IntEnum("svm_forms", "C_SVC NU_SVC ONE_CLASS EPSILON_SVR NU_SVR", start=0)
kernel_names = IntEnum("kernel_names", "LINEAR POLY RBF SIGMOID PRECOMPUTED", start=0)

FORMULATIONS = [form.name.lower() for form in svm_forms]
CLASSIFIERS, REGRESSORS = FORMULATIONS[:2], FORMULATIONS[3:]
KINDS = [kernel.name.lower() for kernel in kernel_names]

Readers = Sequence[Callable[[str], Any]]
"""One for each of a flag's values. Its ValueError says what the flag takes."""


class UsageError(InputError):
    """A command line that calls for the tool's usage text."""


def number(word: str, *, is_finite: bool = True) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(word)) or (math.isinf(value) and not is_finite):
            return value
    raise ValueError("a number, such as 0.5")


def _whole(word: str) -> int:
    with suppress(ValueError):
        if (value := float(word)).is_integer() and abs(value) < 2**31:
            return int(value)
    raise ValueError("a whole number")


def _choice(choices: Sequence[int], word: str) -> int:
    with suppress(ValueError):
        return choices[choices.index(_whole(word))]
    raise ValueError(f"a number from 0 to {len(choices) - 1}")


@dataclass(eq=False)
class Options:
    """svm-train's, under the names that LIBSVM's scripts read and set, with their flags."""

    svm_type: Annotated[int, "s", partial(_choice, list(svm_forms))] = svm_forms.C_SVC
    kernel_type: Annotated[int, "t", partial(_choice, list(kernel_names))] = kernel_names.RBF
    degree: Annotated[int, "d", _whole] = 3
    gamma: Annotated[float, "g", number] = 0
    """0 stands for 1 / the highest index."""
    coef0: Annotated[float, "r", number] = 0
    C: Annotated[float, "c", partial(number, is_finite=False)] = 1
    nu: Annotated[float, "n", number] = 0.5
    p: Annotated[float, "p", number] = 0.1
    cache_size: Annotated[float | str, "m", number] = "auto"
    eps: Annotated[float, "e", number] = 1e-3
    shrinking: Annotated[int, "h", partial(_choice, (0, 1))] = 1
    probability: Annotated[int, "b", partial(_choice, (0, 1))] = 0
    nr_weight: int = 0
    weight_label: list[int] = field(default_factory=list)
    weight: Annotated[list[float], "w", number] = field(default_factory=list)
    cross_validation: bool = False
    nr_fold: Annotated[int, "v", _whole] = 0
    quiet: Annotated[bool, "q"] = False

    @property
    def formulation(self) -> str:
        return FORMULATIONS[svm_forms(self.svm_type)]

    @property
    def kernel(self) -> str:
        return KINDS[kernel_names(self.kernel_type)]

    def used(self) -> dict[str, float]:
        """The numbers that this kernel and this SVM read. As in LIBSVM, no other is checked."""
        own = [["C"], ["nu"], ["nu"], ["C", "p"], ["C", "nu"]][self.svm_type]
        return {name: getattr(self, name) for name in (*KERNELS[self.kernel].parameters, *own)}

    def check(self) -> None:
        used, cache_size = self.used(), self.cache_size
        degree = used.get("degree", 0)
        rules = {
            "-d must be 0 or more, and whole": degree >= 0 and degree % 1 == 0,
            "-g must be 0 or more": used.get("gamma", 0) >= 0,
            "-c must be above 0": used.get("C", 1) > 0,
            "-c must be finite for nu-SVR": self.formulation != "nu_svr" or math.isfinite(self.C),
            "-n must be above 0 and at most 1": 0 < used.get("nu", 1) <= 1,
            "-p must be 0 or more": used.get("p", 0) >= 0,
            "-m must be above 0": isinstance(cache_size, str) or cache_size > 0,
            "-e must be above 0": self.eps > 0,
            "-v must be 2 or more": not self.cross_validation or self.nr_fold >= 2,
            "-wi must be 0 or more": all(weight >= 0 for weight in self.weight),
        }
        for rule, is_kept in rules.items():
            if not is_kept:
                raise InputError(f"The value of {rule}.")


def take_flags(words: list[str], letters: Mapping[str, Readers]) -> Iterator[tuple[str, list[Any]]]:
    """Take the leading flags off `words`, and give each one's name and values.

    LIBSVM reads only a name's first letter, so scripts may well say -gamma for -g.
    """
    while words and words[0].startswith("-"):
        flag, values = words.pop(0), []
        if (readers := letters.get(flag[1:2])) is None:
            raise UsageError(f"There is no option {quoted(flag)}.")
        if readers and re.match(r"-[^w][=\d.-]", flag):
            raise InputError(f"Put a space before the value: {flag[:2]} {flag[2:].lstrip('=')}.")
        if len(words) < len(readers):
            raise UsageError(f"{flag} should be followed by {counted(len(readers), 'value')}.")
        for read in readers:
            try:
                values.append(read(word := words.pop(0)))
            except ValueError as error:
                raise InputError(f"{flag} takes {error}, not {quoted(word)}.") from None
        yield flag[1:], values


def training_options(words: list[str]) -> Options:
    """Take svm-train's flags off `words`."""
    options, fields, letters = Options(), {}, {}
    for name, hint in Options.__annotations__.items():
        letter, *readers = getattr(hint, "__metadata__", ["no flag"])
        fields[letter], letters[letter] = name, readers
    for name, values in take_flags(words, letters):
        options.cross_validation |= name[0] == "v"
        if name[0] != "w":
            setattr(options, fields[name[0]], *values or [True])
            continue
        try:
            options.weight_label.append(_whole(name[1:]))
        except ValueError:
            remedy = "Join the label to -w, as in -w1 10 or -w-1 10."
            raise InputError(f"-{name} names no class. {remedy}") from None
        options.weight += values
        options.nr_weight += 1
    options.check()
    return options


def prediction_options(words: list[str]) -> tuple[bool, bool]:
    """Take svm-predict's flags off `words`: whether to give probabilities, and to keep quiet."""
    last = {name[0]: values for name, values in take_flags(words, {"b": [_whole], "q": []})}
    return any(last.get("b", ())), "q" in last


def file_names(words: Sequence[str], roles: Sequence[str], optional: int = 0) -> list[Path]:
    """The files that end a command line. LIBSVM passes over any further words."""
    if len(words) < len(roles) - optional:
        raise UsageError(f"Name the {roles[len(words)]}, after any options.")
    if extra := words[len(roles) :]:
        warnings.warn(f"Passing over {listed(extra)}. Options go before the files.", stacklevel=2)
    return [Path(word) for word in words[: len(roles)]]


def check_output(output: Path, *inputs: Path) -> None:
    """None of the tools writes a data file, so one in the output's place is there by mistake."""
    if not output.is_file():
        return
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input, and would be lost. Name another file.")
    with suppress(OSError), output.open("rb") as file:
        if re.match(rb"\s*\S+[ \t]+\d+:\S", file.read(100)):
            raise InputError(f"{output} is a data file, and would be lost. Name another file.")
