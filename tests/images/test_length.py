import numpy as np
import pytest
from sklearn.preprocessing import normalize

from widemargin.images import EqualLength


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1 / 16, 0), (-1, 16)])
def test_agrees_with_unit_length_for_any_range_and_polarity(digits, factor, offset):
    X = digits[0][:300].astype(float)
    result = EqualLength((8, 8)).fit_transform(X * factor + offset)
    assert result.dtype == np.uint8
    np.testing.assert_allclose(result, normalize(X) * 8 * 255 / 4, rtol=0, atol=0.501)


@pytest.mark.filterwarnings("error")
def test_a_blank_stays_blank_and_a_dot_is_clipped():
    X = np.zeros((2, 64))
    X[1, 27] = 1
    assert np.array_equal(EqualLength((8, 8)).fit_transform(X), 255 * X)
