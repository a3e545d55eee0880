import numpy as np
import pytest
from scipy import optimize

from widemargin.validation.newton import minimum, quadratic_minimum


@pytest.mark.parametrize("seed", range(20))
def test_least_squares_within_bounds(seed):
    random = np.random.default_rng(seed)
    design = random.normal(size=(30, 1)) + random.normal(size=(30, 8)) * 0.1 ** (seed % 4)
    sides, bounds = random.normal(size=30), (np.minimum(random.normal(size=8), 0), np.ones(8))
    found = quadratic_minimum(-sides @ design, design.T @ design, *bounds)
    assert found == pytest.approx(optimize.lsq_linear(design, sides, bounds, "bvls").x, abs=1e-5)


@pytest.mark.parametrize(("highest", "expected"), [(5, [1, 1]), (0.5, [0.5, 0.25])])
def test_a_valley_that_curves(highest, expected):
    def loss(point):
        return optimize.rosen(point), optimize.rosen_der(point), optimize.rosen_hess(point)

    found = minimum(loss, np.array([-1, 2.0]), np.full(2, -5), np.array([highest, 5]))
    assert found == pytest.approx(expected, abs=1e-3)
