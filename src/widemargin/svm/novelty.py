"""The one-class SVM."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from widemargin.engine.rows import Floats, Indices
from widemargin.svm.base import Share, SupportVectorMachine


class OneClassSVM(OutlierMixin, SupportVectorMachine):
    """Finds a region that holds most of the training rows.

    At least the share `nu` of the rows are support vectors, and at most that share lie outside.
    The other parameters and the attributes are those of `SVC`. `warm_start` has no effect.
    """

    _formulation = "one_class"
    nu: Share = 0.5

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. `y` is ignored."""
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Positive inside the region, and negative outside."""
        return self._decide(X)[:, 0]

    def score_samples(self, X: ArrayLike) -> Floats:
        """The decision function plus `offset_`."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> Indices:
        """1 inside the region, and -1 outside."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    @property
    def offset_(self) -> Floats:
        """The score on the region's boundary."""
        return -self.intercept_
