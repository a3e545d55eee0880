"""Preprocessing, fitted inside each fold.

A step is fitted once to a fold, whichever candidates and rounds of a search ask for it. Folds whose
fitted steps are provably equal share their rows, and so their Gram.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import unwrap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array

from widemargin.data.grouping import grouped
from widemargin.engine.gram import Gram
from widemargin.engine.resources import room
from widemargin.engine.rows import Floats, Indices, Rows, is_sparse
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.training import Trainer, train
from widemargin.errors import attempt
from widemargin.estimator import ENGINE_ROWS
from widemargin.model.steps import learners_weight_names, weight_argument
from widemargin.search.fingerprint import fingerprint, identity

T = TypeVar("T")
Steps = tuple[tuple[str, BaseEstimator], ...]

# Transformed rows beyond this are made anew when they are next needed.
_KEPT_BYTES = 2**28
_ALL_ROWS = -1
"""The number of the final model's fold."""

_as_rows = partial(check_array, input_name="X", **ENGINE_ROWS)


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    """To one `Preprocessor`, it must always stand for the same rows."""
    train: Indices
    scored: Indices
    """The distinct validation rows, and the training rows if those are scored too."""


@dataclass(frozen=True, eq=False)
class Stage:
    """All the rows after some fitted steps, in each form that is asked for."""

    X: Any
    y: NDArray[Any]
    sample_weight: Floats | None
    steps: Steps = ()

    def __getitem__(self, rows: Indices) -> Any:
        is_ours = type(self.X).__module__.startswith("widemargin.")
        return self.X[rows] if is_ours else _safe_indexing(self.X, rows)

    @cached_property
    def rows(self) -> Rows:
        return self.X if isinstance(self.X, ScaledBytes) else _as_rows(self.X)

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.rows)

    @cached_property
    def n_classes(self) -> int:
        return len(np.unique(self.y))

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


class Preprocessor:
    """The weights are for the final estimator, and if `weighs_steps` for a learnt metric too."""

    def __init__(
        self, X: Any, y: NDArray[Any], sample_weight: Floats | None, weighs_steps: bool = False
    ) -> None:
        self._weighs_steps = weighs_steps and sample_weight is not None
        self._whole, self._spare_bytes = Stage(X, y, sample_weight), min(_KEPT_BYTES, room() / 16)
        self._known: dict[Hashable, Any] = {}

    def stages(
        self, steps: Steps, folds: Sequence[Fold], start: Stage | Exception | None = None
    ) -> Iterator[tuple[Stage | Exception, Sequence[Fold]]]:
        """Rows as a final estimator sees them, or a step's failure, and the folds that have it."""
        stage = start or self._whole
        if not steps or isinstance(stage, Exception):
            yield stage, folds
        elif _is_determined_by_state(steps[0][1]):
            fit = partial(attempt, Exception, self._fitted, stage, steps[:1])
            for fitted, alike in grouped(folds, fit).items():
                after = attempt(Exception, self._transformed, stage, steps, fitted)
                yield from self.stages(steps[1:], alike, after)
        else:
            for fold in folds:
                places = np.split(np.arange(len(fold.train) + len(fold.scored)), [len(fold.train)])
                key = stage.steps, identity(steps), fold.number
                alone = partial(self._alone, stage, steps, fold)
                yield attempt(Exception, self._once, key, alone), [Fold(fold.number, *places)]

    def refit(
        self,
        candidate: BaseEstimator,
        labels: NDArray[Any] | None = None,
        trainer: Trainer | None = None,
        fold: Fold | None = None,
    ) -> BaseEstimator:
        """Fit a candidate to all rows or to a fold's, with what the search has already computed.

        `labels` has the label of each code, if the search had codes. `trainer` is a cluster's.
        """
        from widemargin.svm.base import SupportVectorMachine

        steps, final = split_pipeline(candidate)
        everything = Fold(_ALL_ROWS, np.arange(len(self._whole.y)), np.arange(0))
        [(stage, [own])] = self.stages(steps, [fold or everything])
        if isinstance(stage, Exception):
            raise stage
        final, y = for_fold(final, stage, own), stage.y[own.train]
        y, weights = y if labels is None else labels[y], stage.weights(own.train)
        training = Stage(stage[own.train], y, weights) if fold else stage
        if isinstance(final, SupportVectorMachine):
            final._fit(training.gram, y, weights, trainer or train)
        else:
            final.fit(training.rows, y, **weight_argument(final, weights))
        return with_fitted(candidate, stage.steps, final)

    def _fitted(self, stage: Stage, step: Steps, fold: Fold) -> Steps:
        """The stage's steps and one more: the same object for all folds where it ends up equal."""
        key = stage.steps, identity(step)

        def fit() -> Steps:
            before, pipeline = self._prepared(stage, step), clone(Pipeline(list(step)))
            rows = before.X if fold.number == _ALL_ROWS else before[fold.train]
            pipeline.fit(rows, stage.y[fold.train], **self._weight_arguments(step, fold))
            state = fingerprint(pipeline[0]._fitted_state())
            return self._once((*key, state), lambda: (*stage.steps, *pipeline.steps))

        return self._once((*key, fold.number), fit)

    def _prepared(self, stage: Stage, step: Steps) -> Stage:
        """A step's `_prepared` does the work on each row that is the same in every fold."""
        if prepare := getattr(step[0][1], "_prepared", None):
            X = self._once((stage.steps, identity(step), "prepared"), partial(prepare, stage.X))
            return replace(stage, X=X)
        return stage

    def _transformed(self, stage: Stage, steps: Steps, fitted: Steps | Exception) -> Stage:
        """After the first of the steps. A final estimator of ours may take a cheaper form."""
        if isinstance(fitted, Exception):
            raise fitted
        step, is_last, X = fitted[-1][1], len(steps) == 1, self._prepared(stage, steps[:1]).X
        transform = getattr(step, "_for_engine", step.transform) if is_last else step.transform
        return self._once((fitted, is_last), lambda: replace(stage, X=transform(X), steps=fitted))

    def _alone(self, stage: Stage, steps: Steps, fold: Fold) -> Stage:
        """One fold's training rows, fitted and transformed at once, followed by its scored rows."""
        pipeline, weights = clone(Pipeline(list(steps))), self._weight_arguments(steps, fold)
        X = _as_rows(pipeline.fit_transform(stage[fold.train], stage.y[fold.train], **weights))
        if len(fold.scored):
            parts = [X, _as_rows(pipeline.transform(stage[fold.scored]))]
            X = sparse.vstack(parts, format="csr") if is_sparse(X) else np.concatenate(parts)
        origins = np.concatenate([fold.train, fold.scored])
        return Stage(X, stage.y[origins], stage.weights(origins), (*stage.steps, *pipeline.steps))

    def _weight_arguments(self, steps: Steps, fold: Fold) -> dict[str, object]:
        names = learners_weight_names(steps) if self._weighs_steps else []
        return dict.fromkeys(names, self._whole.weights(fold.train))

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        """A stage is kept only if there is room for its rows and their coded copy."""
        made: T = self._known[key] if key in self._known else make()
        if key not in self._known and isinstance(made, Stage):
            size = made.X.size * (3 if isinstance(made.X, ScaledBytes) else 16)
            if size > self._spare_bytes:
                return made
            self._spare_bytes -= size
        self._known[key] = made
        return made


def split_pipeline(candidate: BaseEstimator) -> tuple[Steps, BaseEstimator]:
    """A candidate's preprocessing, and its final estimator."""
    if type(candidate) is not Pipeline:
        return (), candidate
    *steps, (_, final) = candidate.steps
    return tuple((name, step) for name, step in steps if step not in (None, "passthrough")), final


def with_fitted(candidate: BaseEstimator, steps: Steps, final: BaseEstimator) -> BaseEstimator:
    """The inverse of `split_pipeline`, given the parts once they are fitted."""
    if type(candidate) is not Pipeline:
        return final
    fitted, model = dict(steps) | {candidate.steps[-1][0]: final}, copy(candidate)
    model.steps = [(name, fitted.get(name, step)) for name, step in candidate.steps]
    return model


def _is_determined_by_state(step: BaseEstimator) -> bool:
    """Whether it treats each row by itself, according to its `_fitted_state`.

    Our own transformers do. A user's subclass may learn more than that state shows.
    """
    kind = type(step)
    return (
        kind.__module__.startswith("widemargin.")
        and hasattr(kind, "_fitted_state")
        and unwrap(kind.fit_transform) is unwrap(TransformerMixin.fit_transform)
    )
