"""Preprocessing, fitted inside each fold.

A step is fitted once to a fold, whichever candidates and rounds of a search ask for it. Folds whose
fitted steps are provably equal share their rows, and so their Gram.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from inspect import unwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline

from widemargin.engine.memory import room
from widemargin.engine.rows import is_sparse
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.training import Trainer, train
from widemargin.model.steps import learners_weight_names, weight_argument
from widemargin.search.sharing.base import Fold, SharedRows, Stage, Steps, as_rows, for_fold
from widemargin.svm.base import SupportVectorMachine

# Transformed rows beyond this are made anew when they are next needed.
_KEPT_BYTES = 2**28
_ALL_ROWS = -1
"""The number of the final model's fold."""


@dataclass(frozen=True, eq=False)
class Failure:
    """Folds that a step could not be fitted to."""

    folds: Sequence[Fold]
    error: Exception


@dataclass(eq=False)
class _Node:
    """The rows after some fitted steps."""

    steps: Steps
    features: dict[bool, SharedRows] = field(default_factory=dict)
    """By whether they are for the final estimator."""
    children: list[tuple[Steps, dict[int, Any]]] = field(default_factory=list)
    """Unfitted steps that have followed, with the node or stage that they gave for each fold."""
    prepared: list[tuple[BaseEstimator, SharedRows]] = field(default_factory=list)

    def prepared_for(self, step: BaseEstimator, features: SharedRows) -> SharedRows:
        """A step's `_prepared` does the work on each row that is the same in every fold."""
        if not hasattr(step, "_prepared"):
            return features
        if not any(same(known, step) for known, _ in self.prepared):
            self.prepared.append((step, SharedRows(step._prepared(features.X))))
        return next(found for known, found in self.prepared if same(known, step))

    def after(self, steps: Steps) -> dict[int, Any]:
        if not any(same(known, steps) for known, _ in self.children):
            self.children.append((steps, {}))
        return next(found for known, found in self.children if same(known, steps))


class Preprocessor:
    """A fold's number must always stand for the same rows.

    The sample weights are for the final estimator, and if `weighs_steps` for a learnt metric too.
    """

    def __init__(
        self,
        X: Any,
        y: NDArray[Any],
        sample_weight: NDArray[np.float64] | None,
        weighs_steps: bool = False,
    ) -> None:
        self._weighs_steps = weighs_steps and sample_weight is not None
        self.whole = Stage(SharedRows(X), y, sample_weight, ())
        self._root = _Node((), dict.fromkeys((False, True), self.whole.features))
        self._spare_bytes = min(_KEPT_BYTES, room() / 16)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy starts with nothing fitted."""
        whole = self.whole
        return Preprocessor, (whole.features.X, whole.y, whole.sample_weight, self._weighs_steps)

    def stages(self, steps: Steps, folds: Sequence[Fold]) -> Iterator[Stage | Failure]:
        """Each fold comes out once."""
        return self._walk(self._root, self.whole.features, steps, folds)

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
        everything = Fold(_ALL_ROWS, np.arange(len(self.whole.y)), np.arange(0))
        [stage] = self.stages(steps, [fold or everything])
        if isinstance(stage, Failure):
            raise stage.error
        [own] = stage.folds
        final, y = for_fold(final, stage, own), stage.y[own.train]
        features = SharedRows(stage.features[own.train]) if fold else stage.features
        y, weights = y if labels is None else labels[y], stage.weights(own.train)
        if isinstance(final, SupportVectorMachine):
            final._fit(features.gram, y, weights, trainer or train)
        else:
            final.fit(features.rows, y, **weight_argument(final, weights))
        return with_fitted(candidate, own.steps, final)

    def _walk(
        self, node: _Node, features: SharedRows, steps: Steps, folds: Sequence[Fold]
    ) -> Iterator[Stage | Failure]:
        if not steps:
            fitted = [replace(fold, steps=node.steps) for fold in folds]
            yield replace(self.whole, features=features, folds=fitted)
            return
        groups: dict[_Node, list[Fold]] = defaultdict(list)
        for fold in folds:
            try:
                if _is_determined_by_state(steps[0][1]):
                    groups[self._child(node, features, steps[0], fold)].append(fold)
                    continue
                alone: Stage | Failure = self._alone(node, features, steps, fold)
            except Exception as error:
                alone = Failure([fold], error)
            yield alone
        for child, members in groups.items():
            try:
                before = node.prepared_for(steps[0][1], features)
                transformed = self._transformed(child, before, is_last=len(steps) == 1)
            except Exception as error:
                yield Failure(members, error)
            else:
                yield from self._walk(child, transformed, steps[1:], members)

    def _child(
        self, node: _Node, features: SharedRows, step: tuple[str, BaseEstimator], fold: Fold
    ) -> _Node:
        children: dict[int, _Node] = node.after((step,))
        if fold.number not in children:
            features = node.prepared_for(step[1], features)
            rows = features.X if fold.number == _ALL_ROWS else features[fold.train]
            y, weights = self.whole.y[fold.train], self._weight_arguments((step,), fold)
            [fitted] = clone(Pipeline([step])).fit(rows, y, **weights)
            state = fitted._fitted_state()
            equal = (c for c in children.values() if same(c.steps[-1][1]._fitted_state(), state))
            children[fold.number] = next(equal, None) or _Node((*node.steps, (step[0], fitted)))
        return children[fold.number]

    def _transformed(self, node: _Node, before: SharedRows, *, is_last: bool) -> SharedRows:
        if is_last in node.features:
            return node.features[is_last]
        step = node.steps[-1][1]
        transform = getattr(step, "_for_engine", step.transform) if is_last else step.transform
        features = SharedRows(transform(before.X))
        if self._reserve(features):
            node.features[is_last] = features
        return features

    def _alone(self, node: _Node, features: SharedRows, steps: Steps, fold: Fold) -> Stage:
        """One fold's training rows, fitted and transformed at once, followed by its scored rows."""
        kept: dict[int, Stage] = node.after(steps)
        if fold.number in kept:
            return kept[fold.number]
        pipeline = clone(Pipeline(list(steps)))
        y, weights = self.whole.y[fold.train], self._weight_arguments(steps, fold)
        X = as_rows(pipeline.fit_transform(features[fold.train], y, **weights))
        if len(fold.scored):
            parts = [X, as_rows(pipeline.transform(features[fold.scored]))]
            X = sparse.vstack(parts, format="csr") if is_sparse(X) else np.concatenate(parts)
        origins = np.concatenate([fold.train, fold.scored])
        first, scored = np.split(np.arange(len(origins)), [len(fold.train)])
        own = Fold(fold.number, first, scored, (*node.steps, *pipeline.steps))
        stage = Stage(SharedRows(X), self.whole.y[origins], self.whole.weights(origins), [own])
        if self._reserve(stage.features):
            kept[fold.number] = stage
        return stage

    def _weight_arguments(self, steps: Steps, fold: Fold) -> dict[str, object]:
        names = learners_weight_names(steps) if self._weighs_steps else []
        return dict.fromkeys(names, self.whole.weights(fold.train))

    def _reserve(self, features: SharedRows) -> bool:
        """Set room aside for these rows and their coded copy, if there is enough."""
        size = features.X.size * (3 if isinstance(features.X, ScaledBytes) else 16)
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
