"""The options of `tune()` and of the commands `tune` and `train`: each is one row of a table.

It imports nothing slow, because the command line reads it to build its flags.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

from widemargin.engine.kernels import KERNELS
from widemargin.errors import InputError

if TYPE_CHECKING:
    from widemargin.search.checkpoint import Checkpoint
    from widemargin.search.cluster import Cluster

Value = str | int | float

RECIPES = ("deskew", "gradients", "deskew+gradients", "scattering", "deskew+scattering")
"""In order of simplicity. Deskewing harms some kinds of image, so each kind comes both ways."""
VIRTUAL: dict[str, Any] = {"shift": {"shifts": 1}, "turn": {"shifts": 0, "rotation": 10}}
"""The arguments of `VirtualSVC` for each kind of copy."""

_LARGEST_COUNT = 2**31 - 1
_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_SECONDS = {"s": 1, "m": 60, "h": 3600}
_NUMBER = r"(\d+\.?\d*|\.\d+) *"
_PAIR = r"(.+?)=([^=,]+)(?:,|$)"


class _Unnamed(int):
    """A default that can be told from the same number when the user names it."""


USUAL_FOLDS = _Unnamed(5)


@dataclass(frozen=True)
class Accepts:
    """Some words, and some numbers."""

    expected: str
    words: tuple[str, ...] = ()
    allows: Callable[[float], bool] = lambda number: False
    counts: bool = False
    """Whether a whole number is a count, and so an int."""

    def __call__(self, name: str, value: object) -> Value:
        text = str(value).strip().lower()
        if text in self.words:
            return text
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.allows(number)):
            shown = repr(value) if isinstance(value, str) else value
            raise InputError(f"{name} cannot be {shown}. Give {self.expected}.")
        return int(number) if self.counts and number.is_integer() else number


def _one_of(*words: str) -> Accepts:
    return Accepts(f"{', '.join(words[:-1])} or {words[-1]}", words)


def _is_count(number: float, low: int = 1, high: int = _LARGEST_COUNT) -> bool:
    return number.is_integer() and low <= number <= high


def _whole(low: int, high: int = _LARGEST_COUNT) -> Accepts:
    allows = partial(_is_count, low=low, high=high)
    return Accepts(f"a whole number from {low} to {high:,}", allows=allows, counts=True)


def parse_bytes(text: str) -> float:
    size = re.fullmatch(rf"{_NUMBER}([kmgt])(?:i?b)?", text.strip().lower())
    if size is None or float(size[1]) == 0:
        raise InputError(f"{text!r} is not an amount of memory. Write it as 500MB or 2GB.")
    return float(size[1]) * _BYTES[size[2]]


def parse_seconds(text: str) -> float:
    """Such as `90`, `5m`, `5 min` or `1h30m`. A bare number is in seconds."""
    part = rf"{_NUMBER}(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?) *"
    typed = text.strip().lower()
    typed += "s" * bool(re.fullmatch(_NUMBER, typed))
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(part, typed))
    if re.sub(part, "", typed) or not seconds:
        raise InputError(f"{text!r} is not a length of time. Write it as 30s, 5m or 2h.")
    return seconds


def _image_shape(name: str, given: object) -> tuple[int, ...]:
    """Take `28x28`, `32x32x3` or a tuple. A single channel is left out."""
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    sizes = re.split(r" *[x\N{MULTIPLICATION SIGN}] *", text.strip().lower())
    if len(sizes) not in (2, 3) or not all(re.fullmatch("[1-9][0-9]{0,4}", n) for n in sizes):
        raise InputError(
            f"{name} cannot be {given!r}. Give the height, the width and perhaps the channels, "
            "such as 28x28 or 32x32x3."
        )
    return tuple(map(int, sizes[:2] if sizes[2:] == ["1"] else sizes))


@dataclass(frozen=True)
class ByClass:
    """Weights or costs, by the classes' names. Any other class has 1."""

    items: tuple[tuple[str, float], ...]

    @classmethod
    def parse(cls, option: str, given: object) -> ByClass:
        """From a mapping, or from text such as `yes=5,no=1`. A name may hold commas."""
        if isinstance(given, str) and not re.sub(_PAIR, "", given):
            given = {name.strip(): number for name, number in re.findall(_PAIR, given)} or given
        if not (isinstance(given, Mapping) and given):
            raise InputError(f"{option} cannot be {given!r}. Give them by class, as yes=5,no=1.")
        names = (str(int(c) if isinstance(c, float) and c.is_integer() else c) for c in given)
        numbers = (float(_WEIGHT(option, number)) for number in given.values())
        return cls(tuple(zip(names, numbers, strict=True)))

    def __str__(self) -> str:
        return ",".join(f"{name}={weight:g}" for name, weight in self.items)


def _class_weight(name: str, value: object) -> object:
    is_by_class = isinstance(value, Mapping) or "=" in str(value)
    return ByClass.parse(name, value) if is_by_class else _WEIGHTING(name, value)


@dataclass(frozen=True)
class Option:
    name: str
    metavar: str
    help: str
    check: Callable[[str, Any], Any] | None = None
    """Takes its name and one value, and returns that value as the job wants it."""
    unnamed: str = ""
    """What `--help` says of the default. In the group "model", that of `train`."""
    type: Any = str
    """On the command line. In the group "model", `tune` takes a list and `train` one value."""
    default: object = None
    group: Literal["run", "model", "reading"] = "run"
    commands: str = "tune train"

    @property
    def flag(self) -> str:
        return f"--{'no-' * (self.default is True)}{self.name.replace('_', '-')}"


_tune, _model = partial(Option, commands="tune"), partial(Option, group="model")
_switch = partial(_tune, metavar="", type=bool, default=False)
_reading = partial(Option, group="reading")
_any_file = partial(_reading, commands="tune train predict")
_columns = partial(_reading, type=list[str])

_KERNELS = _one_of(*(name for name, kernel in KERNELS.items() if kernel.quantity != "given"))
_FAMILIES = _one_of("svm", "ridge", "linear", "knn", "table")
_VIEWS = _one_of(
    "thresholds", "smooth", "oblique", "robust", "cycles", "trend", "linear", "text", "none"
)
_SCALES = _one_of("range", "robust", "standard", "maxabs", "none")
_RECIPES, _VIRTUAL = _one_of(*RECIPES, "none"), _one_of(*VIRTUAL, "none")
_TASKS = _one_of("classification", "regression")
_TARGETS = Accepts(
    "log, sqrt or none. The column to predict is --label-column", ("log", "sqrt", "none")
)
_POSITIVE = Accepts("a finite number above 0", allows=lambda number: number > 0)
_WEIGHTING = Accepts("balanced, none, or weights by class, such as yes=5", ("balanced", "none"))
_WEIGHT = Accepts("each class a finite weight above 0", allows=_POSITIVE.allows)
_COUNT = Accepts("a whole number from 1", allows=_is_count, counts=True)
_GAMMA = Accepts("a number above 0, scale or auto", ("scale", "auto"), _POSITIVE.allows)
_ANY = Accepts("a finite number", allows=lambda number: True)
_FROM_ZERO = Accepts("a finite number from 0", allows=lambda number: number >= 0)
_SELECT = Accepts("a whole number of features, or none", ("none",), _is_count, counts=True)
_PCA = Accepts(
    "a whole number of components, a share of the variance below 1, or none",
    ("none",),
    lambda number: 0 < number < 1 or _is_count(number),
    counts=True,
)

_SHARE = Accepts("a fraction up to 1, such as 0.8", allows=lambda number: 0 < number <= 1)
_FRACTION = Accepts("a fraction between 0 and 1, such as 0.2", allows=lambda number: 0 < number < 1)

# fmt: off
_TABLE = (
    Option("task", "NAME", f"{_TASKS.expected}.", _TASKS, "from the labels"),
    _tune("metric", "NAME", "accuracy, balanced_accuracy, f1, f1_macro, f1_weighted, roc_auc, "
          "average_precision or log_loss. In regression r2, rmse or mae.",
          unnamed="accuracy, F1 if a class is rare, or r2"),
    _tune("target_recall", "X", "Set the threshold to find this share of the positive rows.",
          _SHARE, type=float),
    _tune("target_precision", "X", "Set the threshold so that this share of the flagged rows is "
          "positive.", _SHARE, type=float),
    _tune("costs", "LIST", "Decide for the least cost, given that of missing a row of each class, "
          "as yes=5,no=1.", ByClass.parse),
    _tune("positive", "CLASS", "Of two classes, the one to find.", unnamed="the rarer"),
    _tune("time", "LENGTH", "End within this time, such as 30s or 5m, with the best so far.",
          lambda name, value: parse_seconds(str(value))),
    _switch("blend", help="Keep a single model, even where a blend scores better.", default=True),
    _switch("compact", help="For tables: a small model that holds no training row."),
    _tune("folds", "N", "The number of folds.", _whole(2), "5, or fewer for a large table", int),
    _tune("repeats", "N", "Shuffle into folds this many times.", _whole(1, 1000), "", int, 1),
    _tune("groups", "COLUMN", "Rows that agree in this column are never split. Or none.",
          unnamed="an id that repeats, or copies", group="reading"),
    _reading("weights", "COLUMN", "A column of weights for the rows. It is no feature."),
    _tune("order", "COLUMN", "Validate on later rows only, by this date or number. Or none.",
          unnamed="a date, where that matters"),
    _tune("holdout", "FRACTION", "Set rows aside for a test score.", _FRACTION, type=float),
    _switch("nested", help="Score the whole search by an outer cross-validation."),
    _model("family", "NAME", f"{_FAMILIES.expected}.", _FAMILIES, "svm"),
    _model("kernel", "NAME", f"{_KERNELS.expected}.", _KERNELS, "rbf"),
    _model("C", "X", "An SVM's cost of a margin violation.", _POSITIVE,
           "1, or in regression the labels' spread"),
    _model("alpha", "X", "The penalty of kernel ridge.", _POSITIVE, "1"),
    _model("gamma", "X", "A number, scale or auto.", _GAMMA, "scale"),
    _model("degree", "N", "The polynomial's degree.", _COUNT, "3"),
    _model("coef0", "X", "The constant of a kernel that has one.", _ANY, "0"),
    _model("epsilon", "X", "The error that costs an SVR nothing.", _FROM_ZERO, "1/8 of the spread"),
    _model("neighbors", "K", "The k of nearest neighbours.", _COUNT),
    _model("class_weight", "NAME", "balanced, none, or weights by class, as yes=5,no=1.",
           _class_weight),
    _model("select", "N", "The number of features to keep, or none.", _SELECT),
    _model("scale", "NAME", f"{_SCALES.expected}.", _SCALES, "from the values"),
    _model("pca", "N", "Components, a share of the variance, or none.", _PCA),
    _model("view", "NAME", "For tables: an encoding with learnt column weights, or none.", _VIEWS),
    _model("target", "NAME", f"A scale for a skewed label: {_TARGETS.expected}.", _TARGETS),
    Option("image", "HxW[xC]", "Rows are images of this shape, such as 28x28.", _image_shape),
    _model("recipe", "NAME", f"For images: {_RECIPES.expected}.", _RECIPES),
    _model("virtual", "NAME", f"Copies of the support vectors: {_VIRTUAL.expected}.", _VIRTUAL),
    _any_file("picture_fit", "NAME", "How a picture file is fitted to the training images: centre "
              "or resize.", unnamed="centre if those are centred on a plain background"),
    _any_file("label_column", "COLUMN", "The label's column, by name or position from 1.",
              type=list[str]),
    _any_file("ignore", "COLUMN", "A column to leave out.", type=list[str]),
    _columns("categorical", "COLUMN", "A column to read as categories, even if it has numbers."),
    _columns("numeric", "COLUMN", "A column to read as numbers. Its words become gaps."),
    _columns("text", "COLUMN", "A column to read as free text."),
    _columns("date", "COLUMN", "A column to read as dates. COLUMN:mdy or :dmy gives their order."),
    _columns("missing", "CODE", "A further mark for a missing cell, such as -999."),
    _any_file("sheet", "NAME", "A workbook's sheet.", unnamed="the one with the label"),
    _any_file("encoding", "NAME", "The encoding of text files.", default="utf-8"),
    _any_file("transpose", "", "Read each column as a sample.", type=bool, default=False),
    Option("threads", "N", "Threads to use.", _whole(1), "every core", int,
           commands="tune train predict demo study"),
    Option("memory", "SIZE", "Memory for the whole command, such as 2GB.",
           lambda name, value: parse_bytes(str(value)), "a share of what is free",
           commands="tune train demo study"),
    Option("scheduler", "ADDRESS", "Run on this Dask cluster."),
    Option("seed", "N", "Seed of every shuffle.", _whole(0, 2**32 - 1), "", int, 0,
           commands="tune train demo study"),
)
# fmt: on

OPTIONS = {option.name: option for option in _TABLE}


def is_none(value: object) -> bool:
    """Whether an option that the data would otherwise settle is turned off."""
    return isinstance(value, str) and value.lower() == "none"


class Choices(dict[str, tuple[Any, ...]]):
    """The values named for each option of the model. One that was left alone is absent."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Choices:
        """Each option has None, one value or several, as numbers or as text."""
        choices = cls()
        for name, value in given.items():
            option = OPTIONS.get(name)
            if not (option and option.check and option.group == "model") or value is None:
                continue
            is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
            if not (items := list(value) if is_list else [value]):
                raise InputError(f"{name} is an empty list. Give a value, or leave it out.")
            if name == "class_weight":
                items = _with_pairs_joined(items)
            choices[name] = tuple(dict.fromkeys(option.check(name, item) for item in items))
        return choices

    def optional(self, name: str) -> tuple[Any, ...]:
        """The values of an option that is off unless asked for, with None for off."""
        return tuple(None if item == "none" else item for item in self.get(name, ["none"]))


def _with_pairs_joined(items: list[Any]) -> list[Any]:
    """The command line cuts a list at its commas, but all its `yes=5` are one set of weights."""
    if not any(isinstance(item, str) and "=" in item for item in items):
        return items
    texts = [i for i in items if isinstance(i, str) and i.strip().lower() not in _WEIGHTING.words]
    return [*(item for item in items if item not in texts), ",".join(texts)]


@dataclass(frozen=True, kw_only=True)
class Options:
    """All that the user asks of a run, checked. The keywords of `tune` say what each means."""

    choices: Choices = field(default_factory=Choices)
    task: str | None = None
    image: tuple[int, ...] | None = None
    picture_fit: str | None = None
    order: Any = None
    groups: Any = None
    """As the user gave them, or "none". The `Dataset` has their values."""
    metric: str | Callable[..., float] | None = None
    target_recall: float | None = None
    target_precision: float | None = None
    costs: ByClass | None = None
    positive: object = None
    probability: bool = False
    time: float | None = None
    blend: bool = True
    compact: bool = False
    folds: int | None = None
    repeats: int = 1
    cv: object = None
    holdout: float | None = None
    nested: bool = False
    seed: int = 0
    threads: int | None = None
    memory: float | None = None
    checkpoint: Checkpoint | None = None
    cluster: Cluster | None = None
    command: str | None = None
    loading: str = ""
    """If the run came from a `command`, the Python lines that read its data."""
    inputs: str = "X, y"
    keywords: Mapping[str, Any] = field(default_factory=dict)
    """With `inputs`, the arguments of the call to `tune` that repeats the run."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Options:
        """From the keywords of `tune`. None is no value."""
        given = {n: v for n, v in given.items() if v is not None and v is not USUAL_FOLDS}
        if isinstance(given.get("cv"), Integral):
            given["folds"] = given.pop("cv")
        values = {name: given[name] for name in given.keys() & {each.name for each in fields(cls)}}
        checks = {name: OPTIONS[name].check for name in values.keys() & OPTIONS}
        values |= {name: check(name, values[name]) for name, check in checks.items() if check}
        options = cls(choices=Choices.parse(given), keywords=given, **values)

        goals = ("target_recall", "target_precision", "costs")
        if len(flags := [OPTIONS[name].flag for name in goals if name in given]) > 1:
            raise InputError(f"{' and '.join(flags)} each choose the threshold. Give one of them.")
        if options.nested and options.time:
            raise InputError("A nested search cannot keep to a time limit. Leave out one of them.")
        if options.cv is not None and (options.folds or options.repeats > 1 or options.nested):
            raise InputError("cv gives the splits, so leave out folds, repeats and nested.")
        return options
