"""EqualLength: give every image the same Euclidean length, and keep it in bytes."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin

from widemargin.images.base import Images, ImageTransformer

# A larger share clips more thin characters, and a smaller one leaves fewer levels. Empirical.
_ROOT_MEAN_SQUARE = 255 / 4


class EqualLength(OneToOneFeatureMixin, ImageTransformer):
    """Scale each image's ink to one length, so that thick and thin strokes weigh the same.

    This is scikit-learn's `Normalizer` with uint8 output, on which an SVM computes in integers.
    The ink's root mean square becomes a quarter of 255. Values above 255 are clipped, so an image
    with ink on less than about a sixteenth of its pixels stays shorter. A blank one stays blank.

    Parameters
    ----------
    image_shape : tuple of int
        (height, width) or (height, width, channels). A row is an image flattened in C order.
    n_jobs : int, optional
        The number of threads. By default, all that the process may use.
    """

    def _transform_batch(self, images: Images) -> NDArray[np.uint8]:
        ink = np.abs(self._ink.amounts(images) - self._ink.paper).reshape(len(images), -1)
        size = np.sqrt(np.mean(ink**2, axis=1, keepdims=True))
        scaled = _ROOT_MEAN_SQUARE * ink / np.where(size > 0, size, 1)
        return np.asarray(np.rint(scaled).clip(max=255), np.uint8)
