"""One candidate on one split: its fit, and the outcome that is kept of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from widemargin.engine.rows import Floats
from widemargin.model.steps import by_class, class_scores, weight_argument
from widemargin.search.preprocessor import Fold, Stage, for_fold, per_fold


class Keep(IntEnum):
    """What an outcome holds for each validation row. Each level includes those below."""

    NOTHING = 0
    PREDICTIONS = 1
    CLASS_SCORES = 2


@dataclass(frozen=True)
class Outcome:
    test_scores: dict[str, float] = field(default_factory=dict)
    """By scorer name. Empty when the fit failed."""
    train_scores: dict[str, float] = field(default_factory=dict)
    predictions: NDArray[Any] | None = None
    """The labels predicted for the split's validation rows, when they were asked for."""
    margins: NDArray[Any] | None = None
    """How sure each of those predictions is: larger is surer."""
    pairwise: NDArray[Any] | None = None
    """For models that vote in pairs, the decision values of the true class against each class."""
    class_scores: NDArray[Any] | None = None
    """A column for each class, larger where the model favours it."""
    fit_time: float = 0.0
    score_time: float = 0.0
    converged: bool = True
    """False when the solver stopped at its step limit."""
    error: Exception | None = None
    """Why the fit failed."""
    score_error: Exception | None = None
    """Why a score is missing, though the fit succeeded."""


@dataclass(frozen=True, eq=False)
class FoldFit:
    """A final estimator's fit to a fold. What shared work has not filled in is found on demand."""

    number: int
    """The candidate's."""
    unfitted: BaseEstimator
    stage: Stage
    fold: Fold
    responses: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What its methods, such as `predict`, give for the fold's scored rows."""
    margins: NDArray[Any] | None = None
    pairwise: Callable[[], Floats] | None = None
    build: Callable[[], BaseEstimator] | None = None
    """Makes the fitted estimator itself, sooner than a fit of its own would."""
    converged: bool = True
    seconds: float = 0.0
    error: Exception | None = None

    def alone(self) -> BaseEstimator:
        """A fit that shares nothing."""
        own, stage, rows = self.unfitted, self.stage, self.fold.train
        own = clone(for_fold(own, stage, self.fold) if per_fold(own) else own)
        return own.fit(stage[rows], stage.y[rows], **weight_argument(own, stage.weights(rows)))

    @cached_property
    def estimator(self) -> BaseEstimator:
        return (self.build or self.alone)()

    @cached_property
    def predictions(self) -> NDArray[Any]:
        if "predict" in self.responses:
            return self.responses["predict"]
        return np.asarray(self.estimator.predict(self.stage[self.fold.scored]))

    def class_scores(self, classes: NDArray[Any]) -> Floats:
        """A column for each of these classes, though the fold's training rows may lack some."""
        for method in ("decision_function", "predict_proba"):
            if method in self.responses:
                return by_class(self.responses[method])
        known = class_scores(self.estimator, self.stage[self.fold.scored])
        scores = np.full((len(known), len(classes)), known.min())
        scores[:, classes.searchsorted(self.estimator.classes_)] = known
        return scores
