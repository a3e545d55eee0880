"""The report of `widemargin study`: each published figure beside the one measured here."""

import math
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from widemargin.report.charts import Chart, Mark, Series, line_chart
from widemargin.report.notation import setting, settings
from widemargin.report.page import pictures, render, write_page
from widemargin.report.sensitivity import heatmaps
from widemargin.study.digits import IMAGE_SHAPE
from widemargin.study.protocol import Row, Study
from widemargin.validation.metrics import METRICS

_ACCURACY = METRICS["accuracy"]
_DEPARTURE = 0.01
"""A gap that another draw of the rows does not explain on a well-fitted model."""
_N_SAMPLES = 30
_RED_GREEN_BLUE = ("#e0603a", "#2fae86", "#2a68b8")


def write_study_report(study: Study, path: str | PathLike[str], command: str) -> None:
    tables, example = study.tables, study.quadrants
    validated = tables["cross_validation"] + tables["neighbors"]
    beside_libsvm = [(row, row.libsvm) for row in tables["holdout"] if row.libsvm]
    html = render(
        "study.html",
        result=study,
        **tables,
        command=command,
        metric=_ACCURACY,
        describe=describe,
        best=best_row,
        libsvm_gaps=[abs(row.score - libsvm) for row, libsvm in beside_libsvm if row.score],
        published_gaps=[abs(row.score - row.published[0]) for row in validated if row.score],
        departures=[
            row
            for row, libsvm in beside_libsvm
            if all(abs(libsvm - published) > _DEPARTURE for published in row.published)
        ],
        samples=pictures(study.digits.X[:_N_SAMPLES], IMAGE_SHAPE),
        training_points=_regions(example.train_points, example.train_labels, example.train_labels),
        test_points=_regions(example.test_points, example.predictions, example.test_labels),
        linear_curve=_curve([r for r in tables["holdout"] if r.family == "linear"], "C", math.log),
        neighbor_curve=_curve(tables["neighbors"], "k", float),
        heatmaps=lambda rows: heatmaps(rows, _ACCURACY, study.n_train),
    )
    write_page("The MNIST study, repeated", [html], path)


def describe(row: Row) -> str:
    return ", ".join([row.title, *settings(row.params)])


def best_row(rows: Sequence[Row]) -> Row | None:
    return max((row for row in rows if row.score), key=lambda row: row.score or 0, default=None)


def _regions(points: Any, labels: Any, truth: Any) -> Chart:
    """Points of the plane by their labels' colours, and in black where the label is not true."""
    groups = [(colour, labels == label) for label, colour in enumerate(_RED_GREEN_BLUE)]
    groups.append(("black", labels != truth))
    marks = (Mark("dots", points[own, 0], points[own, 1], colour) for colour, own in groups)
    return Chart("x", "y", *marks, square=True, height=390)


def _curve(rows: Sequence[Row], name: str, scale: Callable[[float], float]) -> Chart:
    placed = {scale(float(row.params[name])): row for row in rows}
    ours = [(x, 100 * row.score, 0) for x, row in placed.items() if row.score]
    published = [(x, 100 * row.published[0], 0) for x, row in placed.items()]
    series = Series("widemargin", ours), Series("published", published, is_dashed=True)
    labels = {x: setting(row.params[name]) for x, row in placed.items()}
    return line_chart(name, _ACCURACY.heading, series, labels)
