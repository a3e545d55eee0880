"""Classification by kernel ridge regression on the classes' signs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats
from widemargin.estimator import AgainstTheRest, ClassWeight
from widemargin.ridge.base import RidgeMachine
from widemargin.state import State


class KernelRidgeClassifier(AgainstTheRest, RidgeMachine):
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

    def _targets(self, y: NDArray[np.generic], weights: Floats) -> tuple[Floats, Floats]:
        codes, factors = self._learn_classes(y, weights)
        signs = np.where(codes[:, None] == np.arange(len(factors)), 1.0, -1.0)
        return signs[:, 1] if len(factors) == 2 else signs, weights * factors[codes]

    def _restore(self, state: State) -> None:
        super()._restore(state)
        n_classes = len(self.classes_)
        if self.dual_coef_.shape[1:] != (() if n_classes == 2 else (n_classes,)):
            raise ValueError("its coefficients do not fit its classes")
