import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from widemargin.report.tune import error_charts
from widemargin.tuning.result import Evaluation, Residuals
from widemargin.validation.scores import Ranking

pytestmark = pytest.mark.filterwarnings("error")


def test_residuals_are_true_minus_predicted():
    truth, predicted = np.array([10.0, 20, 50]), np.array([12.0, 20, 44])
    dots = [chart.marks[0] for chart in error_charts(Residuals("test", truth, predicted, {}, ()))]
    found = [np.column_stack([mark.x, mark.y]).tolist() for mark in dots]
    assert found == [[[10, 12], [20, 20], [50, 44]], [[12, -2], [20, 0], [44, 6]]]


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    truth, scores = np.arange(30) % 2, np.random.default_rng(0).normal(size=30)
    ranking = Ranking(truth, scores, positive=1)
    _, chart = error_charts(Evaluation("test", ("a", "b"), np.eye(2), (), ranking))
    [path] = chart.paths(chart.marks[1])
    x, y = np.array(path[1:].split(), float).reshape(-1, 2).T
    (left, right), (bottom, top) = chart.x.pixels([0, 1]), chart.y.pixels([0, 1])
    area = np.trapezoid((y - bottom) / (top - bottom), (x - left) / (right - left))
    assert area == pytest.approx(average_precision_score(truth, scores), abs=2e-3)


@pytest.mark.parametrize(
    ("n_rows", "unit", "offset"),
    [(1, 0, 0), (9, 0, 7), (50, 1e-9, 0.5), (50, 1e-30, 0), (50, 1, 1e9), (50_000, 1e9, 0)],
)
def test_any_values_give_a_small_picture_with_true_labels(n_rows, unit, offset):
    truth, predicted = offset + unit * np.random.default_rng(0).normal(size=(2, n_rows))
    chart, _ = error_charts(Residuals("test", truth, predicted, {}, ()))
    assert len("".join(chart.paths(chart.marks[0]))) < 100_000
    places, labels = zip(*chart.y.ticks.items(), strict=True)
    read = [float(label.replace(",", "")) for label in labels]
    assert len(labels) > 1
    assert chart.y.span[0] <= min(read) < max(read) <= chart.y.span[1]
    assert chart.y.pixels(read) == list(places)
