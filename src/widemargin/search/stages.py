"""Preprocessing, fitted inside each fold. Folds whose fitted steps agree share their rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array

from widemargin.engine.rows import DTYPES, Rows, is_sparse
from widemargin.engine.scaled import ScaledBytes

Steps = tuple[tuple[str, Any], ...]
Indices = NDArray[np.intp]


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
    """Rows as a final estimator sees them, and the folds that see them so."""

    X: Any
    y: NDArray[Any]
    sample_weight: NDArray[Any] | None
    folds: Sequence[Fold]

    def rows(self) -> Rows:
        return self.X if isinstance(self.X, ScaledBytes) else _as_rows(self.X)


@dataclass(frozen=True, eq=False)
class Failure:
    """Folds that a step could not be fitted to."""

    folds: Sequence[Fold]
    error: Exception


def split_pipeline(candidate: Any) -> tuple[Steps, Any]:
    """A candidate's preprocessing, and its final estimator."""
    if type(candidate) is not Pipeline:
        return (), candidate
    *steps, (_, final) = candidate.steps
    return tuple((name, step) for name, step in steps if step not in (None, "passthrough")), final


def preprocess(stage: Stage, steps: Steps) -> Iterator[Stage | Failure]:
    """Pass a stage through the steps. Each fold comes out once."""
    if not steps:
        yield stage
        return
    (name, step), rest = steps[0], steps[1:]
    if not hasattr(step, "_fitted_state"):
        yield from (_attempt_alone(stage, fold, steps) for fold in stage.folds)
        return

    # Our own transformers treat each row by itself, according to their fitted state.
    groups: list[tuple[Any, list[Fold]]] = []
    for fold in stage.folds:
        try:
            fitted = clone(step).fit(_safe_indexing(stage.X, fold.train), stage.y[fold.train])
        except Exception as error:
            yield Failure([fold], error)
            continue
        state = fitted._fitted_state()
        group = next((g for g in groups if same(g[0]._fitted_state(), state)), None)
        if group is None:
            groups.append(group := (fitted, []))
        group[1].append(replace(fold, steps=(*fold.steps, (name, fitted))))
    for fitted, folds in groups:
        transform = fitted.transform if rest else getattr(fitted, "_for_engine", fitted.transform)
        try:
            transformed = replace(stage, X=transform(stage.X), folds=folds)
        except Exception as error:
            yield Failure(folds, error)
        else:
            yield from preprocess(transformed, rest)


def _attempt_alone(stage: Stage, fold: Fold, steps: Steps) -> Stage | Failure:
    try:
        return _alone(stage, fold, steps)
    except Exception as error:
        return Failure([fold], error)


def _alone(stage: Stage, fold: Fold, steps: Steps) -> Stage:
    """One fold's training rows, fitted and transformed at once, followed by its scored rows."""
    pipeline = clone(Pipeline(list(steps)))
    trained = pipeline.fit_transform(_safe_indexing(stage.X, fold.train), stage.y[fold.train])
    scored = pipeline.transform(_safe_indexing(stage.X, fold.scored))
    parts = [_as_rows(trained), _as_rows(scored)]
    origins = np.concatenate([fold.train, fold.scored])
    places = np.split(np.arange(len(origins)), [len(fold.train)])
    return Stage(
        sparse.vstack(parts, format="csr") if is_sparse(parts[0]) else np.concatenate(parts),
        stage.y[origins],
        None if stage.sample_weight is None else stage.sample_weight[origins],
        [Fold(fold.number, places[0], places[1], (*fold.steps, *pipeline.steps))],
    )


def _as_rows(X: Any) -> Rows:
    return check_array(X, accept_sparse="csr", dtype=DTYPES, order="C", input_name="X")


def same(a: Any, b: Any) -> bool:
    """Whether two steps, parameters or fitted states are certain to act alike."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    match a:
        case BaseEstimator():
            return same(a.get_params(deep=False), b.get_params(deep=False))
        case Mapping():
            return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
        case list() | tuple():
            return len(a) == len(b) and all(map(same, a, b))
        case np.ndarray():
            return np.array_equal(a, b)
        case str() | int() | float() | np.generic():
            return bool(a == b)
    return False
