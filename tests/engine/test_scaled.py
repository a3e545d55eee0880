"""Bytes that are scaled as they are read give what their written-out copy gives."""

import numpy as np
import pytest

from widemargin import tune


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
def test_a_tune_of_bytes_is_that_of_the_same_values_as_floats(kernel):
    rng = np.random.default_rng(0)
    y = np.arange(240) % 3
    tops = np.array([255] * 30 + [200, 17, 1, 0])
    X = (rng.random((240, len(tops))) ** (1 + y[:, None] / 3) * (tops + 1)).astype(np.uint8)
    options = {"kernel": kernel, "C": [0.1, 1], "gamma": 0.02, "scale": "range"}
    if kernel == "linear":
        del options["gamma"]
    narrow, wide = (tune(rows, y, **options) for rows in (X, X.astype(float)))
    assert [c.fold_scores for c in narrow.candidates] == [c.fold_scores for c in wide.candidates]
    np.testing.assert_array_equal(
        narrow.model.decision_function(X), wide.model.decision_function(X)
    )
