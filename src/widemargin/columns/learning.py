"""Learns an embedding and the ridge penalty together, on small batches of rows.

A step factorises one batch's kernel matrix, so that its cost does not grow with the table. A batch
is drawn mostly from around one row. Its rows then lie about as close together as the whole table's
do, and what suits the batch suits the final model.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.descent import Parameter
from widemargin.columns.embedding import Embedding, Geometry
from widemargin.columns.losses import LeftOut, Loss, add_offsets
from widemargin.columns.warps import BinnedRows, Floats
from widemargin.engine.cholesky import symmetric_inverse
from widemargin.engine.tasks import portion

# All empirical.
_BATCH_ROWS = 384
_STEP_LENGTH = 0.7
"""Divided by the cube root of the number of steps."""
_FIRST_ALPHA = 0.22
_LEAST_ALPHA = 2e-4
"""Keeps a batch's matrix positive definite in float32."""
_UNIFORM_SHARE = 0.2
"""Of the steps. Until then, the embedding knows too little to say which rows are near."""
_STEPS_PER_MAP = 10
"""All rows are embedded anew this often, to find neighbours among them."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, indexed as a matrix is."""

    rows: BinnedRows
    y: NDArray[Any]
    weights: Floats
    """With a mean of 1."""
    groups: NDArray[np.intp] | None

    def __getitem__(self, rows: NDArray[np.intp]) -> "Examples":
        groups = None if self.groups is None else self.groups[rows]
        return Examples(self.rows[rows], self.y[rows], self.weights[rows], groups)


def learn(
    embedding: Embedding,
    loss: Loss,
    examples: Examples,
    frequencies: Floats,
    n_steps: int,
    random: np.random.RandomState,
) -> tuple[float, float]:
    """Move the embedding's parameters. Return the ridge penalty and the variance of the groups'
    offsets that go with them.

    A row's chance of being in a batch goes with its frequency.
    """
    variances, n_rows = Parameter(np.log([_FIRST_ALPHA] * 2), rate=1.5), len(examples.y)
    size, first_local = min(_BATCH_ROWS, n_rows), int(_UNIFORM_SHARE * n_steps)
    columns, shares = None, np.cumsum(frequencies) / frequencies.sum()
    for step in range(n_steps):
        if size < n_rows and step >= first_local and (step - first_local) % _STEPS_PER_MAP == 0:
            columns = np.ascontiguousarray(embedding.embed(examples.rows)[0].T)
        chances = frequencies
        if columns is not None:
            centre = columns[:, shares[:-1].searchsorted(random.random()), None]
            chances = chances * _nearness(np.abs(columns - centre), embedding.geometry)
        with portion(step / n_steps, 1 / n_steps):
            set_gradients(embedding, variances, loss, examples[_draw(chances, size, random)])
        length = _STEP_LENGTH / np.cbrt(n_steps) * min(1, 2 * (1 - step / n_steps))
        for parameter in (*embedding.parameters, *loss.parameters, variances):
            parameter.descend(length, n_rows / size)
    alpha, between = np.exp(variances.value).tolist()
    return _LEAST_ALPHA + alpha, 0.0 if examples.groups is None else between


def set_gradients(embedding: Embedding, variances: Parameter, loss: Loss, batch: Examples) -> None:
    """Differentiate the loss on one batch in every parameter.

    `variances` has the logarithms of the noise's and the offsets'. An offset explains what a
    group's rows share, so the embedding has no reason to tell the groups apart.
    """
    points, set_embedding_gradients = embedding.embed(batch.rows)
    matrix, pullback = embedding.geometry.matrix(points)
    (alpha, between), weights, groups = np.exp(variances.value), batch.weights, batch.groups
    system = matrix + 1  # A constant in the kernel stands for the intercept.
    system.flat[:: len(system) + 1] += _LEAST_ALPHA + alpha / weights
    add_offsets(system, groups, between)
    gradient = loss.gradient(LeftOut(symmetric_inverse(system), groups), batch.y, weights)
    shared = 0 if groups is None else np.vdot(gradient, groups[:, None] == groups)
    variances.gradient = np.array([alpha * np.sum(gradient.diagonal() / weights), between * shared])
    set_embedding_gradients(pullback(gradient))


def _draw(chances: Floats, size: int, random: np.random.RandomState) -> NDArray[np.intp]:
    """Without replacement: the first to arrive, when each row comes at the rate of its chance."""
    arrivals = random.exponential(size=len(chances)) / chances
    return np.sort(np.argpartition(arrivals, size - 1)[:size])


def _nearness(offsets: Floats, geometry: Geometry) -> Floats:
    """Falls with the square of a row's rank by distance, so that half a batch is of the nearest.

    The offsets are [column][row].
    """
    distances = np.sum(offsets if geometry.power == 1 else offsets**2, axis=0)
    ranks = np.empty(len(distances))
    ranks[distances.argsort()] = np.arange(len(distances)) + _BATCH_ROWS / 2
    return 1 / ranks**2
