"""The SVM regressors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from widemargin.engine.rows import Floats, Rows
from widemargin.engine.training import TrainingSet
from widemargin.estimator import NonNegative, Positive, as_targets
from widemargin.svm.base import Cost, Share, SupportVectorMachine


class _Regressor(RegressorMixin, SupportVectorMachine):
    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function's value for each row."""
        return self._decide(X)[:, 0]

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        return TrainingSet(X, np.zeros(len(y), np.intp), targets=as_targets(y))


class SVR(_Regressor):
    """Epsilon-support vector regression.

    It minimises |w|^2 / 2 + C * (the sum of the errors' excess over `epsilon`). The other
    parameters and the attributes are those of `SVC`.
    """

    _formulation = "epsilon_svr"
    C: Cost = 1.0
    epsilon: NonNegative = 0.1


class NuSVR(_Regressor):
    """Nu-support vector regression, which finds its own epsilon.

    At least the share `nu` of the rows are support vectors, and at most that share lie outside the
    tube. The other parameters and the attributes are those of `SVC`. `warm_start` has no effect.
    """

    _formulation = "nu_svr"
    nu: Share = 0.5
    C: Positive = 1.0
