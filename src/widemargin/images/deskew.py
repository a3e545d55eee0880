"""Deskew: set each image upright and in the middle, by its moments."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin

from widemargin.estimator import Flag
from widemargin.images.base import Images, ImageTransformer
from widemargin.images.warp import Floats, offsets, warp

_PIXEL_VARIANCE = 1 / 12  # of a uniform square, which keeps a dot or a flat line well defined
# Both empirical.
_STEEPEST_SHEAR = 1.5
_DEVIATIONS_ACROSS = 4.25


class Deskew(OneToOneFeatureMixin, ImageTransformer):
    """Shear each image so that its ink does not lean, and centre its mass.

    The output has the input's shape. It is uint8 whatever the input's range and polarity: 0 is
    the end of the training range nearer to the background, and 255 is the strongest ink.

    Parameters
    ----------
    image_shape : tuple of int
        (height, width) or (height, width, channels). A row is an image flattened in C order.
    rescale : bool, default=False
        Also scale the ink to fill the frame, and bring its proportions halfway to the frame's.
    n_jobs : int, optional
        The number of threads. By default, all that the process may use.
    """

    rescale: Flag = False

    def _transform_batch(self, images: Images) -> NDArray[np.uint8]:
        ink, paper = self._ink.amounts(images), self._ink.paper
        maps = _upright_maps(np.einsum("nyxc->nyx", np.abs(ink - paper)), self.rescale)
        return np.rint(255 * warp(ink, maps, paper)).astype(np.uint8).reshape(len(images), -1)


def _upright_maps(mass: Floats, rescale: bool) -> NDArray[np.float64]:
    """For each image, the map after which y and x have mean zero and are uncorrelated."""
    n, height, width = mass.shape
    y, x = (offsets(size).astype(np.float64)[:, None] ** [0, 1, 2] for size in (height, width))
    moments = y.T @ (mass.reshape(-1, width) @ x).reshape(n, height, 3)  # [i, j]: y^i x^j
    moments /= np.where(moments[:, :1, :1] > 0, moments[:, :1, :1], 1)
    mean_y, mean_x = moments[:, 1, 0], moments[:, 0, 1]
    var_y = moments[:, 2, 0] - mean_y**2 + _PIXEL_VARIANCE
    var_x = moments[:, 0, 2] - mean_x**2 + _PIXEL_VARIANCE
    covariance = moments[:, 1, 1] - mean_y * mean_x
    shear = np.clip(covariance / var_y, -_STEEPEST_SHEAR, _STEEPEST_SHEAR)

    step_y, step_x = np.ones((2, n))
    if rescale:
        var_x += shear * (shear * var_y - 2 * covariance)
        filled = _DEVIATIONS_ACROSS * np.sqrt([var_y / height**2, var_x / width**2])
        step_y, step_x = np.sqrt(filled * filled.max(axis=0))
    maps = [[step_y, np.zeros(n), mean_y], [shear * step_y, step_x, mean_x]]
    return np.moveaxis(np.array(maps), 2, 0)
