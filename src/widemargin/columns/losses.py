"""What a distance is learnt to minimise, on one batch of rows.

Each loss is a negative log likelihood, summed over the rows, so that it can be set against a prior.
A row of weight w counts w times.
"""

import numpy as np

from widemargin.columns.descent import Parameter
from widemargin.columns.warps import Floats
from widemargin.validation.formulas import softmax


class Loss:
    """By itself, a Gaussian process's marginal likelihood, with each target at its best scale."""

    parameters: tuple[Parameter, ...] = ()
    """Its own, whose gradients `slopes` sets."""

    def slopes(self, targets: Floats, errors: Floats, weights: Floats) -> Floats | None:
        """In each row's prediction from the others. None leaves the likelihood to the core."""
        return None


class LeaveOneOutSquares(Loss):
    """n/2 log of the sum of squared errors, for each target."""

    def slopes(self, targets: Floats, errors: Floats, weights: Floats) -> Floats:
        weighted = errors * weights[:, None]
        # Finite for a batch whose values are all predicted without error.
        return np.asarray(-weighted / (np.mean(weighted * errors, axis=0) + 1e-6))


class LeaveOneOutLogLoss(Loss):
    """The log loss of softmax(sharpness * prediction + intercept). The targets are one-hot classes,
    less the classes' shares.

    Squared error, and the marginal likelihood with it, would spend the distance on rows whose class
    is already plain. This spends it at the boundaries, however rare a class is.
    """

    def __init__(self, shares: Floats) -> None:
        log_sharpness = np.log([1 + 2 * np.log(len(shares))])  # Empirical.
        self.parameters = Parameter(log_sharpness), Parameter(np.zeros(len(shares)), rate=0.5)
        self._shares = shares

    def slopes(self, targets: Floats, errors: Floats, weights: Floats) -> Floats:
        (log_sharpness, intercepts), truth = self.parameters, targets + self._shares
        logits = (sharpness := np.exp(log_sharpness.value)) * (truth - errors)
        residuals = (softmax(logits + intercepts.value) - truth) * weights[:, None]
        log_sharpness.gradient = np.array([np.vdot(residuals, logits)])
        intercepts.gradient = residuals.sum(axis=0)
        return np.asarray(sharpness * residuals, np.float32)
