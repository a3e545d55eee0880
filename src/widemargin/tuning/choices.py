"""The values that the user named for the model's options, checked."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from widemargin.errors import InputError
from widemargin.tuning.recipes import RECIPES, VIRTUAL
from widemargin.tuning.result import Family
from widemargin.tuning.setting import FAMILY_OPTIONS, SCALERS

_DEFAULT_KERNELS: tuple[Family, ...] = ("linear", "poly", "rbf")
_KERNEL_OPTIONS = ("C", "gamma", "degree", "coef0", "epsilon")
_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class _Option:
    """What an option accepts: some words, and some numbers."""

    expected: str
    words: tuple[str, ...] = ()
    allows: Callable[[float], bool] = lambda number: False
    counts: bool = False
    """Whether a whole number is a count, and so an int."""

    def parse(self, name: str, value: object) -> str | int | float:
        text = str(value).strip().lower()
        if text in self.words:
            return text
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.allows(number)):
            raise InputError(f"{name} cannot be {str(value)!r}. Give {self.expected}.")
        return int(number) if self.counts and number.is_integer() else number


def _is_count(number: float) -> bool:
    return number.is_integer() and 1 <= number <= _LARGEST_COUNT


_OPTIONS = {
    "kernel": _Option("linear, poly, rbf or sigmoid", (*_DEFAULT_KERNELS, "sigmoid")),
    "C": _Option("a finite number above 0", allows=lambda C: C > 0),
    "gamma": _Option("a number above 0, scale or auto", ("scale", "auto"), lambda gamma: gamma > 0),
    "degree": _Option("a whole number from 1", allows=_is_count, counts=True),
    "coef0": _Option("a finite number", allows=lambda coef0: True),
    "epsilon": _Option("a finite number from 0", allows=lambda epsilon: epsilon >= 0),
    "neighbors": _Option("a whole number from 1", allows=_is_count, counts=True),
    "scale": _Option("range, standard, maxabs or none", tuple(SCALERS)),
    "pca": _Option(
        "a whole number of components, a share of the variance below 1, or none",
        ("none",),
        lambda pca: 0 < pca < 1 or _is_count(pca),
        counts=True,
    ),
    "select": _Option("a whole number of features, or none", ("none",), _is_count, counts=True),
    "class_weight": _Option("balanced or none", ("balanced", "none")),
    "recipe": _Option(f"{', '.join(RECIPES)} or none", (*RECIPES, "none")),
    "virtual": _Option(f"{', '.join(VIRTUAL)} or none", (*VIRTUAL, "none")),
}


@dataclass(frozen=True)
class Choices:
    """The values named for each option. An option that was left to the defaults is absent."""

    values: Mapping[str, tuple[Any, ...]]

    @classmethod
    def parse(cls, **given: object) -> "Choices":
        """Check each option: None, one value or several, as numbers or as text."""
        values = {}
        for name, value in given.items():
            if value is None:
                continue
            items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            parsed = tuple(dict.fromkeys(_OPTIONS[name].parse(name, item) for item in items))
            if not parsed:
                raise InputError(f"{name} is an empty list. Give {_OPTIONS[name].expected}.")
            values[name] = parsed
        return cls(values)

    def optional(self, name: str) -> tuple[Any, ...]:
        """The values of an option that is off unless asked for, with None for off."""
        return tuple(None if item == "none" else item for item in self.values.get(name, ["none"]))

    @property
    def families(self) -> tuple[Family, ...]:
        """All the default families, unless the named options point to some of them."""
        named = {name for name in _KERNEL_OPTIONS if name in self.values}
        knn: tuple[Family, ...] = ("knn",) if "neighbors" in self.values else ()
        if "kernel" in self.values:
            return self.values["kernel"] + knn
        if named:
            return tuple(k for k in _DEFAULT_KERNELS if named <= set(FAMILY_OPTIONS[k])) + knn
        return knn or (*_DEFAULT_KERNELS, "knn")

    def families_behind(self, recipe: str | None) -> tuple[Family, ...]:
        """An image recipe is tried with RBF alone, unless other families were asked for."""
        asked = {"kernel", "neighbors"} & self.values.keys() or "rbf" not in self.families
        return self.families if asked or recipe is None else ("rbf",)

    def require(self, *, regression: bool, images: bool) -> None:
        """Refuse options that belong to another kind of problem."""
        if "epsilon" in self.values and not regression:
            raise InputError(
                "epsilon is for regression, but the labels are taken as classes. "
                "Leave it out, or give --task regression."
            )
        for name in ("class_weight", "virtual"):
            if regression and any(self.optional(name)):
                raise InputError(f"{name} is for classes, but this is regression. Leave it out.")
        for name in ("recipe", "virtual"):
            if not images and any(self.optional(name)):
                raise InputError(f"{name} needs the images' shape. Give it, as --image 28x28.")

    def cautions(self) -> list[str]:
        """Say which of the named options no chosen model reads."""
        read = {name for family in self.families for name in FAMILY_OPTIONS[family]}
        if self.families != ("knn",):
            read |= {"class_weight", "virtual"}
        return [
            f"{name} has no effect on {' or '.join(self.families)} models, and is left out."
            for name in (*_KERNEL_OPTIONS, "class_weight", "virtual")
            if name in self.values and name not in read
        ]
