"""Kernel ridge regression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from widemargin.engine.rows import Floats, Rows, dense
from widemargin.ridge.base import RidgeMachine


class KernelRidge(MultiOutputMixin, RegressorMixin, RidgeMachine):
    """Least squares with a kernel.

    It minimises the sum of the weighted squared errors, plus alpha |w|^2. Up to 6,000 rows, one
    Cholesky factorisation serves all targets. Past that, or past the memory, preconditioned
    conjugate gradients solve the same system to `tol`. The parameters up to `kernel_params`, and
    `dual_coef_` and `X_fit_`, are those of `sklearn.kernel_ridge.KernelRidge`.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1
        The penalty. A larger one gives a smoother function.
    kernel : str or callable, default="linear"
        A kernel of `SVC`, or a name or a function of two rows that scikit-learn's
        `pairwise_kernels` takes.
    gamma : float or array of shape (n_features,), optional
        As in `SVC`. None is 1 / n_features, or 1 for "chi2".
    degree : float, default=3
    coef0 : float, default=1
    kernel_params : dict, optional
        Keywords for a callable kernel.
    fit_intercept : bool, default=False
        Whether to add a constant, which has no penalty.
    leave_one_out : bool, default=False
        Whether to set `leave_one_out_`. That needs the factorisation, whatever the size.
    tol : float, optional
        The `residual_` at which to stop. A fit that cannot get there warns. The default is 1e-6,
        and a factorisation then goes on to float64's own precision.
    cache_size : float or "auto", default="auto"
        The most megabytes of kernel values to keep. "auto" is half of the free memory.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.

    Attributes
    ----------
    intercept_ : float or ndarray of shape (n_targets,)
    residual_ : float
        The float64 residual of the linear system, as a share of the targets' norm.
    leave_one_out_ : ndarray of the shape of y
        Each training row's exact prediction from a fit to all the others.
    """

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function's value for each row, and for each target if there are several."""
        return self._decide(self._queries(X))

    def _training_input(self, X: ArrayLike, y: ArrayLike) -> tuple[Rows, NDArray[Any]]:
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, **self._input_options())
        return X, dense(y)

    def _targets(self, y: NDArray[np.generic], weights: Floats) -> tuple[Floats, Floats]:
        return y.astype(np.float64), weights
