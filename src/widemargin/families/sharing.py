"""What a search hands to a family, and what it gets back."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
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

from widemargin.columns.metric import MetricLearner
from widemargin.columns.terms import CountedTexts
from widemargin.data.table import Table
from widemargin.engine.gram import Gram
from widemargin.engine.machine import winners
from widemargin.engine.rows import DTYPES, Rows
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.watch import portion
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


class Features:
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

    features: Features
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


@dataclass(frozen=True, eq=False)
class Trained:
    """A final estimator after its fit to one fold."""

    estimator: Callable[[], BaseEstimator]
    """Makes the fitted estimator itself, for those who need more than the responses."""
    seconds: float
    responses: Mapping[str, NDArray[Any]]
    """What its methods, such as `predict`, give for the fold's scored rows."""
    margins: NDArray[Any] | None = None
    """How sure each of those predictions is."""
    pairwise: Callable[[], NDArray[np.float64]] | None = None
    """Gives each scored row's decision values for its true class against each class."""
    converged: bool = True


Result = tuple[int, Fold, Trained | Exception]
"""With the estimator's position among those that were given."""


def as_rows(X: Any) -> Rows:
    return check_array(X, accept_sparse="csr", dtype=DTYPES, order="C", input_name="X")


def weight_names(estimator: BaseEstimator) -> list[str]:
    """The keywords that take sample weights to an estimator, or to a pipeline's steps."""
    if not hasattr(estimator, "steps"):
        return ["sample_weight"]
    *steps, (final, _) = estimator.steps
    return [*learners_weight_names(steps), f"{final}__sample_weight"]


def learners_weight_names(steps: Sequence[tuple[str, BaseEstimator]]) -> list[str]:
    """Those for the transformers that must minimise the same loss as the final estimator."""
    return [f"{name}__sample_weight" for name, step in steps if isinstance(step, MetricLearner)]


def weight_argument(estimator: BaseEstimator, weights: Any) -> dict[str, Any]:
    return {} if weights is None else dict.fromkeys(weight_names(estimator), weights)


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

    def attempt(estimator: BaseEstimator, fold: Fold) -> Trained | Exception:
        start = perf_counter()
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                fitted = fit(estimator, stage, fold)
        except Exception as error:
            return error
        converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
        return Trained(lambda: fitted, perf_counter() - start, {}, converged=converged)

    total = len(estimators) * len(stage.folds)
    for done, (position, fold) in enumerate(product(range(len(estimators)), stage.folds)):
        with portion(done / total, 1 / total):
            result = attempt(estimators[position], fold)
        yield position, fold, result
