"""The families of models, and what a search tries of each.

The values of C and of most gammas are powers of two, in ranges that follow from the size of the
preprocessed rows. The coarse ones are odd powers, as in LIBSVM's grid, so that the two can be
compared point by point. Every range is empirical, and the search widens one that is too narrow.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

import widemargin as wm  # Its names load on first use, and most runs use few of them.
from widemargin.engine.kernels import KERNELS, KernelDefinition
from widemargin.engine.rows import Rows, is_sparse, variance
from widemargin.errors import InputError
from widemargin.search.preprocessor import Fold, PerFold, Stage
from widemargin.tuning.options import OPTIONS, Choices, Value
from widemargin.tuning.problem import Problem
from widemargin.validation.task import Task

Values = Mapping[str, Any]
"""Keyed by the option names of `widemargin train`."""
Gives = Literal["scores", "votes", "shares"]
"""A classifier's scores need calibrating. Its votes stand, and its shares are probabilities."""

_FEW_ROWS = 1500
_WIDENING = 10
"""How far a range may widen beyond its coarse values, in powers of two."""
_DEGREES = (2, 3, 4, 5, 7, 9, 12, 15)
_USUAL_KERNELS = ("linear", "poly", "rbf")
_DEFAULTS: Values = {"degree": 3, "gamma": "scale", "coef0": 0.0, "neighbors": 5}
_ROUGHER = {"degree": 1, "C": 1, "alpha": -1, "gamma": 1, "epsilon": -1, "neighbors": -1}
"""C before gamma: equal scores lie along C * gamma = constant, out to absurd values of both."""
_TUBES = (1 / 512, 1 / 128, 1 / 32, 1 / 8, 1 / 4, 1 / 2)
_NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)
_LINEAR_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Axis:
    """The values that one option may take."""

    values: tuple[Value, ...]
    coarse: tuple[Value, ...]
    """Those that are always scored."""
    stride: int = 1
    """The number of values in a coarse step. With 0, only the fine stage moves."""
    named: bool = False
    """Whether the user gave the values."""

    def near(self, value: Value, steps: Sequence[int], *, fine: bool) -> list[Value]:
        if self.named:
            return list(self.values)
        here = self.values.index(value)
        places = (here + step * (1 if fine else self.stride) for step in steps)
        return [self.values[place] for place in places if 0 <= place < len(self.values)]


def powers(lowest: int, highest: int, unit: float = 1) -> Axis:
    values = tuple(2.0**at * unit for at in range(lowest - _WIDENING, highest + _WIDENING + 1))
    return Axis(values, values[_WIDENING:-_WIDENING:2], stride=2)


class Extent:
    """The size of a problem, and of X, which has some of its preprocessed rows in float64."""

    def __init__(self, X: Rows, problem: Problem, target: str | None) -> None:
        self.X, self.problem, self.unit = X, problem, problem.unit(target)
        self.is_small = problem.n_rows <= _FEW_ROWS
        """Whether fits cost little, and scores are too noisy to show the way uphill."""
        with np.errstate(over="ignore", invalid="ignore"):
            centroid = np.sum(np.square(X.mean(axis=0)))
            if is_sparse(X):
                variance = np.sum(np.square(X.data)) / X.shape[0] - centroid
            else:
                variance = X.var(axis=0).sum()
        is_sound = 1e-100 < variance <= variance + centroid < 1e100
        self.moments = (float(variance), float(variance + centroid)) if is_sound else (1.0, 1.0)
        """The mean squared distances from the centroid and from the origin."""

    def unit_power(self, quantity: str) -> int:
        """The odd power of two nearest to the gamma at which typical rows have exp(-2)."""
        size = self.moments[0]
        if quantity not in ("dot", "sqeuclidean"):
            # The chi-squared distance is at most this one, and near it where rows have zeros.
            n_rows = self.X.shape[0]
            others = self.X[np.random.default_rng(0).permutation(n_rows)]
            size = float(np.clip(abs(self.X - others).sum() / n_rows / 2 or 1, 1e-100, 1e100))
        return 2 * round((-math.log2(size) - 1) / 2) + 1

    def kernel_ranges(self, kernel: KernelDefinition) -> dict[str, Axis]:
        """A range for each of its parameters."""
        unit, coef0 = self.unit_power(kernel.quantity), 0.0
        if "degree" in kernel.parameters:
            # Rows far from the origin bring their own constant term. Either way a typical row has
            # a kernel value of 1 with itself, so one range of the penalty serves every degree.
            variance, energy = self.moments
            coef0 = 0.0 if energy > 2 * variance else 0.5
            value = float(f"{(1 - coef0) / energy:.2g}")
            gamma = Axis((value,), (value,))
        elif kernel.quantity == "dot":
            gamma = powers(unit - 6, unit)
        else:
            gamma = powers(unit - 10, unit + 4) if self.is_small else powers(unit - 2, unit + 2)
        axes = {"degree": Axis(_DEGREES, (2, 3, 5, 9)), "coef0": Axis((coef0,), (coef0,))}
        return {parameter: axes.get(parameter, gamma) for parameter in kernel.parameters}


@dataclass(frozen=True)
class Family(ABC):
    """The class is a family, and an instance is that family with one of its kernels.

    `unit` is the spread of the labels, or 1 for classes.
    """

    kernel: str = ""

    name: ClassVar[str]
    noun: ClassVar[str]
    """For people, after the kernel's title."""
    path: ClassVar[str]
    """The option along which a search shares most of its work."""
    rank: ClassVar[float]
    """With its kernel's place in `KERNELS` added, it sorts the simpler of two models first."""
    has_kernels: ClassVar[bool] = True
    path_is_free: ClassVar[bool] = False
    """Whether the whole path costs no more than one point of it."""
    others: ClassVar[tuple[str, ...]] = ()
    """Its further parameters."""
    switches: ClassVar[tuple[str, ...]] = ()
    """The options that it takes beside its parameters, which are off unless asked for."""
    gives: ClassVar[Gives] = "scores"
    takes_sample_weight: ClassVar[bool] = True
    score_bytes: ClassVar[int] = 24
    """About what its fits and their results hold for each row and class. Empirical."""
    is_default: ClassVar[bool] = False
    """Whether a search tries it when no option points to a family."""

    @classmethod
    def with_each_kernel(cls) -> list[Self]:
        names = [name for name, kernel in KERNELS.items() if kernel.quantity != "given"]
        return [cls(name) for name in names] if cls.has_kernels else [cls()]

    @classmethod
    def options(cls) -> set[str]:
        """Those that point to it."""
        return {name for model in cls.with_each_kernel() for name in model.reads} - {*cls.switches}

    @property
    def label(self) -> str:
        """Its key in results."""
        return f"{self.kernel}-{self.name}" if self.kernel else self.name

    @property
    def title(self) -> str:
        return f"{KERNELS[self.kernel].title} {self.noun}" if self.kernel else self.noun

    @property
    def kernel_parameters(self) -> tuple[str, ...]:
        return KERNELS[self.kernel].parameters if self.kernel else ()

    @property
    def identity(self) -> dict[str, Value]:
        """The options that make `widemargin train` choose it, if its parameters do not."""
        named = {"family": "" if self.is_default else self.name, "kernel": self.kernel}
        return {name: value for name, value in named.items() if value}

    @property
    def reads(self) -> set[str]:
        parameters = *self.kernel_parameters, self.path, *self.others
        return {*self.identity, *parameters, *self.switches} - {"family"}

    @property
    def is_local(self) -> bool:
        """Whether its kernel is a function of a distance."""
        return bool(self.kernel) and KERNELS[self.kernel].quantity != "dot"

    def defaults(self, task: Task, unit: float) -> dict[str, Value]:
        """A value for each parameter of the task. A tube comes with a C in the labels' unit."""
        values = {name: _DEFAULTS.get(name, 1.0) for name in (*self.kernel_parameters, self.path)}
        has_tube = task.is_regression and "epsilon" in self.others
        return values | {"C": unit, "epsilon": unit / 8} if has_tube else values

    def complexity(self, values: Values) -> tuple[float, ...]:
        """Sorts the smoother of two models first, in any family. Words count as 0."""
        numbers = defaultdict(int, {k: v for k, v in values.items() if not isinstance(v, str)})
        rank = self.rank + (list(KERNELS).index(self.kernel) if self.kernel else 0)
        return rank, *(sign * numbers[name] for name, sign in _ROUGHER.items())

    @abstractmethod
    def ranges(self, extent: Extent) -> dict[str, Axis]:
        """The values to search for each parameter of the task."""

    @abstractmethod
    def estimator(self, values: Values, task: Task, unit: float) -> BaseEstimator:
        """`values` has its parameters, and any further arguments."""


class SVMFamily(Family):
    """In regression, C and epsilon are in the labels' spread, so their unit makes no difference."""

    name, noun, path, others = "svm", "SVM", "C", ("epsilon",)
    switches = ("class_weight", "virtual")
    rank, gives, score_bytes, is_default = 0, "votes", 64, True

    @property
    def label(self) -> str:
        return self.kernel

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        kernel, unit = KERNELS[self.kernel], extent.unit
        if not kernel.parameters:  # C stands in for the gamma that it lacks.
            power = extent.unit_power(kernel.quantity)
            lowest, highest = power - 2, power + (8 if extent.is_small else 4)
        elif kernel.quantity != "dot" and extent.is_small:
            lowest, highest = -1, 13
        else:
            lowest, highest = 1 if kernel.is_positive_definite else -1, 7
        axes, weight = extent.kernel_ranges(kernel), extent.problem.usual_weight
        if extent.problem.task.classes:
            return axes | {"C": powers(lowest, highest, 1 / weight)}
        # Classes lie at -1 and 1 to an SVM, and seldom overlap as much as noisy values do.
        tubes = Axis(tuple(unit * share for share in _TUBES), (unit / 8,), stride=0)
        return axes | {"C": powers(lowest, highest, unit / 4 / weight), "epsilon": tubes}

    def estimator(self, values: Values, task: Task, unit: float) -> BaseEstimator:
        if not task.is_regression:
            return wm.SVC(kernel=self.kernel, **values)
        # An SVR's KKT gap is in the labels' unit, so its tolerance must be too.
        return wm.SVR(kernel=self.kernel, tol=float(f"{unit / 1000:.3g}"), **values)


class KNNFamily(Family):
    name, noun, path, gives = "knn", "Nearest neighbours", "neighbors", "shares"
    rank = 0.5  # Between the linear models and those with a kernel.
    path_is_free = is_default = True
    has_kernels = takes_sample_weight = False

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        counts = tuple(k for k in _NEIGHBORS if k <= extent.problem.fewest_training_rows)
        return {"neighbors": Axis(counts, counts[:8])}

    def estimator(self, values: Values, task: Task, unit: float) -> BaseEstimator:
        kind = wm.KNeighborsRegressor if task.is_regression else wm.KNeighborsClassifier
        return kind(n_neighbors=values["neighbors"])


class RidgeFamily(Family):
    name, noun, path, score_bytes = "ridge", "ridge", "alpha", 176
    rank = 0.25  # After the SVM with the same kernel, which keeps fewer rows.

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        kernel = KERNELS[self.kernel]
        # Without a gamma, the kernel's values grow with the rows, and alpha must too.
        top = 1 if kernel.parameters else 2 - extent.unit_power(kernel.quantity)
        alphas = powers(top - (10 if extent.is_small else 6), top, extent.problem.usual_weight)
        return extent.kernel_ranges(kernel) | {"alpha": alphas}

    def estimator(self, values: Values, task: Task, unit: float) -> BaseEstimator:
        named = {"scale": PerFold(self._scale_gamma), "auto": None}
        gamma = {"gamma": named[values["gamma"]]} if values.get("gamma") in named else {}
        kind = wm.KernelRidge if task.is_regression else wm.KernelRidgeClassifier
        return kind(kernel=self.kernel, fit_intercept=True, **{**values, **gamma})

    def _scale_gamma(self, stage: Stage, fold: Fold) -> float:
        rows = stage.rows[fold.train]
        return KERNELS[self.kernel].named_gamma("scale", rows.shape[1], lambda: variance(rows))


class LinearFamily(Family):
    """Its losses are squared, so the labels' unit makes no difference to C."""

    name, noun, path, has_kernels = "linear", "Scalable linear SVM", "C", False
    label, rank = "scalable-linear", -1

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        power = extent.unit_power("dot")
        return {"C": powers(power - 2, power + 4, 1 / extent.problem.usual_weight)}

    def estimator(self, values: Values, task: Task, unit: float) -> BaseEstimator:
        if not task.is_regression:
            return wm.LinearSVC(tol=_LINEAR_TOLERANCE, **values)
        # The intercept has a penalty too, and labels may lie far from zero.
        loss = "squared_epsilon_insensitive"
        return wm.LinearSVR(loss=loss, intercept_scaling=10, tol=_LINEAR_TOLERANCE, **values)


FAMILIES: dict[str, type[Family]] = {family.name: family for family in Family.__subclasses__()}
"""A new one is a subclass, and its name in the option `family`."""
MODELS: dict[str, Family] = {
    model.label: model for family in FAMILIES.values() for model in family.with_each_kernel()
}
"""Each family with each of its kernels, by the label that results have for it."""


def models_for(choices: Choices) -> list[Family]:
    """All the default models, unless the named options point to some of them."""
    models: list[Family] = []
    for family in _families_for(choices):
        named = family.options() & choices.keys()
        usual = _USUAL_KERNELS if family.has_kernels else ("",)
        if "kernel" in named:
            models += map(family, choices["kernel"])
        else:
            models += (each for each in map(family, usual) if named <= each.reads)
    return models


def named_families(choices: Choices) -> list[str]:
    return [family.name for family in _families_for(choices) if family.options() & choices.keys()]


def usual_model(choices: Choices) -> Family:
    """The first whose kernel is a function of a distance, or else the first."""
    if len(names := named_families(choices)) > 1:
        raise InputError(
            f"The options ask for {' and '.join(names)} models at once. Give one or the other."
        )
    models = models_for(choices)
    return next((model for model in models if model.is_local), models[0])


def unread_options(choices: Choices) -> list[str]:
    """A warning for each named option that no chosen model reads."""
    models = models_for(choices)
    unread = {name for model in MODELS.values() for name in model.reads}
    unread = unread.difference(*(model.reads for model in models)) & choices.keys()
    cause = f"has no effect on {' or '.join(model.label for model in models)} models"
    return [f"{name} {cause}, and is left out." for name in OPTIONS if name in unread]


def _families_for(choices: Choices) -> list[type[Family]]:
    if "family" in choices:
        # The table model takes the options of ridge, and has its own settings.
        return [FAMILIES["ridge" if name == "table" else name] for name in choices["family"]]
    readers = ([each for each in FAMILIES.values() if name in each.options()] for name in choices)
    # An option points to the first family that reads it, unless one that reads it is wanted.
    wanted: set[type[Family]] = set()
    for families in sorted(filter(None, readers), key=len):
        wanted |= set() if wanted.intersection(families) else {families[0]}
    return [f for f in FAMILIES.values() if f in wanted or (f.is_default and not wanted)]
