import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from widemargin.report.chart import Point, Series, line_chart


@given(st.lists(st.integers(-(10**4), 10**4), min_size=1, max_size=40), st.integers(-4, 2))
def test_points_read_off_the_axis_as_their_values(whole_numbers, exponent):
    values = [number * 10.0**exponent for number in whole_numbers]
    points = [Point(x, y) for x, y in enumerate(values)]
    labels = {point.x: str(point.x) for point in points}
    chart = line_chart([Series("", points)], labels, x_name="", y_name="")

    ticks = chart.y_ticks[::-1]
    positions, readings = [t.position for t in ticks], [float(t.label) for t in ticks]
    assert 2 <= len(set(readings)) == len(readings) <= 8
    placed = chart.series[0].points
    assert all(0 <= point.x <= 100 and 0 <= point.y <= 100 for point in placed)
    read = np.interp([point.y for point in placed], positions, readings)
    np.testing.assert_allclose(read, values, rtol=0, atol=np.ptp(readings) / 1000)
