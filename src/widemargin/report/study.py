"""The report of `widemargin study`: each published figure beside the one measured here."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from os import PathLike

from widemargin.families import MODELS
from widemargin.report.charts import Chart, Series, line_chart, regions
from widemargin.report.heatmap import Cell, Heatmap
from widemargin.report.notation import Value, setting
from widemargin.report.page import render, write_page
from widemargin.report.picture import pictures
from widemargin.study.result import Row, Setting, StudyResult
from widemargin.validation.metrics import METRICS

_ACCURACY = METRICS["accuracy"]
_DEPARTURE = 0.01
"""A gap that another draw of the rows does not explain on a well-fitted model."""
_SWEPT_SETTING = {"linear": "", "poly": "degree", "rbf": "gamma", "sigmoid": "gamma"}


def write_study_report(result: StudyResult, path: str | PathLike[str], command: str) -> None:
    """Write one HTML file that needs nothing outside itself."""
    example = result.quadrants
    linear = [row for row in result.holdout if row.entry.setting.kernel == "linear"]
    html = render(
        "study.html",
        result=result,
        command=command,
        metric=_ACCURACY,
        describe=describe,
        best_svm=best_row(result.cross_validation),
        best_neighbors=best_row(result.neighbors),
        best_sigmoid=best_row(result.sigmoid),
        libsvm_gap=_largest_gap(result.holdout, lambda row: row.entry.libsvm),
        published_gap=_largest_gap(
            result.cross_validation + result.neighbors, lambda row: row.entry.published[0]
        ),
        departures=[row for row in result.holdout if _libsvm_departs(row)],
        samples=pictures(result.samples, result.samples.shape[1:]),
        training_points=regions(example.train_points, example.train_labels),
        test_points=regions(example.test_points, example.predictions, example.test_labels),
        linear_curve=_curve(linear, lambda s: s.C or 1, x_name="C", logarithmic=True),
        neighbor_curve=_curve(result.neighbors, lambda s: s.k or 1, x_name="Neighbours (k)"),
        sigmoid_maps=_heatmaps(result.sigmoid),
        sweep_maps=_heatmaps(result.sweeps),
    )
    write_page(html, path)


def describe(model: Setting) -> str:
    given = {name: value for name, value in vars(model).items() if value is not None}
    family = MODELS[given.pop("kernel", "knn")].title
    return ", ".join([family, *(f"{name} = {setting(value)}" for name, value in given.items())])


def best_row(rows: Sequence[Row]) -> Row | None:
    scored = (row for row in rows if row.accuracy is not None)
    return max(scored, key=lambda row: row.accuracy or 0.0, default=None)


def _largest_gap(rows: Sequence[Row], reference: Callable[[Row], float | None]) -> float | None:
    pairs = ((row.accuracy, reference(row)) for row in rows)
    return max((abs(a - b) for a, b in pairs if a is not None and b is not None), default=None)


def _libsvm_departs(row: Row) -> bool:
    libsvm = row.entry.libsvm
    return libsvm is not None and all(abs(libsvm - p) > _DEPARTURE for p in row.entry.published)


def _curve(
    rows: Sequence[Row],
    value_of: Callable[[Setting], float],
    *,
    x_name: str,
    logarithmic: bool = False,
) -> Chart:
    def x_of(row: Row) -> float:
        value = value_of(row.entry.setting)
        return math.log(value) if logarithmic else value

    def line(name: str, accuracy: Callable[[Row], float | None], *, dashed: bool) -> Series:
        known = {x_of(row): value for row in rows if (value := accuracy(row)) is not None}
        percents = [_ACCURACY.in_units(value) for value in known.values()]
        return Series(name, list(known), percents, dashed=dashed)

    series = [
        line("widemargin", lambda row: row.accuracy, dashed=False),
        line("published", lambda row: row.entry.published[0], dashed=True),
    ]
    labels = {x_of(row): setting(value_of(row.entry.setting)) for row in rows}
    return line_chart(series, labels, x_name=x_name, y_name=_ACCURACY.heading)


def _heatmaps(rows: Sequence[Row]) -> list[Heatmap]:
    """One map for each kernel and coef0, all on one colour scale."""
    best = best_row(rows)
    grids: dict[tuple[str, float | None], dict[tuple[Value, Value], Cell]] = defaultdict(dict)
    for row in rows:
        model, kernel = row.entry.setting, row.entry.setting.kernel or ""
        status = "failed" if row.error else "scored" if row.converged else "unconverged"
        place = getattr(model, _SWEPT_SETTING[kernel], ""), model.C or 1
        grids[kernel, model.coef0][place] = Cell(row.accuracy, status, row.error, row is best)
    return [
        Heatmap(
            title=MODELS[kernel].title,
            subtitle=_ACCURACY.heading + ("" if coef0 is None else f", coef0 = {setting(coef0)}"),
            row_name=_SWEPT_SETTING[kernel],
            column_name="C",
            cells=cells,
            metric=_ACCURACY,
            peers=[row.accuracy for row in rows if row.accuracy is not None],
        )
        for (kernel, coef0), cells in grids.items()
    ]
