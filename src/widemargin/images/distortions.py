"""Small changes to images that leave their class as it is."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from widemargin.data.pictures.ink import Ink
from widemargin.images.base import Images
from widemargin.images.warp import warp

Distortion = Callable[[Images], Images]
"""It keeps the shape, the dtype and the range."""


def distortions(
    ink: Ink, shifts: float, rotation: float, scaling: float, thicken: bool
) -> list[Distortion]:
    """Each distortion that `VirtualSVC`'s parameters ask for."""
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
