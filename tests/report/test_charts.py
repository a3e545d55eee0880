from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from report.made_up import candidate, ranked, tune_result
from sklearn.metrics import average_precision_score, precision_recall_curve

from widemargin.report import charts, sensitivity

pytestmark = pytest.mark.filterwarnings("error")


def svg(chart):
    return b64decode(chart.uri().partition(",")[2])


def test_residuals_are_true_minus_predicted():
    truth, predicted = np.array([10.0, 20, 50]), np.array([12.0, 20, 44])
    found = [
        draw(truth, predicted).figure.axes[0].lines[0].get_xydata().tolist()
        for draw in (charts.predicted_against_true, charts.residuals)
    ]
    assert found == [[[10, 12], [20, 20], [50, 44]], [[12, -2], [20, 0], [44, 6]]]


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    truth, scores = np.arange(30) % 2, np.random.default_rng(0).normal(size=30)
    precision, recall, _ = precision_recall_curve(truth, scores)
    chart = charts.precision_recall_curve(recall, precision, 0, 0.5)
    x, y = chart.figure.axes[0].lines[0].get_path().vertices.T
    assert -np.trapezoid(y, x) == pytest.approx(average_precision_score(truth, scores))


@pytest.mark.parametrize(
    ("n_rows", "unit", "offset"), [(1, 1, 0), (50, 1e-9, 0.5), (50, 1, 1e9), (50_000, 1e9, 0)]
)
def test_any_values_give_a_small_picture_with_its_labels_inside(n_rows, unit, offset):
    truth, predicted = offset + unit * np.random.default_rng(0).normal(size=(2, n_rows))
    chart = charts.predicted_against_true(truth, predicted)
    assert len(svg(chart)) < 300_000
    labels = chart.figure.axes[0].get_yticklabels()
    assert len({label.get_text() for label in labels}) == len(labels) > 1
    assert min(label.get_window_extent().x0 for label in labels) >= 0


def test_users_text_never_reaches_the_picture():
    text = r"$\nonsense{$ </svg> \x00"
    candidates = ranked(*(candidate("knn", 0.9, neighbors=k, weights=text) for k in (1, 3)))
    chart = sensitivity.neighbor_curve(tune_result(candidates=candidates))
    assert text in chart.legend[0][0].name
    drawn = "".join(ElementTree.fromstring(svg(chart)).itertext())
    assert ("Neighbours" in drawn, "nonsense" in drawn) == (True, False)


def test_the_users_matplotlib_settings_are_neither_read_nor_changed():
    def draw():
        return svg(charts.roc_curve([0, 0.2, 1], [0, 0.9, 1], 0.85))

    expected = draw()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert draw() == expected
        assert matplotlib.rcParams["axes.facecolor"] == "black"
        assert matplotlib.rcParams["svg.fonttype"] == "path"
