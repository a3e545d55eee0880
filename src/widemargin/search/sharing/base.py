"""What a search hands to the code that fits estimators together."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, check_array

from widemargin.columns.terms import CountedTexts
from widemargin.data.table import Table
from widemargin.engine.gram import Gram
from widemargin.engine.rows import DTYPES, Floats, Rows
from widemargin.engine.scaled import ScaledBytes
from widemargin.validation.folds import Indices

T = TypeVar("T")

Steps = tuple[tuple[str, BaseEstimator], ...]


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    train: Indices
    scored: Indices
    """The distinct validation rows, and the training rows if those are scored too."""
    steps: Steps = ()
    """Fitted to the training rows."""


@dataclass(frozen=True, eq=False)
class Stage:
    """All the rows after some preprocessing, in each form that is asked for."""

    X: Any
    y: NDArray[Any]
    sample_weight: Floats | None

    def __getitem__(self, rows: Indices) -> Any:
        is_ours = isinstance(self.X, ScaledBytes | Table | CountedTexts)
        return self.X[rows] if is_ours else _safe_indexing(self.X, rows)

    @cached_property
    def rows(self) -> Rows:
        return self.X if isinstance(self.X, ScaledBytes) else as_rows(self.X)

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.rows)

    def weights(self, rows: Indices) -> Floats | None:
        return None if self.sample_weight is None else self.sample_weight[rows]


@dataclass(frozen=True)
class PerFold:
    """A parameter of a ridge model that follows from a fold's rows and fitted steps."""

    value: Callable[[Stage, Fold], float]


def per_fold(estimator: BaseEstimator) -> dict[str, PerFold]:
    return {name: each for name, each in vars(estimator).items() if isinstance(each, PerFold)}


def for_fold(estimator: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    """A copy, with a number for each `PerFold`."""
    found = {name: each.value(stage, fold) for name, each in per_fold(estimator).items()}
    return copy(estimator).set_params(**found)


def as_rows(X: Any) -> Rows:
    return check_array(X, accept_sparse="csr", dtype=DTYPES, order="C", input_name="X")


def attempt(function: Callable[..., T], *arguments: Any) -> T | Exception:
    """A failure is a result like any other, so that it spares the other candidates and folds."""
    try:
        return function(*arguments)
    except Exception as error:
        return error
