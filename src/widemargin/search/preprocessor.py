"""Preprocessing, fitted inside each fold.

A step is fitted once to a fold, whichever candidates and rounds of a search ask for it. Folds whose
fitted steps are provably equal share their rows, and so their Gram.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import unwrap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline

from widemargin.data.grouping import grouped
from widemargin.engine.resources import room
from widemargin.engine.rows import Floats, is_sparse
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.training import Trainer, train
from widemargin.model.steps import learners_weight_names, weight_argument
from widemargin.search.sharing.base import Fold, Stage, Steps, as_rows, attempt, for_fold
from widemargin.svm.base import SupportVectorMachine

T = TypeVar("T")

Stages = Iterator[tuple[Stage | Exception, Sequence[Fold]]]
"""Rows as a final estimator sees them, or a step's failure, with the folds that it is for."""

# Transformed rows beyond this are made anew when they are next needed.
_KEPT_BYTES = 2**28
_ALL_ROWS = -1
"""The number of the final model's fold."""


@dataclass(eq=False)
class _Node:
    """The rows after some fitted steps."""

    steps: Steps
    stages: dict[bool, Stage] = field(default_factory=dict)
    """By whether they are for the final estimator."""
    children: list[tuple[Steps, dict[int, Any]]] = field(default_factory=list)
    """Unfitted steps that have followed, with the node or stage that they gave for each fold."""
    prepared: list[tuple[BaseEstimator, Stage]] = field(default_factory=list)

    def prepared_for(self, step: BaseEstimator, stage: Stage) -> Stage:
        """A step's `_prepared` does the work on each row that is the same in every fold."""
        if not hasattr(step, "_prepared"):
            return stage
        return entry(self.prepared, step, lambda: replace(stage, X=step._prepared(stage.X)))


class Preprocessor:
    """A fold's number must always stand for the same rows.

    The sample weights are for the final estimator, and if `weighs_steps` for a learnt metric too.
    """

    def __init__(
        self, X: Any, y: NDArray[Any], sample_weight: Floats | None, weighs_steps: bool = False
    ) -> None:
        self._weighs_steps = weighs_steps and sample_weight is not None
        self._whole, self._root = Stage(X, y, sample_weight), _Node(())
        self._spare_bytes = min(_KEPT_BYTES, room() / 16)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy starts with nothing fitted."""
        whole = self._whole
        return Preprocessor, (whole.X, whole.y, whole.sample_weight, self._weighs_steps)

    def stages(self, steps: Steps, folds: Sequence[Fold]) -> Stages:
        return self._walk(self._root, self._whole, steps, folds)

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
        steps, final = split_pipeline(candidate)
        everything = Fold(_ALL_ROWS, np.arange(len(self._whole.y)), np.arange(0))
        [(stage, [own])] = self.stages(steps, [fold or everything])
        if isinstance(stage, Exception):
            raise stage
        final, y = for_fold(final, stage, own), stage.y[own.train]
        y, weights = y if labels is None else labels[y], stage.weights(own.train)
        stage = Stage(stage[own.train], y, weights) if fold else stage
        if isinstance(final, SupportVectorMachine):
            final._fit(stage.gram, y, weights, trainer or train)
        else:
            final.fit(stage.rows, y, **weight_argument(final, weights))
        return with_fitted(candidate, own.steps, final)

    def _walk(self, node: _Node, stage: Stage, steps: Steps, folds: Sequence[Fold]) -> Stages:
        if not steps:
            yield stage, [replace(fold, steps=node.steps) for fold in folds]
        elif not _is_determined_by_state(steps[0][1]):
            for fold in folds:
                alone = attempt(self._alone, node, stage, steps, fold)
                yield (alone, [fold]) if isinstance(alone, Exception) else alone
        else:
            children = grouped(folds, partial(attempt, self._child, node, stage, steps[:1]))
            for child, alike in children.items():
                try:
                    if isinstance(child, Exception):
                        raise child
                    before = node.prepared_for(steps[0][1], stage)
                    after = self._transformed(child, before, is_last=len(steps) == 1)
                except Exception as error:
                    yield error, alike
                else:
                    yield from self._walk(child, after, steps[1:], alike)

    def _child(self, node: _Node, stage: Stage, step: Steps, fold: Fold) -> _Node:
        children: dict[int, _Node] = entry(node.children, step, dict)
        if fold.number not in children:
            stage = node.prepared_for(step[0][1], stage)
            rows = stage.X if fold.number == _ALL_ROWS else stage[fold.train]
            pipeline = clone(Pipeline(list(step)))
            pipeline.fit(rows, stage.y[fold.train], **self._weight_arguments(step, fold))
            state = pipeline[0]._fitted_state()
            equal = (c for c in children.values() if same(c.steps[-1][1]._fitted_state(), state))
            children[fold.number] = next(equal, None) or _Node((*node.steps, *pipeline.steps))
        return children[fold.number]

    def _transformed(self, node: _Node, before: Stage, *, is_last: bool) -> Stage:
        if is_last in node.stages:
            return node.stages[is_last]
        step = node.steps[-1][1]
        transform = getattr(step, "_for_engine", step.transform) if is_last else step.transform
        if self._reserve(stage := replace(before, X=transform(before.X))):
            node.stages[is_last] = stage
        return stage

    def _alone(
        self, node: _Node, stage: Stage, steps: Steps, fold: Fold
    ) -> tuple[Stage, list[Fold]]:
        """One fold's training rows, fitted and transformed at once, followed by its scored rows."""
        kept: dict[int, tuple[Stage, list[Fold]]] = entry(node.children, steps, dict)
        if fold.number in kept:
            return kept[fold.number]
        pipeline, weights = clone(Pipeline(list(steps))), self._weight_arguments(steps, fold)
        X = as_rows(pipeline.fit_transform(stage[fold.train], stage.y[fold.train], **weights))
        if len(fold.scored):
            parts = [X, as_rows(pipeline.transform(stage[fold.scored]))]
            X = sparse.vstack(parts, format="csr") if is_sparse(X) else np.concatenate(parts)
        origins = np.concatenate([fold.train, fold.scored])
        first, scored = np.split(np.arange(len(origins)), [len(fold.train)])
        own = [Fold(fold.number, first, scored, (*node.steps, *pipeline.steps))]
        if self._reserve(stage := Stage(X, stage.y[origins], stage.weights(origins))):
            kept[fold.number] = stage, own
        return stage, own

    def _weight_arguments(self, steps: Steps, fold: Fold) -> dict[str, object]:
        names = learners_weight_names(steps) if self._weighs_steps else []
        return dict.fromkeys(names, self._whole.weights(fold.train))

    def _reserve(self, stage: Stage) -> bool:
        """Set room aside for these rows and their coded copy, if there is enough."""
        size = stage.X.size * (3 if isinstance(stage.X, ScaledBytes) else 16)
        if fits := bool(size <= self._spare_bytes):
            self._spare_bytes -= size
        return fits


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


def is_determined_by_parameters(estimator: BaseEstimator) -> bool:
    """Whether a clone has nothing but its parameters. That of a FrozenEstimator keeps its fit."""
    return type(estimator).__sklearn_clone__ is BaseEstimator.__sklearn_clone__


def entry(known: list[tuple[Any, T]], key: Any, make: Callable[[], T]) -> T:
    """As `dict.setdefault`, for keys that only `same` can compare."""
    for other, value in known:
        if same(other, key):
            return value
    known.append((key, make()))
    return known[-1][1]


def same(a: Any, b: Any) -> bool:
    """Whether two steps, parameters or fitted states are certain to act alike."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    match a:
        case BaseEstimator():
            # A clone takes its output's container along too.
            outputs = (getattr(each, "_sklearn_output_config", None) for each in (a, b))
            parameters = (each.get_params(deep=False) for each in (a, b))
            return is_determined_by_parameters(a) and same(*outputs) and same(*parameters)
        case Mapping():
            return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
        case list() | tuple():
            return len(a) == len(b) and all(map(same, a, b))
        case np.ndarray():
            return a.dtype == b.dtype and np.array_equal(a, b)
        case str() | int() | float() | np.generic():
            return bool(a == b)
    return False
