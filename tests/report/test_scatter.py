import re

import numpy as np
import pytest

from widemargin.report.scatter import residual_plots


def dots(plot):
    return np.array(re.findall(r"M(\S+) ([^h]+)h0", plot.path), float)


def test_dots_lie_where_the_ticks_say():
    truth, predicted = np.array([10.0, 20, 50]), np.array([12.0, 20, 44])
    for plot, x, y in zip(
        residual_plots(truth, predicted),
        (truth, predicted),
        (predicted, truth - predicted),
        strict=True,
    ):
        for axis, ticks, values in ((0, plot.x_ticks, x), (1, plot.y_ticks, y)):
            places = np.interp(values, [float(t.label) for t in ticks], [t.position for t in ticks])
            np.testing.assert_allclose(np.sort(dots(plot)[:, axis]), np.sort(places), atol=0.06)


@pytest.mark.parametrize("n_rows", [1, 20_000])
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9), (1e-9, 0.5)])
def test_any_values_give_short_distinct_labels(n_rows, noise, unit, offset):
    truth, errors = np.random.default_rng(0).normal(size=(2, n_rows))
    for plot in residual_plots(offset + unit * truth, offset + unit * (truth + noise * errors)):
        assert 0 < len(dots(plot)) <= 5000
        assert 0 <= dots(plot).min() <= dots(plot).max() <= 100
        for ticks in (plot.x_ticks, plot.y_ticks):
            assert len({tick.label for tick in ticks}) == len(ticks) > 1
            assert max(len(tick.label) for tick in ticks) <= 6
