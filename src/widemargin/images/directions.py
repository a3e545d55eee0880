"""Split gradients by direction, and pool them over a grid.

Arrays here have the batch as their last axis. Every elementwise step is then one long loop, and
pooling is two matrix products.
"""

from functools import cache

import numpy as np

from widemargin.images.warp import Floats

_BLUR = 0.48  # Empirical: the pooling window's standard deviation, in cells.


def gradients(planes: Floats) -> Floats:
    """(height, width, n) planes to (2, height + 1, width + 1, n): down and across.

    Each is taken over a square of four pixels, with zeros beyond the edges.
    """
    height, width, n = planes.shape
    padded = np.zeros((height + 2, width + 2, n), np.float32)
    padded[1:-1, 1:-1] = planes
    falling = padded[1:, 1:] - padded[:-1, :-1]
    rising = padded[1:, :-1] - padded[:-1, 1:]
    result = np.empty((2, *falling.shape), np.float32)
    np.add(falling, rising, out=result[0])
    np.subtract(falling, rising, out=result[1])
    return result


def pooled_directions(gradient: Floats, directions: int, grid: tuple[int, int]) -> Floats:
    """The strength of each direction in each cell, as (directions, rows, columns, n).

    A gradient is a sum of non-negative multiples of the two directions on either side of it.
    Direction d's multiple is max(0, min(a, b)), where a and b are the gradient's distances from
    the lines of directions d - 1 and d + 1, up to a common factor.
    """
    _, height, width, n = gradient.shape
    down, across = _windows(grid[0], height), _windows(grid[1], width)
    flat = gradient.reshape(2, -1)
    distances, zeros = np.empty_like(flat), np.zeros_like(flat[0])
    strength = distances[0]
    rows = np.empty((directions, grid[0], width * n), np.float32)
    for normals, pooled in zip(_normals(directions), rows, strict=True):
        np.matmul(normals, flat, out=distances)
        np.minimum(strength, distances[1], out=strength)
        np.maximum(strength, zeros, out=strength)
        np.matmul(down, strength.reshape(height, -1), out=pooled)
    return across @ rows.reshape(directions, grid[0], width, n)


@cache
def _normals(directions: int) -> Floats:
    """For each direction, the normals of its two neighbours that point towards it."""
    before, after = (2 * np.pi * (np.arange(directions) + step) / directions for step in (-1, 1))
    normals = [[np.cos(before), -np.sin(before)], [-np.cos(after), np.sin(after)]]
    # Rounding makes cos(pi / 2) exactly zero, so that an upright edge has one direction only.
    return np.round(normals, 12).transpose(2, 0, 1).astype(np.float32, order="C")


@cache
def _windows(cells: int, size: int) -> Floats:
    """Gaussian weights, as (cells, size)."""
    distance = (np.arange(size) + 0.5) * cells / size - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-0.5 * (distance / _BLUR) ** 2)
    # The far tails would become subnormal numbers, which are slow to multiply.
    return np.where(weights > 1e-4, weights, 0).astype(np.float32)
