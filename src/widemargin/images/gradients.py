"""GradientFeatures: which way the edges run in each part of an image.

Gradients have the batch as their last axis. Every elementwise step is then one long loop, and
pooling is two matrix products.
"""

from functools import cache
from numbers import Integral
from typing import Annotated

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils._param_validation import Interval

from widemargin.data.pictures.ink import full_shape
from widemargin.engine.resources import blas_threads
from widemargin.estimator import Count, Flag
from widemargin.images.base import Images, ImageTransformer, map_batches
from widemargin.images.warp import Floats
from widemargin.state import State, checked

_SECOND_DIRECTIONS = 4
# All empirical.
_TYPICAL_LEVEL = 24  # of a feature's root mean square, which leaves room for ten times as much
_BLUR = 0.48  # The pooling window's standard deviation, in cells.
_WHITENING_ROWS = 5000
_WHITENING_FLOOR = 3.0  # times the mean variance


class GradientFeatures(ClassNamePrefixFeaturesOutMixin, ImageTransformer):
    """Describe each image by the strength of its edges, for each direction and grid cell.

    The gradient at each pixel is shared between the two nearest of `directions` directions. Each
    direction is pooled over a grid with Gaussian windows. The features are the cube roots of
    those sums, scaled to unit length. Each colour channel has its own features.

    The output is float32, rounded to 256 evenly spaced levels that are the same for every row and
    column. That lets an SVM compute its dot products in integers.

    Parameters
    ----------
    image_shape, n_jobs
        As in `Deskew`.
    directions : int, default=12
        The number of directions around the full circle, at least 4.
    cells : int, default=7
        The number of cells along the image's longer side, or one for each pixel if that is fewer.
    second_order : bool, default=False
        Also describe the edges in each direction's own map, as a scattering transform does. This
        tells textures apart.
    whiten : bool, default=False
        Damp the combinations of features that vary most among the training images.
    """

    directions: Annotated[int, Interval(Integral, 4, 360, closed="both")] = 12
    cells: Count = 7
    second_order: Flag = False
    whiten: Flag = False

    _preserved_dtypes = ("float32",)

    def _learn(self, images: Images) -> None:
        if self.whiten:
            sample = images[:: -(-len(images) // _WHITENING_ROWS)]
            features = map_batches(self._describe, sample, self.n_jobs)
            self._mean, self._whitening = _whitening(features)

    def _transform_batch(self, images: Images) -> Floats:
        features, lowest = self._describe(images), 0
        if self.whiten:
            features, lowest = _unit((features - self._mean) @ self._whitening), -128
        # A power of two, so that the levels are exact in float32.
        scale = 2.0 ** round(np.log2(_TYPICAL_LEVEL * np.sqrt(features.shape[1])).item())
        return np.asarray(np.rint(features * scale).clip(lowest, lowest + 255) / scale)

    def _describe(self, images: Images) -> Floats:
        """The features, before whitening and rounding."""
        n, height, width, _ = images.shape
        ink = self._ink.amounts(images) - self._ink.paper
        gradient = _gradients(ink.transpose(1, 2, 3, 0).reshape(height, width, -1))
        orders = [_pooled_directions(gradient, self.directions, self._grid(1))]
        if self.second_order:
            maps = np.sqrt(_pooled_directions(gradient, self.directions, self._grid(2)))
            gradient = _gradients(np.moveaxis(maps, 0, 2).reshape(*maps.shape[1:3], -1))
            orders.append(_pooled_directions(gradient, _SECOND_DIRECTIONS, self._grid(0.5)))
        return _unit(np.hstack([_unit(np.cbrt(order.reshape(-1, n).T)) for order in orders]))

    def _grid(self, fineness: float) -> tuple[int, int]:
        """Rows and columns of nearly square cells, `fineness` times as many as `cells`."""
        height, width, _ = full_shape(self.image_shape)
        longer = max(height, width)
        cells = min(int(np.ceil(fineness * min(self.cells, longer))), longer)
        return max(1, round(cells * height / longer)), max(1, round(cells * width / longer))

    @property
    def _n_features_out(self) -> int:
        cells = np.prod(self._grid(1))
        cells += self.second_order * _SECOND_DIRECTIONS * np.prod(self._grid(0.5))
        return int(cells * self.directions * len(self._ink.background))

    def _fitted_state(self) -> State:
        whitening = {"mean": self._mean, "whitening": self._whitening} if self.whiten else {}
        return super()._fitted_state() | whitening

    def _restore(self, state: State) -> None:
        super()._restore(state)
        if self.whiten:
            width = self._n_features_out
            self._mean = checked(state, "mean", (width,)).astype(np.float32)
            self._whitening = checked(state, "whitening", (width, width)).astype(np.float32)


def _gradients(planes: Floats) -> Floats:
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


def _pooled_directions(gradient: Floats, directions: int, grid: tuple[int, int]) -> Floats:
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


def _unit(features: Floats) -> Floats:
    """Rows scaled to length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))[:, None]
    return np.asarray(features / np.where(lengths > 0, lengths, 1))


def _whitening(features: Floats) -> tuple[Floats, Floats]:
    """The mean, and (covariance + floor)^(-1/2) up to a factor.

    The floor spares the weak components, which full whitening would turn into noise. The
    symmetric root keeps the columns about equally wide, so one set of levels suits them all.
    """
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    with blas_threads(1):
        variances, axes = np.linalg.eigh(centred.T @ centred)
        floor = _WHITENING_FLOOR * variances.mean() or 1.0
        matrix = (axes / np.sqrt(1 + variances / floor)) @ axes.T
    return mean.astype(np.float32), matrix.astype(np.float32)
