"""Steps that make images alike: upright, in the middle, and of one length."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin

from widemargin.estimator import Flag
from widemargin.images.base import Images, ImageTransformer
from widemargin.images.warp import Floats, offsets, warp

_PIXEL_VARIANCE = 1 / 12  # of a uniform square, which keeps a dot or a flat line well defined
# All empirical.
_STEEPEST_SHEAR = 1.5
_DEVIATIONS_ACROSS = 4.25
_ROOT_MEAN_SQUARE = 255 / 4  # More clips thin characters, and less leaves fewer levels.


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


class EqualLength(OneToOneFeatureMixin, ImageTransformer):
    """Scale each image's ink to one length, so that thick and thin strokes weigh the same.

    This is scikit-learn's `Normalizer` with uint8 output, on which an SVM computes in integers.
    The ink's root mean square becomes a quarter of 255. Values above 255 are clipped, so an image
    with ink on less than about a sixteenth of its pixels stays shorter. A blank one stays blank.
    `image_shape` and `n_jobs` are as in `Deskew`.
    """

    def _transform_batch(self, images: Images) -> NDArray[np.uint8]:
        ink = np.abs(self._ink.amounts(images) - self._ink.paper).reshape(len(images), -1)
        size = np.sqrt(np.mean(ink**2, axis=1, keepdims=True))
        scaled = _ROOT_MEAN_SQUARE * ink / np.where(size > 0, size, 1)
        return np.asarray(np.rint(scaled).clip(max=255), np.uint8)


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
