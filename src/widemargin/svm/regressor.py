"""The SVM regressors."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval

from widemargin.engine.rows import Rows
from widemargin.engine.training import TrainingSet
from widemargin.state import keep_parameters
from widemargin.svm.base import C_CONSTRAINT, NU_CONSTRAINT, Floats, Gamma, SupportVectorMachine


class _Regressor(RegressorMixin, SupportVectorMachine):
    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function's value for each row."""
        return self._decide(X)[:, 0]

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        targets = check_array(y, dtype=np.float64, order="C", ensure_2d=False, input_name="y")
        return TrainingSet(X, np.zeros(len(targets), np.intp), targets=targets)


class SVR(_Regressor):
    """Epsilon-support vector regression.

    It minimises |w|^2 / 2 + C * (the sum of the errors' excess over epsilon).

    Parameters
    ----------
    epsilon : float, default=0.1
        Errors up to this size cost nothing.

    Notes
    -----
    The other parameters and the attributes are those of `SVC`.
    """

    _formulation = "epsilon_svr"
    _parameter_constraints: ClassVar[dict[str, Sequence[object]]] = {
        **SupportVectorMachine._parameter_constraints,
        **C_CONSTRAINT,
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: str | Callable[[Rows, Rows], Rows] = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_parameters(self, locals())


class NuSVR(_Regressor):
    """Nu-support vector regression, which finds its own epsilon.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        At least this share of the rows are support vectors, and at most this share lie outside
        the tube.

    Notes
    -----
    The other parameters and the attributes are those of `SVC`. `warm_start` has no effect.
    """

    _formulation = "nu_svr"
    _parameter_constraints: ClassVar[dict[str, Sequence[object]]] = {
        **SupportVectorMachine._parameter_constraints,
        **NU_CONSTRAINT,
        "C": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: str | Callable[[Rows, Rows], Rows] = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_parameters(self, locals())
