"""A model's responses to rows that it was not fitted on, over all the splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.validation.folds import Indices
from widemargin.validation.metrics import Metric
from widemargin.validation.scores import Values, softmax


@dataclass(frozen=True, eq=False, kw_only=True)
class OutOfFold:
    """Each array has an entry for each validation row of each split, split after split."""

    rows: Indices
    splits: Indices
    truth: Values
    """Class codes, or values."""
    weights: NDArray[np.float64] | None
    predicted: Values
    margins: NDArray[Any] | None = None
    """How sure each prediction of a class is."""
    pairwise: NDArray[Any] | None = None
    """For models that vote in pairs, the decision values of the true class against each class."""
    class_scores: NDArray[np.float64] | None = None
    """A column for each class. Once calibrated, their softmax is the probabilities."""

    def by_split(self) -> Iterator[Indices]:
        return (np.flatnonzero(self.splits == split) for split in np.unique(self.splits))

    def first_entries(self) -> Indices:
        """One for each row, however often the folds repeat."""
        return np.sort(np.unique(self.rows, return_index=True)[1])

    def weights_of(self, entries: Indices) -> NDArray[np.float64] | None:
        return None if self.weights is None else self.weights[entries]

    def fold_scores(self, metric: Metric) -> tuple[float, ...]:
        response = self.predicted
        if metric.reads != "predictions":
            assert self.class_scores is not None
            scores = self.class_scores
            response = (
                scores[:, 1] - scores[:, 0] if metric.reads == "decisions" else softmax(scores)
            )
        return tuple(
            metric.score(self.truth[at], response[at], self.weights_of(at))
            for at in self.by_split()
        )
