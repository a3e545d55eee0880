"""Fits a search's winner to all rows, with whatever the search has already computed."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from widemargin.engine.training import Trainer
from widemargin.families import family_of
from widemargin.families.base import Family
from widemargin.search.preprocessor import Preprocessor, split_pipeline


def refit(
    candidate: BaseEstimator,
    preprocessor: Preprocessor,
    y: NDArray[Any] | None = None,
    trainer: Trainer | None = None,
) -> BaseEstimator:
    """In place. `y` has the labels, if the search had codes for them."""
    steps, final = split_pipeline(candidate)
    stage = preprocessor.on_all_rows(steps)
    (family_of(final) or Family).refit(final, stage, stage.y if y is None else y, trainer)
    if final is not candidate:
        fitted = dict(stage.folds[0].steps)
        candidate.steps = [(name, fitted.get(name, step)) for name, step in candidate.steps]
    return candidate
