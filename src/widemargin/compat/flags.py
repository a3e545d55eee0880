"""LIBSVM's style of command line: flags with separate values, and then file names."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from widemargin.data.phrases import counted, listed, quoted
from widemargin.errors import InputError

T = TypeVar("T")


class UsageError(InputError):
    """A command line that calls for the tool's usage text."""


class UnknownFlagError(UsageError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no option {quoted(name)}.")


@dataclass(frozen=True)
class Flag:
    name: str
    values: tuple[str, ...]

    @property
    def letter(self) -> str:
        """LIBSVM reads only the first letter, so scripts may well say -gamma for -g."""
        return self.name[1:2]

    def number(self, place: int = 0, *, may_be_infinite: bool = False) -> float:
        try:
            value = float(self.values[place])
        except ValueError:
            value = math.nan
        if math.isnan(value) or (math.isinf(value) and not may_be_infinite):
            raise self._wants("a number, such as 0.5", place)
        return value

    def whole(self) -> int:
        if not (value := self.number()).is_integer() or abs(value) >= 2**31:
            raise self._wants("a whole number")
        return int(value)

    def choice(self, choices: Sequence[T]) -> T:
        if not 0 <= (place := self.whole()) < len(choices):
            raise self._wants(f"a number from 0 to {len(choices) - 1}")
        return choices[place]

    def _wants(self, kind: str, place: int = 0) -> InputError:
        return InputError(f"{self.name} takes {kind}, not {quoted(self.values[place])}.")


def split_flags(
    arguments: Sequence[str], value_counts: Mapping[str, int]
) -> tuple[list[Flag], list[str]]:
    """The leading flags, and what follows. A flag has one value unless its letter is listed."""
    flags, rest = [], list(arguments)
    while rest and rest[0].startswith("-"):
        name = rest.pop(0)
        count = value_counts.get(name[1:2], 1)
        if len(rest) < count:
            raise UsageError(f"{name} should be followed by {counted(count, 'value')}.")
        flags.append(Flag(name, tuple(rest[:count])))
        del rest[:count]
    return flags, rest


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
