"""The estimators inside a model: their order, their scores, and the way of sample weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from widemargin.columns.metric import MetricLearner
from widemargin.engine.machine import class_pairs
from widemargin.engine.rows import Floats, Rows
from widemargin.svm.base import SupportVectorMachine

_SIGNS = np.array([-1.0, 1.0])


def fitted_steps(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """In order. A wrapper of ours comes before the estimator it holds, and a blend is one step."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from fitted_steps(step)
    elif model not in (None, "passthrough"):
        yield model
        if is_wrapper(model):
            yield from fitted_steps(model.estimator_)


def is_wrapper(step: BaseEstimator) -> bool:
    """Whether it is a `TransformedTarget` or a `VirtualSVC`."""
    return hasattr(step, "estimator_") and hasattr(step, "_fitted_state")


def takes_documents(step: BaseEstimator) -> bool:
    """Whether its input is a list of texts, and no table."""
    parts = [part for _, part in getattr(step, "transformer_list", getattr(step, "steps", ()))]
    return takes_documents(parts[0]) if parts else hasattr(step, "build_analyzer")


def transformed(X: Any, steps: Iterable[Any]) -> Any:
    for step in steps:
        X = X if step in (None, "passthrough") else step.transform(X)
    return X


def each_transformed(
    X: Any,
    chains: Sequence[Sequence[Any]],
    apply: Callable[[Any, Any], Any] = lambda step, rows: transformed(rows, [step]),
) -> Iterator[Any]:
    """X after each chain of steps. A first step that several share runs once."""
    distinct = {id(steps[0]): steps[0] for steps in chains if steps}
    firsts = {key: apply(step, X) for key, step in distinct.items()}
    for steps in chains:
        rows = firsts[id(steps[0])] if steps else X
        for step in steps[1:]:
            rows = apply(step, rows)
        yield rows


def class_scores(model: BaseEstimator, X: Rows) -> Floats:
    """One column for each class, larger where a fitted classifier favours it."""
    if isinstance(model, Pipeline):
        *steps, final = (step for _, step in model.steps)
        return class_scores(final, transformed(X, steps))
    if isinstance(model, SupportVectorMachine) and (n_classes := len(model.classes_)) > 2:
        return np.asarray(model._decide(X, partial(worst_pairs, n_classes=n_classes)))
    return by_class((getattr(model, "decision_function", None) or model.predict_proba)(X))


def by_class(values: Floats) -> Floats:
    """Decision values with a column for each class, also where there are two."""
    return values[:, None] * _SIGNS if values.ndim == 1 else values


def worst_pairs(values: Floats, n_classes: int) -> Floats:
    """Each class's worst decision value in its pairs, which says more than its votes do."""
    first, second = class_pairs(n_classes)
    table = np.full((len(values), n_classes, n_classes), np.inf)
    table[:, first, second], table[:, second, first] = values, -values
    return np.asarray(table.min(axis=2))


def principal_axes(pca: BaseEstimator) -> Floats:
    """[feature][component]: the matrix by which a PCA multiplies its centred rows."""
    deviations = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(1)
    axes = pca.components_.T / deviations.clip(min=np.finfo(deviations.dtype).eps)
    return np.asarray(axes, np.float64)


def weight_names(estimator: BaseEstimator) -> list[str]:
    """The keywords that take sample weights to an estimator, or to a pipeline's steps."""
    if not hasattr(estimator, "steps"):
        return ["sample_weight"]
    *steps, (final, _) = estimator.steps
    return [*learners_weight_names(steps), f"{final}__sample_weight"]


def learners_weight_names(steps: Sequence[tuple[str, BaseEstimator]]) -> list[str]:
    """Those for the transformers that must minimise the same loss as the final estimator."""
    return [f"{name}__sample_weight" for name, step in steps if isinstance(step, MetricLearner)]


def weight_argument(estimator: BaseEstimator, weights: ArrayLike | None) -> dict[str, Any]:
    return {} if weights is None else dict.fromkeys(weight_names(estimator), weights)
