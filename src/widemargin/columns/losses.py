"""What a metric is learnt to minimise: losses of kernel ridge regression on one batch of rows.

With A = K + alpha I, its inverse P and the dual coefficients a = P Y, the error of predicting row i
from all the others is a_i / P_ii (Rasmussen and Williams, Gaussian Processes for Machine Learning,
section 5.4). For a group g of rows that are left out together, it is (P_gg)^-1 a_g. Each loss is a
negative log likelihood, summed over the rows, so that it can be set against a prior. Each gives its
gradient in A, a symmetric matrix.

A row of weight w has alpha / w on the diagonal of A, and counts w times in a leave-one-out loss.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from widemargin.columns.descent import Parameter
from widemargin.columns.warps import Floats
from widemargin.engine.cholesky import symmetric_inverse


class LeftOut:
    """Predictions of each row from the rows of other groups."""

    def __init__(self, inverse: Floats, groups: NDArray[np.intp] | None) -> None:
        self.inverse = inverse
        self._linked, self._together = shared_groups(groups)
        within = inverse[np.ix_(self._linked, self._linked)] * self._together
        self._covariance = symmetric_inverse(within)

    def errors(self, dual: Floats) -> Floats:
        errors = dual / self.inverse.diagonal()[:, None]
        errors[self._linked] = self._covariance @ dual[self._linked]
        return errors

    def gradient(self, dual: Floats, errors: Floats, slopes: Floats) -> Floats:
        """A loss's gradient in A, from its slopes in the predictions."""
        inverse, halves, linked = self.inverse, self.errors(slopes) / 2, self._linked
        scaled = inverse * np.sum(2 * halves * errors, axis=1)[:, None]
        within = self._together * _symmetric_product(halves[linked], errors[linked])
        scaled[linked] = within @ inverse[linked]
        gradient = _symmetric_product(inverse @ halves, dual)
        gradient -= inverse @ scaled
        return gradient


def shared_groups(groups: NDArray[np.intp] | None) -> tuple[NDArray[np.intp], NDArray[np.bool]]:
    """The rows that are not alone in their group, and whether each two of them are together."""
    if groups is None:
        return np.empty(0, np.intp), np.empty((0, 0), bool)
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    linked = np.flatnonzero(sizes[places] > 1)
    return linked, groups[linked, None] == groups[linked]


def add_offsets(matrix: Floats, groups: NDArray[np.intp] | None, variance: float) -> None:
    """To a kernel matrix, the covariance of an offset for each group."""
    if groups is not None:
        linked, together = shared_groups(groups)
        matrix.flat[:: len(matrix) + 1] += variance
        np.fill_diagonal(together, False)
        rows, columns = linked[np.array(together.nonzero())]
        matrix[rows, columns] += variance


class Loss(Protocol):
    parameters: tuple[Parameter, ...] = ()
    """Its own, whose gradients it sets."""

    def gradient(self, left_out: LeftOut, y: NDArray[Any], weights: Floats) -> Floats: ...


class MarginalLikelihood(Loss):
    """n/2 log(y'Py) + 1/2 log det A for each target: a Gaussian process's, at its best scale."""

    def gradient(self, left_out: LeftOut, y: NDArray[Any], weights: Floats) -> Floats:
        dual = left_out.inverse @ y
        fitted = np.dot(dual * _precisions(y * dual), dual.T)
        return np.asarray((y.shape[1] * left_out.inverse - fitted) / 2)


class LeaveOneOutSquares(Loss):
    """n/2 log of the sum of squared leave-one-out errors, for each target."""

    def gradient(self, left_out: LeftOut, y: NDArray[Any], weights: Floats) -> Floats:
        dual = left_out.inverse @ y
        errors = left_out.errors(dual)
        weighted = errors * weights[:, None]
        return left_out.gradient(dual, errors, weighted * -_precisions(weighted * errors))


class LeaveOneOutLogLoss(Loss):
    """The log loss of softmax(sharpness * prediction + intercept), fitted to one-hot classes.

    Squared error, and the marginal likelihood with it, would spend the metric on rows whose class
    is already plain. This spends it at the boundaries, however rare a class is.
    """

    def __init__(self, class_shares: Floats) -> None:
        n_classes = len(class_shares)
        self._targets = (np.eye(n_classes) - class_shares).astype(np.float32)
        self._log_sharpness = Parameter(np.log([1 + 2 * np.log(n_classes)]))  # Empirical.
        self._intercepts = Parameter(np.zeros(n_classes), rate=0.5)
        self._shares = class_shares
        self.parameters = (self._log_sharpness, self._intercepts)

    def gradient(self, left_out: LeftOut, y: NDArray[Any], weights: Floats) -> Floats:
        targets, sharpness = self._targets[y], np.exp(self._log_sharpness.value)
        dual = left_out.inverse @ targets
        errors = left_out.errors(dual)
        predictions = targets - errors + self._shares
        residuals = softmax(sharpness * predictions + self._intercepts.value, axis=1)
        residuals[np.arange(len(y)), y] -= 1
        residuals *= weights[:, None]
        self._log_sharpness.gradient = sharpness * np.vdot(residuals, predictions)
        self._intercepts.gradient = residuals.sum(axis=0)
        return left_out.gradient(dual, errors, (sharpness * residuals).astype(dual.dtype))


def _precisions(squares: Floats) -> Floats:
    """Of each column. Finite for a batch whose values are all predicted without error."""
    return np.asarray(1 / (squares.mean(axis=0) + 1e-6))


def _symmetric_product(a: Floats, b: Floats) -> Floats:
    """a b' + b a'"""
    return np.hstack([a, b]) @ np.hstack([b, a]).T
