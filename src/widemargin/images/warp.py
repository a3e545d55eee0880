"""Affine maps of a batch of images, and the small distortions that leave their class as it is."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from widemargin.data.pictures.ink import Ink
from widemargin.images.base import Images

Floats = NDArray[np.float32]


def offsets(size: int) -> Floats:
    """Each pixel's distance from the middle of a side."""
    return np.arange(size, dtype=np.float32) - np.float32((size - 1) / 2)


def warp(images: Floats, maps: NDArray[np.number], outside: Floats) -> Floats:
    """Resample images of shape (n, height, width, channels), by bilinear interpolation.

    `maps` has the shape (n, 2, 3), or (1, 2, 3) for one map. The result at (y, x) is the image at
    `map @ (y, x, 1)`, both counted from the middle. Beyond its edges an image is `outside`.
    """
    n, height, width, channels = images.shape
    padded = np.empty((channels, n, height + 3, width + 3), np.float32)
    padded[:] = outside[:, None, None, None]
    padded[:, :, 1:-2, 1:-2] = images.transpose(3, 0, 1, 2)
    pixels = padded.reshape(channels, -1)

    y, down = _whole_and_fraction(maps[:, 0], height, width, height)
    x, right = _whole_and_fraction(maps[:, 1], height, width, width)
    line = width + 3
    corner = y * line + x + np.arange(0, pixels.shape[1], (height + 3) * line)[:, None, None]

    warped = np.empty_like(images)
    for channel, plane in enumerate(pixels):
        a, b, c, d = (plane[step:].take(corner) for step in (0, 1, line, line + 1))
        a += right * (b - a)
        c += right * (d - c)
        warped[..., channel] = a + down * (c - a)
    return warped


def _whole_and_fraction(
    rows: NDArray[np.number], height: int, width: int, size: int
) -> tuple[NDArray[np.int32], Floats]:
    """One coordinate of where each pixel comes from, in an image with a margin of one pixel."""
    along_y, along_x, origin = rows.astype(np.float32).T[:, :, None, None]
    origin = origin + np.float32((size + 1) / 2)
    position = (along_y * offsets(height)[:, None] + origin) + along_x * offsets(width)
    position.clip(0, size + 1, out=position)
    whole = np.floor(position)
    return whole.astype(np.int32), position - whole


def distortions(
    ink: Ink, shifts: float, rotation: float, scaling: float, thicken: bool
) -> list[Callable[[Images], Images]]:
    """Those that `VirtualSVC`'s parameters ask for. They keep the shape, dtype and range."""
    steps = range(-int(shifts), int(shifts) + 1)
    moves = [move for move in product(steps, steps) if 0 < np.hypot(*move) <= shifts]
    maps = []
    if rotation:
        cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
        maps += [np.array([[cos, -s, 0], [s, cos, 0]]) for s in (sin, -sin)]
    if scaling:
        maps += [np.eye(2, 3) * (1 + scaling) ** power for power in (1, -1)]
    return [
        *(partial(_shifted, ink, *move) for move in moves),
        *(partial(_warped, ink, matrix) for matrix in maps),
        *[partial(_thickened, ink)] * bool(thicken),
    ]


def _shifted(ink: Ink, down: int, right: int, images: Images) -> Images:
    moved = np.roll(images, (down, right), axis=(1, 2))
    rows, columns = (slice(step, None) if step < 0 else slice(step) for step in (down, right))
    moved[:, rows] = moved[:, :, columns] = ink.background  # In place of what came round the edge.
    return moved


def _warped(ink: Ink, matrix: NDArray[np.float64], images: Images) -> Images:
    return _like(images, ink.values(warp(ink.amounts(images), matrix[None], ink.paper)))


def _thickened(ink: Ink, images: Images) -> Images:
    """Move each pixel halfway to the strongest ink beside it: lines grow by about a pixel."""
    amounts = ink.amounts(images)
    edged = np.pad(amounts, [(0, 0), (1, 1), (1, 1), (0, 0)])
    beside = [edged[:, :-2, 1:-1], edged[:, 2:, 1:-1], edged[:, 1:-1, :-2], edged[:, 1:-1, 2:]]
    return _like(images, ink.values((amounts + np.max([amounts, *beside], axis=0)) / 2))


def _like(images: Images, values: NDArray[np.float64]) -> Images:
    return (values if images.dtype.kind == "f" else np.rint(values)).astype(images.dtype)
