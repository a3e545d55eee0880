"""LIBSVM's command lines: flags with separate values, and then file names."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from widemargin.data.phrases import counted, listed, quoted
from widemargin.engine.kernels import KERNELS
from widemargin.errors import InputError

svm_forms = IntEnum("svm_forms", "C_SVC NU_SVC ONE_CLASS EPSILON_SVR NU_SVR", start=0)
kernel_names = IntEnum("kernel_names", "LINEAR POLY RBF SIGMOID PRECOMPUTED", start=0)

FORMULATIONS = [form.name.lower() for form in svm_forms]
CLASSIFIERS, REGRESSORS = FORMULATIONS[:2], FORMULATIONS[3:]
KINDS = [kernel.name.lower() for kernel in kernel_names]

_NUMBERS = {"g": "gamma", "r": "coef0", "c": "C", "n": "nu", "m": "cache_size", "e": "eps"}


class UsageError(InputError):
    """A command line that calls for the tool's usage text."""


class Flag(NamedTuple):
    name: str
    values: Sequence[str]

    @property
    def letter(self) -> str:
        """LIBSVM reads only the first letter, so scripts may well say -gamma for -g."""
        return self.name[1:2]

    def number(self, place: int = 0) -> float:
        """Only C may be infinite."""
        try:
            value = float(self.values[place])
        except ValueError:
            value = math.nan
        if math.isnan(value) or (math.isinf(value) and self.letter != "c"):
            raise self._wants("a number, such as 0.5", place)
        return value

    def whole(self, choices: int | None = None) -> int:
        """With a number of choices, it is one of those, counted from 0."""
        if not (value := self.number()).is_integer() or abs(value) >= 2**31:
            raise self._wants("a whole number")
        if choices and not 0 <= value < choices:
            raise self._wants(f"a number from 0 to {choices - 1}")
        return int(value)

    def _wants(self, kind: str, place: int = 0) -> InputError:
        return InputError(f"{self.name} takes {kind}, not {quoted(self.values[place])}.")


@dataclass(eq=False)
class Options:
    """svm-train's, under the names that LIBSVM's scripts read and set."""

    svm_type: int = svm_forms.C_SVC
    kernel_type: int = kernel_names.RBF
    degree: int = 3
    gamma: float = 0
    """0 stands for 1 / the highest index."""
    coef0: float = 0
    C: float = 1
    nu: float = 0.5
    p: float = 0.1
    cache_size: float | str = "auto"
    eps: float = 1e-3
    shrinking: int = 1
    probability: int = 0
    nr_weight: int = 0
    weight_label: list[int] = field(default_factory=list)
    weight: list[float] = field(default_factory=list)
    cross_validation: bool = False
    nr_fold: int = 0
    quiet: bool = False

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
        faults = {
            "-d must be 0 or more": used.get("degree", 0) < 0,
            "-g must be 0 or more": used.get("gamma", 0) < 0,
            "-c must be above 0": used.get("C", 1) <= 0,
            "-c must be finite for nu-SVR": self.formulation == "nu_svr" and math.isinf(self.C),
            "-n must be above 0 and at most 1": not 0 < used.get("nu", 1) <= 1,
            "-p must be 0 or more": used.get("p", 0) < 0,
            "-m must be above 0": not isinstance(cache_size, str) and cache_size <= 0,
            "-e must be above 0": self.eps <= 0,
            "-v must be 2 or more": self.cross_validation and self.nr_fold < 2,
            "-wi must be 0 or more": min(self.weight, default=0) < 0,
        }
        for fault, is_present in faults.items():
            if is_present:
                raise InputError(f"The value of {fault}.")


def split_flags(arguments: Sequence[str], letters: str) -> tuple[list[Flag], list[str]]:
    """The leading flags, which must have these letters, and what follows."""
    flags, rest = [], list(arguments)
    while rest and rest[0].startswith("-"):
        name = rest.pop(0)
        count = {"q": 0, "y": 2}.get(name[1:2], 1)
        if len(rest) < count:
            raise UsageError(f"{name} should be followed by {counted(count, 'value')}.")
        if name[1:2] not in set(letters):
            raise UsageError(f"There is no option {quoted(name)}.")
        flags.append(Flag(name, rest[:count]))
        del rest[:count]
    return flags, rest


def training_options(arguments: Sequence[str]) -> tuple[Options, list[str]]:
    """The options, and the words after them."""
    options, (flags, rest) = Options(), split_flags(arguments, "stdgrcnpemhbwvq")
    for flag in flags:
        match flag.letter:
            case "s":
                options.svm_type = svm_forms(flag.whole(len(svm_forms)))
            case "t":
                options.kernel_type = kernel_names(flag.whole(len(kernel_names)))
            case "d":
                options.degree = flag.whole()
            case "b":
                options.probability = flag.whole(2)
            case "h":
                options.shrinking = flag.whole(2)
            case "v":
                options.cross_validation, options.nr_fold = True, flag.whole()
            case "q":
                options.quiet = True
            case "w":
                options.weight_label.append(_weighted_label(flag))
                options.weight.append(flag.number())
                options.nr_weight += 1
            case letter:
                setattr(options, _NUMBERS.get(letter, letter), flag.number())
    options.check()
    return options, rest


def prediction_options(arguments: Sequence[str]) -> tuple[bool, bool, list[str]]:
    """Whether to give probabilities, whether to keep quiet, and the words after the options."""
    flags, rest = split_flags(arguments, "bq")
    last = {flag.letter: flag for flag in flags}
    return "b" in last and last["b"].whole() != 0, "q" in last, rest


def _weighted_label(flag: Flag) -> int:
    try:
        return Flag("-w", [flag.name[2:]]).whole()
    except InputError:
        remedy = "Join the label to -w, as in -w1 10 or -w-1 10."
        raise InputError(f"{flag.name} names no class. {remedy}") from None


def file_names(words: Sequence[str], roles: Sequence[str], optional: int = 0) -> list[Path]:
    """The files that end a command line. LIBSVM passes over any further words."""
    if len(words) < len(roles) - optional:
        raise UsageError(f"Name the {roles[len(words)]}, after any options.")
    if extra := words[len(roles) :]:
        warnings.warn(f"Passing over {listed(extra)}. Options go before the files.", stacklevel=2)
    return [Path(word) for word in words[: len(roles)]]


def check_distinct(output: Path, *inputs: Path) -> None:
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input, and would be lost. Name another file.")
