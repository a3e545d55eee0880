"""Classification by kernel ridge regression on the classes' signs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import compute_class_weight
from sklearn.utils.validation import validate_data

from widemargin.engine.machine import winners
from widemargin.engine.rows import Floats, Rows
from widemargin.estimator import (
    ClassWeight,
)
from widemargin.ridge.base import RidgeMachine
from widemargin.state import State, checked_classes, class_codes


@dataclass(kw_only=True, repr=False, eq=False)
class KernelRidgeClassifier(ClassifierMixin, RidgeMachine):
    """`KernelRidge` on targets of 1 for a row's own class and -1 for each other.

    All classes share one factorisation, so a hundred cost little more than two.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Each class's factor on its rows' squared errors.

    Notes
    -----
    The other parameters and the attributes are those of `KernelRidge`. `leave_one_out_` holds
    values of the decision function.
    """

    kernel: str | Callable[..., float] = "rbf"
    fit_intercept: bool = True
    class_weight: ClassWeight = None

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The class with the highest decision value."""
        places = winners(self.decision_function(X))
        return np.asarray(self.classes_[places])

    def decision_function(self, X: ArrayLike) -> Floats:
        """A column for each class. With two classes, one value, positive for the second."""
        return self._decide(self._queries(X))

    def _training_input(self, X: ArrayLike, y: ArrayLike) -> tuple[Rows, NDArray[Any]]:
        X, labels = validate_data(self, X, y, **self._input_options())
        return X, labels

    def _targets(self, y: NDArray[np.generic], weights: Floats) -> tuple[Floats, Floats]:
        classes, codes = class_codes(y)
        self.classes_ = classes
        factors = compute_class_weight(
            self.class_weight, classes=classes, y=y, sample_weight=weights
        )
        signs = np.where(codes[:, None] == np.arange(len(classes)), 1.0, -1.0)
        return signs[:, 1] if len(classes) == 2 else signs, weights * factors[codes]

    def _fitted_state(self) -> dict[str, object]:
        return super()._fitted_state() | {"classes": self.classes_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.classes_ = checked_classes(state)
        n_classes = len(self.classes_)
        if self.dual_coef_.shape[1:] != (() if n_classes == 2 else (n_classes,)):
            raise ValueError("its coefficients do not fit its classes")
