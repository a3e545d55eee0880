import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from widemargin.images.warp import warp


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 12), st.integers(1, 3))
def test_agrees_with_scipy(seed, height, width, channels):
    rng = np.random.default_rng(seed)
    images = rng.random((3, height, width, channels), np.float32)
    maps = np.eye(2, 3) + rng.normal(size=(3, 2, 3)) * [0.4, 0.4, 3]
    outside = rng.random(channels, np.float32)
    middle = (np.array([height, width]) - 1) / 2

    for image, matrix, warped in zip(images, maps, warp(images, maps, outside), strict=True):
        offset = middle + matrix[:, 2] - matrix[:, :2] @ middle
        for c in range(channels):
            expected = ndimage.affine_transform(
                image[..., c], matrix[:, :2], offset, order=1, mode="grid-constant", cval=outside[c]
            )
            np.testing.assert_allclose(warped[..., c], expected, atol=2e-5)
