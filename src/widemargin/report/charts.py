"""The reports' charts, drawn by Matplotlib.

Titles and legends are left to the page, so no text of the user's reaches Matplotlib or an SVG.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from widemargin.report.picture import data_uri

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Floats = Sequence[float] | NDArray[np.float64]

_COLOURS = ("#17589c", "#b85c00", "#007a5a", "#9c4a86", "#50596a")
_REGIONS = ("#e0603a", "#2fae86", "#2a68b8")
_MUTED, _RULE = "#586474", "#dce1e8"
_MOST_TICKS = 12
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": _RULE,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": True,
    "axes.labelcolor": _MUTED,
    "font.sans-serif": ["DejaVu Sans", "Segoe UI", "Helvetica Neue", "Arial"],
    "font.size": 9,
    "grid.color": _RULE,
    "savefig.dpi": 150,
    # The browser sets the text, and the same result gives the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "widemargin",
    "xtick.color": _MUTED,
    "xtick.major.size": 0,
    "ytick.color": _MUTED,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class Series:
    name: str
    x: Floats
    y: Floats
    error: Floats | None = None
    """Half the length of each error bar."""
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    figure: Figure
    y_name: str
    title: str = ""
    legend: Sequence[tuple[Series, str]] = ()
    """Each series, with its colour."""

    def uri(self) -> str:
        with _style():
            self.figure.savefig(svg := BytesIO(), format="svg", metadata={"Date": None})
        return data_uri("image/svg+xml", svg.getvalue())


def line_chart(
    series: Sequence[Series],
    x_labels: Mapping[float, str],
    *,
    x_name: str,
    y_name: str,
    from_zero: bool = False,
) -> Chart:
    legend = list(zip(series, cycle(_COLOURS)))
    with _axes(x_name, height=2.7) as (figure, axes):
        for line, colour in legend:
            order = np.argsort(line.x)
            axes.errorbar(
                np.take(line.x, order),
                np.take(line.y, order),
                None if line.error is None else np.take(line.error, order),
                fmt="o--" if line.dashed else "o-",
                color=colour,
                ecolor=(colour, 0.45),
                markerfacecolor="white" if line.dashed else colour,
                markersize=4.5,
            )
        ticks = _uncrowded(sorted(x_labels))
        axes.set_xticks(ticks, [x_labels[x] for x in ticks])
        if from_zero:
            axes.axhline(0, color=_MUTED, linewidth=0.8)
    return Chart(figure, y_name, legend=legend)


def roc_curve(false_positives: Floats, true_positives: Floats, area: float) -> Chart:
    with _axes("False positive rate") as (figure, axes):
        axes.plot(false_positives, true_positives, color=_COLOURS[0])
        _reference(axes, through=(0, 0), slope=1)
    return Chart(figure, "True positive rate", f"ROC curve: area {area:.4f}")


def precision_recall_curve(recall: Floats, precision: Floats, area: float, chance: float) -> Chart:
    with _axes("Recall") as (figure, axes):
        # In steps, since precision does not change linearly between two thresholds.
        axes.step(recall, precision, where="post", color=_COLOURS[0])
        _reference(axes, through=(0, chance), slope=0)
        axes.set_ylim(-0.05, 1.05)
    return Chart(figure, "Precision", f"Precision and recall: average precision {area:.4f}")


def predicted_against_true(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> Chart:
    with _axes("True") as (figure, axes):
        _dots(axes, truth, predicted, _COLOURS[0], alpha=0.6)
        _reference(axes, through=(truth[0], truth[0]), slope=1)
    return Chart(figure, "Predicted", "Predicted against true")


def residuals(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> Chart:
    with _axes("Predicted") as (figure, axes):
        _dots(axes, predicted, truth - predicted, _COLOURS[0], alpha=0.6)
        _reference(axes, through=(predicted[0], 0), slope=0)
    return Chart(figure, "True minus predicted", "Residuals")


def regions(
    points: NDArray[np.float64], labels: NDArray[np.int64], truth: NDArray[np.int64] | None = None
) -> Chart:
    """Points of the plane in red, green and blue, and in black where the label is not true."""
    with _axes("x", height=4.6) as (figure, axes):
        for label, colour in enumerate(_REGIONS):
            _dots(axes, points[labels == label, 0], points[labels == label, 1], colour)
        if truth is not None:
            _dots(axes, points[labels != truth, 0], points[labels != truth, 1], "black")
        axes.set_aspect("equal")
    return Chart(figure, "y")


def _uncrowded(places: Sequence[float]) -> list[float]:
    kept = [places[0]]
    for place in places[1:]:
        if place - kept[-1] >= (places[-1] - places[0]) / _MOST_TICKS:
            kept.append(place)
    return kept


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, alpha: float = 1) -> None:
    # As pixels, so that the page does not grow with the number of rows.
    axes.plot(x, y, ".", color=colour, alpha=alpha, markeredgewidth=0, rasterized=True)


def _reference(axes: Axes, through: tuple[float, float], slope: float) -> None:
    axes.axline(through, slope=slope, color=_MUTED, linestyle="--", linewidth=1)


@contextmanager
def _axes(x_name: str, height: float = 3.6) -> Iterator[tuple[Figure, Axes]]:
    """The margins are fixed, since a layout engine would draw each figure twice."""
    from matplotlib.figure import Figure

    with _style():
        figure = Figure(figsize=(5, height))
        figure.subplots_adjust(left=0.13, right=0.96, bottom=0.5 / height, top=1 - 0.22 / height)
        yield figure, figure.add_subplot(xlabel=x_name)


@contextmanager
def _style() -> Iterator[None]:
    """Ours alone, whatever the user's matplotlibrc or script has set."""
    from matplotlib import style

    with style.context(_STYLE, after_reset=True):
        yield
