"""The estimators inside a fitted model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from widemargin.engine.rows import Rows
from widemargin.families import family_of
from widemargin.families.base import Family


def fitted_steps(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """In order. A wrapper of one estimator comes before what it holds, and a blend is one step."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from fitted_steps(step)
        return
    yield model
    if hasattr(model, "estimator_"):
        yield from fitted_steps(model.estimator_)


def class_scores(model: BaseEstimator, X: Rows) -> NDArray[np.float64]:
    """One column for each class, larger where the model favours it."""
    if isinstance(model, Pipeline):
        return class_scores(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return (family_of(model) or Family).class_scores(model, X)
