import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from widemargin.images import Deskew

SHAPE = (40, 48)
POINTS = np.indices(SHAPE).reshape(2, -1)


def blob(centre, deviations, lean):
    y, x = POINTS - np.array(centre)[:, None]
    return np.exp(-0.5 * ((y / deviations[0]) ** 2 + ((x - lean * y) / deviations[1]) ** 2))[None]


@given(st.floats(-1, 1), st.floats(16, 23), st.floats(19, 28))
def test_a_leaning_blob_becomes_the_upright_one_in_the_middle(lean, row, column):
    upright = Deskew(SHAPE).fit_transform(blob((row, column), (4, 3), lean))
    np.testing.assert_allclose(upright, 255 * blob((19.5, 23.5), (4, 3), 0), atol=9)


@pytest.mark.parametrize("size", [0.9, 1.2, 1.5])
def test_rescale_fills_the_frame_and_meets_its_proportions_halfway(size):
    X = blob((18, 25), (4 * size, 2 * size), 0.3)
    proportion = (2 / 48) / (4 / 40)
    expected = blob((19.5, 23.5), (40 / 4.25, np.sqrt(proportion) * 48 / 4.25), 0)
    np.testing.assert_allclose(
        Deskew(SHAPE, rescale=True).fit_transform(X), 255 * expected, atol=15
    )


def test_all_channels_move_together():
    red, blue = blob((12, 15), (2, 2), 0), blob((22, 25), (2, 2), 0)
    X = np.stack([red, 0 * red, blue], axis=-1).reshape(1, -1)
    upright = Deskew((*SHAPE, 3)).fit_transform(X).reshape(-1, 3)
    [red_at, blue_at] = (np.average(POINTS, 1, upright[:, channel]) for channel in (0, 2))
    np.testing.assert_allclose([red_at[0], blue_at[0]], [14.5, 24.5], atol=0.1)
    assert abs(red_at[1] - blue_at[1]) < 1.5
    assert not upright[:, 1].any()


def test_a_flat_line_is_only_moved():
    image, expected = np.zeros((2, 9, 9), np.uint8)
    image[2, 1:6] = expected[4, 2:7] = 255
    assert np.array_equal(Deskew((9, 9)).fit_transform(image.reshape(1, -1))[0], expected.ravel())


def test_ink_beyond_the_training_range_is_clipped(digits):
    X = digits[0][:50]
    deskew = Deskew((8, 8)).fit(X)
    assert np.array_equal(deskew.transform(X * 9.0), deskew.transform(np.minimum(X * 9.0, 16)))
