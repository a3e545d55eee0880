"""The report of `widemargin study`: each published figure beside the one measured here."""

import math
from collections.abc import Callable, Sequence
from os import PathLike

from widemargin.report.charts import Chart, Series, line_chart, regions
from widemargin.report.notation import setting, settings
from widemargin.report.page import render, write_page
from widemargin.report.picture import pictures
from widemargin.report.sensitivity import heatmaps
from widemargin.study.result import Row, StudyResult
from widemargin.validation.metrics import METRICS

_ACCURACY = METRICS["accuracy"]
_DEPARTURE = 0.01
"""A gap that another draw of the rows does not explain on a well-fitted model."""


def write_study_report(result: StudyResult, path: str | PathLike[str], command: str) -> None:
    example, validated = result.quadrants, result.cross_validation + result.neighbors
    beside_libsvm = [(row, row.libsvm) for row in result.holdout if row.libsvm]
    html = render(
        "study.html",
        result=result,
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
        samples=pictures(result.samples, result.samples.shape[1:]),
        training_points=regions(example.train_points, example.train_labels),
        test_points=regions(example.test_points, example.predictions, example.test_labels),
        linear_curve=_curve([r for r in result.holdout if r.family == "linear"], "C", math.log),
        neighbor_curve=_curve(result.neighbors, "k", float),
        heatmaps=lambda rows: heatmaps(rows, _ACCURACY, result.n_train),
    )
    write_page("The MNIST study, repeated", [html], path)


def describe(row: Row) -> str:
    return ", ".join([row.title, *settings(row.params)])


def best_row(rows: Sequence[Row]) -> Row | None:
    return max((row for row in rows if row.score), key=lambda row: row.score or 0, default=None)


def _curve(rows: Sequence[Row], name: str, scale: Callable[[float], float]) -> Chart:
    placed = {scale(float(row.params[name])): row for row in rows}
    ours = {x: 100 * row.score for x, row in placed.items() if row.score}
    series = [
        Series("widemargin", list(ours), list(ours.values())),
        Series("published", list(placed), [100 * row.published[0] for row in rows], dashed=True),
    ]
    labels = {x: setting(row.params[name]) for x, row in placed.items()}
    return line_chart(series, labels, name, _ACCURACY.heading)
