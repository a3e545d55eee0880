"""The gradients, against differences of losses that refit without each row in turn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from widemargin.columns import learning
from widemargin.columns.descent import Adam, Parameter
from widemargin.columns.embedding import GEOMETRIES, Embedding
from widemargin.columns.learning import LeaveOneOutLogLoss, LeaveOneOutSquares, Loss
from widemargin.columns.warps import Bins

N = 71
RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(size=(N, 2)), np.eye(3)[np.arange(N) % 3], np.arange(N) % 4])
VALUES = (X[:, 0] + RANDOM.normal(size=N)).astype(np.float32)
CLASSES = np.digitize(VALUES, [-0.5, 0.8])
WEIGHTS = RANDOM.uniform(0.3, 2, N).astype(np.float32)
GROUPS = np.sort(np.r_[RANDOM.integers(30, size=N - 9), [12] * 9])
SHARES = np.bincount(CLASSES) / N


def kernel_values(kernel, points):
    if kernel == "laplacian":
        return np.exp(-cdist(points, points, "cityblock"))
    radii = np.sqrt(3) * cdist(points, points)
    return (1 + radii) * np.exp(-radii)


def left_out(system, targets, groups):
    others = groups[:, None] != groups
    return np.array(
        [
            system[row, rest] @ np.linalg.solve(system[rest][:, rest], targets[rest])
            for row, rest in enumerate(others)
        ]
    )


def loss_value(loss, system, groups):
    if type(loss) is Loss:
        fit = VALUES @ np.linalg.solve(system, VALUES)
        return N / 2 * np.log(fit) + np.linalg.slogdet(system)[1] / 2
    if isinstance(loss, LeaveOneOutSquares):
        return N / 2 * np.log(WEIGHTS @ (left_out(system, VALUES, groups) - VALUES) ** 2)
    log_sharpness, intercepts = (parameter.value for parameter in loss.parameters)
    predictions = left_out(system, np.eye(3)[CLASSES] - SHARES, groups) + SHARES
    logits = np.exp(log_sharpness) * predictions + intercepts
    return -log_softmax(logits, axis=1)[np.arange(N), CLASSES] @ WEIGHTS


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("mixes", [False, True], ids=["apart", "mixed"])
@pytest.mark.parametrize("kernel", GEOMETRIES)
@pytest.mark.parametrize(
    ("loss", "y"),
    [
        (Loss(), VALUES[:, None]),
        (LeaveOneOutSquares(), VALUES[:, None]),
        (LeaveOneOutLogLoss(SHARES), np.eye(3)[CLASSES] - SHARES),
    ],
    ids=["likelihood", "squares", "log loss"],
)
def test_every_gradient_is_the_slope_of_its_loss(kernel, mixes, loss, y, groups, instruction_set):
    random, geometry = np.random.default_rng(1), replace(GEOMETRIES[kernel], mixes=mixes)
    bins = Bins.at_quantiles(X, np.ones(N), 5)
    rows = bins.locate(X)
    embedding = Embedding(bins, rows, geometry, 1.0)
    for parameter in embedding.parameters:
        parameter.value = parameter.value + random.normal(0, 0.2, parameter.value.shape)
    objective = learning.Objective(embedding, loss, rows, y, WEIGHTS, groups)
    variances = objective.parameters[-1]
    variances.value = np.array([-1.0, -0.5])
    for _ in range(2):  # The second finds the first one's values in the core's scratch space.
        objective.set_gradients(np.arange(N, dtype=np.int32))

    def value():
        rises = embedding.rises()
        below = np.cumsum(rises, axis=1) - rises
        points = below.take(rows.bins) + rows.fractions * rises.take(rows.bins)
        points = points @ embedding.mixing() if mixes else points
        alpha, between = np.exp(variances.value)
        system = (
            kernel_values(kernel, points) + 1 + np.diag(learning._LEAST_ALPHA + alpha / WEIGHTS)
        )
        if groups is None:
            return loss_value(loss, system, np.arange(N))
        return loss_value(loss, system + between * (groups[:, None] == groups), groups)

    for parameter in objective.parameters:
        start, direction = parameter.value, random.normal(size=parameter.value.shape)
        ends = []
        for step in (1e-5, -1e-5, 0):
            parameter.value = start + step * direction
            ends.append(value())
        slope = (ends[0] - ends[1]) / 2e-5
        assert abs(slope) > 1e-3
        assert np.sum(parameter.gradient * direction) == pytest.approx(slope, rel=5e-3, abs=2e-4)


def test_descent_finds_the_mode_of_the_posterior():
    parameter = Parameter(np.zeros(2), prior=0.5)
    descent = Adam([parameter])
    for step in range(300):
        parameter.gradient = parameter.value - [1, -3]
        descent.step(0.1 * (1 - step / 300), n_batches=4)
    assert parameter.value == pytest.approx([0.5, -1.5], abs=1e-3)


def test_a_batch_that_rounding_has_spoilt_moves_nothing():
    parameter = Parameter(np.zeros(2))
    descent = Adam([parameter])
    for gradient in ([np.nan, 1], [1, -1]):
        parameter.gradient = np.array(gradient, float)
        descent.step(0.1, n_batches=1)
    assert parameter.value == pytest.approx([-0.1, 0.1], rel=0.01)
