"""Learns an embedding and the ridge penalty together, on small batches of rows.

A step factorises one batch's kernel matrix, so that its cost does not grow with the table. A batch
is drawn mostly from around one row. Its rows then lie about as close together as the whole table's
do, and what suits the batch suits the final model.

Each loss is a negative log likelihood, summed over the rows, so that it can be set against a prior.
"""

import numpy as np
from numpy.typing import NDArray

from widemargin import _core
from widemargin.columns.descent import Adam, Parameter
from widemargin.columns.embedding import Embedding
from widemargin.columns.warps import BinnedRows, Floats
from widemargin.engine.tasks import portion
from widemargin.validation.formulas import softmax

# All empirical.
_FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS, _BATCH_SHARE = 256, 384, 1 / 6
_STEP_LENGTH = 0.7
"""Divided by the cube root of the number of steps."""
_FIRST_ALPHA = 0.22
_LEAST_ALPHA = 2e-4
"""Keeps a batch's matrix positive definite in float32."""
_UNIFORM_SHARE = 0.2
"""Of the steps. Until then, the embedding knows too little to say which rows are near."""
_STEPS_PER_MAP = 10
"""All rows are embedded anew this often, to find neighbours among them."""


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


class Objective:
    """A loss on batches of labelled rows. The weights have a mean of 1, and the groups rise.

    Each group has an offset, which explains what its rows share. So the embedding has no reason to
    tell the groups apart.
    """

    def __init__(
        self,
        embedding: Embedding,
        loss: Loss,
        rows: BinnedRows,
        targets: Floats,
        weights: Floats,
        groups: NDArray[np.intp] | None,
    ) -> None:
        n_rows, (width, n_bins) = len(targets), embedding.rises().shape
        self.embedding, self.rows, self._loss = embedding, rows, loss
        self._targets, self._weights = np.ascontiguousarray(targets, np.float32), weights
        self._has_groups = groups is not None
        numbers = np.arange(n_rows) if groups is None else groups
        cells = (rows.bins % n_bins).astype(np.uint8, "C"), np.ascontiguousarray(rows.fractions)
        self._examples = *cells, self._targets, numbers.astype(np.int32)
        self._log_variances = Parameter(np.log([_FIRST_ALPHA] * 2), rate=1.5)
        self.parameters = *embedding.parameters, *loss.parameters, self._log_variances
        usual = np.clip(int(_BATCH_SHARE * n_rows), _FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS)
        self.size, is_smooth = min(int(usual), n_rows), embedding.geometry.power == 2
        self._batch = _core.RidgeBatch(self.size, width, n_bins, targets.shape[1], is_smooth)

    def variances(self) -> tuple[float, float]:
        """Of the noise, which is the ridge penalty, and of the groups' offsets."""
        alpha, between = np.exp(self._log_variances.value).tolist()
        return _LEAST_ALPHA + alpha, between * self._has_groups

    def set_gradients(self, batch: NDArray[np.int32]) -> None:
        """Differentiate the loss on these rising rows in every parameter."""
        (alpha, between), weights = self.variances(), self._weights[batch]
        rises, noise = self.embedding.rises(), (alpha - _LEAST_ALPHA) / weights.astype(np.float64)
        point = rises, self.embedding.mixing(), _LEAST_ALPHA + noise, between
        errors = self._batch.forward(*self._examples, batch, *point)
        slopes = self._loss.slopes(self._targets[batch], errors, weights)
        in_rises, in_mixing, in_noise, in_between = self._batch.backward(slopes)
        self.embedding.set_gradients(in_rises, in_mixing, rises)
        self._log_variances.gradient = np.array([in_noise @ noise, in_between * between])


def learn(
    objective: Objective, frequencies: Floats, n_steps: int, random: np.random.Generator
) -> None:
    """Move the parameters. A row's chance of being in a batch goes with its frequency."""
    embedding, size, n_rows = objective.embedding, objective.size, len(frequencies)
    first_local = int(_UNIFORM_SHARE * n_steps) if size < n_rows else n_steps
    shares, waits = np.cumsum(frequencies) / frequencies.sum(), (1 / frequencies).astype(np.float32)
    # A chance falls with the square of a row's rank by distance, so half a batch is of the nearest.
    by_rank, delays = (np.arange(n_rows, dtype=np.float32) + size / 2) ** 2, np.ones_like(waits)
    descent = Adam(objective.parameters)
    for step in range(n_steps):
        if step >= first_local:
            if (step - first_local) % _STEPS_PER_MAP == 0:
                columns = np.ascontiguousarray(objective.rows.warp(embedding.rises()).T)
                if (mixing := embedding.mixing()) is not None:
                    columns = mixing.T.astype(np.float32) @ columns
            offsets = columns - columns[:, shares[:-1].searchsorted(random.random()), None]
            measure = np.abs if embedding.geometry.power == 1 else np.square
            delays[measure(offsets, out=offsets).sum(axis=0).argsort()] = by_rank
        # Without replacement: the first to arrive, when each row comes at the rate of its chance.
        arrivals = random.standard_exponential(n_rows, np.float32) * waits * delays
        with portion(step / n_steps, 1 / n_steps):
            objective.set_gradients(
                np.sort(arrivals.argpartition(size - 1)[:size]).astype(np.int32)
            )
        length = _STEP_LENGTH / np.cbrt(n_steps) * min(1, 2 * (1 - step / n_steps))
        descent.step(length, n_rows / size)
