"""Ridge among the functions of a few landmarks, by normal equations that are summed over blocks.

With F the kernel between rows and landmarks, K that among the landmarks and D the penalties, the
coefficients solve (F' D^-1 F + K) c = F' D^-1 y. A constant follows the landmarks.
"""

from functools import reduce

import numpy as np

from widemargin.engine.gram import kernel_matrix
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import blas_threads
from widemargin.engine.rows import Floats, chunks
from widemargin.engine.tasks import Map
from widemargin.ridge.cuts import Indices, Points

BLOCK_ROWS = 4096
FEWEST_AVERAGED = 10
"""Of the rows that a compact model's landmark is the mean of."""

# All empirical.
_BLOCKS_IN_A_TASK = 8
_JITTER = 1e-5
_MOST_MEANS = 1500
_CANDIDATES_PER_LANDMARK = 20


def fit_landmarks(
    kernel: Kernel,
    landmarks: Points,
    train: Indices,
    points: Points,
    targets: Floats,
    penalties: Floats,
    run: Map,
) -> Floats:
    """[landmark][output], and then the intercepts."""
    tasks = (
        (kernel, landmarks, points[rows], targets[rows], penalties[rows])
        for rows in np.array_split(train, 1 + len(train) // (_BLOCKS_IN_A_TASK * BLOCK_ROWS))
    )
    sums, size = reduce(np.add, (each for [each] in run(_equations, tasks))), len(landmarks) + 1
    matrix = sums[:, :size] + _JITTER * np.eye(size)
    matrix[:-1, :-1] += kernel_matrix(kernel, landmarks, n_jobs=1)
    with blas_threads(1):
        return np.asarray(np.linalg.solve(matrix, sums[:, size:]))


def local_means(kernel: Kernel, points: Points, count: int, random: np.random.Generator) -> Points:
    """Up to so many means, each of distinct points that lie together and are in no other mean."""
    count = int(np.clip(count, FEWEST_AVERAGED, _MOST_MEANS))
    sample = points[random.permutation(len(points))[: _CANDIDATES_PER_LANDMARK * count]]
    sample = random.permutation(np.unique(sample, axis=0))
    if len(sample) < FEWEST_AVERAGED:
        raise ValueError(f"A compact model needs {FEWEST_AVERAGED} different rows or more.")
    is_free, means = np.ones(len(sample), bool), []
    for seeds in chunks(sample[: min(count, len(sample) // FEWEST_AVERAGED)], 64):
        for nearness in kernel_matrix(kernel, seeds, sample, np.float32, n_jobs=1):
            nearest = np.argpartition(np.where(is_free, -nearness, 1), FEWEST_AVERAGED - 1)
            is_free[nearest[:FEWEST_AVERAGED]] = False
            means.append(sample[nearest[:FEWEST_AVERAGED]].mean(axis=0))
    return np.array(means)


def _equations(
    kernel: Kernel, landmarks: Points, points: Points, targets: Floats, penalties: Floats
) -> tuple[Floats]:
    """Both sides, as one matrix."""
    sums = np.zeros((len(landmarks) + 1 + targets.shape[1],) * 2)
    with blas_threads(1):
        for rows in chunks(np.arange(len(points)), BLOCK_ROWS):
            values = kernel_matrix(kernel, points[rows], landmarks, np.float32, n_jobs=1)
            block = np.column_stack([values, np.ones(len(rows)), targets[rows]])
            block /= np.sqrt(penalties[rows, None])
            sums += block.T @ block
    return (sums[: len(landmarks) + 1],)
