"""What one candidate did on one split."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray


class Keep(IntEnum):
    """What an outcome holds for each validation row. Each level includes those below."""

    NOTHING = 0
    PREDICTIONS = 1
    CLASS_SCORES = 2


@dataclass(frozen=True)
class Outcome:
    """The result of fitting one candidate on one split."""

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
