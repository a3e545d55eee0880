"""What a search hands to the code that fits estimators together, and what it gets back."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, check_array

from widemargin.columns.terms import CountedTexts
from widemargin.data.table import Table
from widemargin.engine.gram import Gram
from widemargin.engine.machine import winners
from widemargin.engine.rows import DTYPES, Rows
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.watch import portion
from widemargin.model.steps import by_class, class_scores, weight_argument
from widemargin.validation.folds import Indices

Steps = tuple[tuple[str, BaseEstimator], ...]


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    train: Indices
    scored: Indices
    """The distinct validation rows, and the training rows if those are scored too."""
    steps: Steps = ()
    """Fitted to the training rows."""


class SharedRows:
    """All the rows after some preprocessing, in each form that is asked for."""

    def __init__(self, X: Any) -> None:
        self.X = X

    def __getitem__(self, rows: Indices) -> Any:
        is_ours = isinstance(self.X, ScaledBytes | Table | CountedTexts)
        return self.X[rows] if is_ours else _safe_indexing(self.X, rows)

    @cached_property
    def rows(self) -> Rows:
        return self.X if isinstance(self.X, ScaledBytes) else as_rows(self.X)

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.rows)


@dataclass(frozen=True, eq=False)
class Stage:
    """Rows as a final estimator sees them, and the folds that see them so."""

    features: SharedRows
    y: NDArray[Any]
    sample_weight: NDArray[np.float64] | None
    folds: Sequence[Fold]

    @property
    def rows(self) -> Rows:
        return self.features.rows

    def weights(self, rows: Indices) -> NDArray[np.float64] | None:
        return None if self.sample_weight is None else self.sample_weight[rows]


@dataclass(frozen=True)
class Limits:
    n_jobs: int | None = None
    cache_size: float | str = "auto"


@dataclass(eq=False)
class Fitted:
    """A final estimator after its fit to one fold. What shared work left out is found on demand."""

    stage: Stage
    fold: Fold
    build: Callable[[], BaseEstimator]
    """Makes the fitted estimator itself, for those who need more than the responses."""
    seconds: float
    responses: Mapping[str, NDArray[Any]]
    """What its methods, such as `predict`, give for the fold's scored rows."""
    margins: NDArray[Any] | None = None
    """How sure each of those predictions is."""
    pairwise: Callable[[], NDArray[np.float64]] | None = None
    """Gives each scored row's decision values for its true class against each class."""
    converged: bool = True

    @cached_property
    def estimator(self) -> BaseEstimator:
        return self.build()

    @cached_property
    def predictions(self) -> NDArray[Any]:
        if "predict" in self.responses:
            return self.responses["predict"]
        return np.asarray(self.estimator.predict(self.stage.features[self.fold.scored]))

    def class_scores(self, classes: NDArray[Any]) -> NDArray[np.float64]:
        """A column for each of these classes, though the fold's training rows may lack some."""
        for method in ("decision_function", "predict_proba"):
            if method in self.responses:
                return by_class(self.responses[method])
        known = class_scores(self.estimator, self.stage.features[self.fold.scored])
        scores = np.full((len(known), len(classes)), known.min())
        scores[:, classes.searchsorted(self.estimator.classes_)] = known
        return scores


Result = tuple[int, Fold, Fitted | Exception]
"""With the estimator's position among those that were given."""


@dataclass(frozen=True)
class PerFold:
    """A parameter of a ridge model that follows from a fold's rows and fitted steps."""

    value: Callable[[Stage, Fold], float]


def for_fold(estimator: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    """A copy, with a number for each `PerFold`."""
    found = {name: each.value(stage, fold) for name, each in per_fold(estimator).items()}
    return copy(estimator).set_params(**found)


def per_fold(estimator: BaseEstimator) -> dict[str, PerFold]:
    return {name: each for name, each in vars(estimator).items() if isinstance(each, PerFold)}


def as_rows(X: Any) -> Rows:
    return check_array(X, accept_sparse="csr", dtype=DTYPES, order="C", input_name="X")


def responses_from(
    values: NDArray[np.float64], model: BaseEstimator, stage: Stage
) -> dict[str, NDArray[Any]]:
    """From a regressor's predictions, or the decision values of each class against the rest."""
    if not hasattr(model, "classes_"):
        return {"predict": values}
    responses = {"predict": model.classes_[winners(values)]}
    has_every_class = len(model.classes_) == len(np.unique(stage.y))
    return responses | {"decision_function": values} if has_every_class else responses


def fit_alone(estimator: BaseEstimator, stage: Stage, fold: Fold) -> BaseEstimator:
    weights = weight_argument(estimator, stage.weights(fold.train))
    return clone(estimator).fit(stage.features[fold.train], stage.y[fold.train], **weights)


def fit_each(
    stage: Stage,
    estimators: Sequence[BaseEstimator],
    limits: Limits,
    fit: Callable[[BaseEstimator, Stage, Fold], BaseEstimator] = fit_alone,
) -> Iterator[Result]:
    """Fit estimators that share nothing but the stage."""

    def attempt(estimator: BaseEstimator, fold: Fold) -> Fitted | Exception:
        start = perf_counter()
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                fitted = fit(estimator, stage, fold)
        except Exception as error:
            return error
        converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
        return Fitted(stage, fold, lambda: fitted, perf_counter() - start, {}, converged=converged)

    total = len(estimators) * len(stage.folds)
    for done, (position, fold) in enumerate(product(range(len(estimators)), stage.folds)):
        with portion(done / total, 1 / total):
            result = attempt(estimators[position], fold)
        yield position, fold, result
