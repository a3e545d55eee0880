"""Affine maps of a batch of images, by bilinear interpolation."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def offsets(size: int) -> Floats:
    """Each pixel's distance from the middle of a side."""
    return np.arange(size, dtype=np.float32) - np.float32((size - 1) / 2)


def warp(images: Floats, maps: NDArray[np.number], outside: Floats) -> Floats:
    """Resample images of shape (n, height, width, channels).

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
