import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits

from widemargin.tuning.problem import guess_image_shape


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_digits_are_images():
    assert guess_image_shape(load_digits().data) == (8, 8)


@pytest.mark.parametrize("shape", [(12, 20), (20, 12), (16, 16)])
def test_oblong_images_keep_their_orientation(shape):
    images = gaussian_filter(noise(100, *shape), sigma=(0, 1, 1))
    assert guess_image_shape(images.reshape(100, -1)) == shape


@pytest.mark.parametrize(
    "X",
    [
        noise(100, 64),
        noise(100, 144).cumsum(axis=1),
        noise(100, 1) + noise(100, 64),
        np.ones((9, 64)),
    ],
    ids=["noise", "time series", "one common factor", "constant"],
)
def test_a_square_number_of_columns_is_not_enough(X):
    assert guess_image_shape(X) is None
