"""The options of training and of prediction."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from widemargin.compat.flags import Flag, UnknownFlagError
from widemargin.compat.model import FORMULATIONS, KERNEL_PARAMETERS
from widemargin.errors import InputError

_NUMBERS = {
    "g": "gamma",
    "r": "coef0",
    "c": "cost",
    "n": "nu",
    "p": "epsilon",
    "m": "cache_size",
    "e": "tolerance",
}


@dataclass(frozen=True)
class Options:
    formulation: str = "c_svc"
    kernel: str = "rbf"
    degree: int = 3
    gamma: float = 0
    """0 stands for 1 / the highest index."""
    coef0: float = 0
    cost: float = 1
    nu: float = 0.5
    epsilon: float = 0.1
    cache_size: float | str = "auto"
    tolerance: float = 1e-3
    probability: bool = False
    class_weights: dict[int, float] = field(default_factory=dict)
    folds: int | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        """As in LIBSVM, a value that the SVM does not use is not checked."""
        parameters, cache_size = KERNEL_PARAMETERS[self.kernel], self.cache_size
        faults = {
            "-d must be 0 or more": "degree" in parameters and self.degree < 0,
            "-g must be 0 or more": "gamma" in parameters and self.gamma < 0,
            "-c must be above 0": self.has_cost and self.cost <= 0,
            "-c must be finite for nu-SVR": self.formulation == "nu_svr" and math.isinf(self.cost),
            "-n must be above 0 and at most 1": self.has_nu and not 0 < self.nu <= 1,
            "-p must be 0 or more": self.formulation == "epsilon_svr" and self.epsilon < 0,
            "-m must be above 0": not isinstance(cache_size, str) and cache_size <= 0,
            "-e must be above 0": self.tolerance <= 0,
            "-v must be 2 or more": self.folds is not None and self.folds < 2,
            "-wi must be 0 or more": any(weight < 0 for weight in self.class_weights.values()),
        }
        for fault, is_present in faults.items():
            if is_present:
                raise InputError(f"The value of {fault}.")

    @property
    def has_cost(self) -> bool:
        return self.formulation in ("c_svc", "epsilon_svr", "nu_svr")

    @property
    def has_nu(self) -> bool:
        return self.formulation in ("nu_svc", "one_class", "nu_svr")


def training_options(flags: Iterable[Flag]) -> Options:
    given: dict[str, Any] = {}
    weights: dict[int, float] = {}
    for flag in flags:
        match flag.letter:
            case "s":
                given["formulation"] = flag.choice(FORMULATIONS)
            case "t":
                given["kernel"] = flag.choice(list(KERNEL_PARAMETERS))
            case "d":
                given["degree"] = flag.whole()
            case "b":
                given["probability"] = flag.choice([False, True])
            case "h":
                flag.choice([False, True])
            case "v":
                given["folds"] = flag.whole()
            case "q":
                given["quiet"] = True
            case "w":
                label = _weighted_label(flag)
                weights[label] = weights.get(label, 1) * flag.number()
            case letter if letter in _NUMBERS:
                given[_NUMBERS[letter]] = flag.number(may_be_infinite=letter == "c")
            case _:
                raise UnknownFlagError(flag.name)
    return Options(**given, class_weights=weights)


def prediction_options(flags: Iterable[Flag]) -> tuple[bool, bool]:
    """Whether to give probabilities, and whether to keep quiet."""
    probability = quiet = False
    for flag in flags:
        match flag.letter:
            case "b":
                probability = flag.whole() != 0
            case "q":
                quiet = True
            case _:
                raise UnknownFlagError(flag.name)
    return probability, quiet


def _weighted_label(flag: Flag) -> int:
    try:
        return Flag("-w", (flag.name[2:],)).whole()
    except InputError:
        raise InputError(
            f"{flag.name} names no class. Join the label to -w, as in -w1 10 or -w-1 10."
        ) from None
