"""The reports' charts, as the SVG paths and ticks that `figures.html` draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.explanation.sweep import Sweep

Floats = Sequence[float] | NDArray[np.float64]

_COLOURS = ("#17589c", "#b85c00", "#007a5a", "#9c4a86", "#50596a")
_REGIONS = ("#e0603a", "#2fae86", "#2a68b8")
_MUTED = "#586474"
_DIGIT_WIDTH, _MARGIN, _BOTTOM_MARGIN = 7, 10, 38
_MOST_TICKS = 12
_LAYERS = 3
"""Dots are dealt to this many translucent paths, so that a crowd of them is darker."""


@dataclass(frozen=True)
class Series:
    name: str
    x: Floats
    y: Floats
    error: Floats | None = None
    """Half the length of each error bar."""
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: Mapping[float, str]

    @classmethod
    def spanning(cls, values: Floats, labels: Mapping[float, str] | None = None) -> Self:
        """By default, with labels at round numbers."""
        low, high = float(np.min(values)), float(np.max(values))
        margin = 0.04 * (high - low) or 0.04 * abs(high) or 1
        low, high = low - margin, high + margin
        return cls(low, high, _round_labels(low, high) if labels is None else labels)

    def shares(self, values: Floats) -> NDArray[np.float64]:
        return (np.asarray(values, np.float64) - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Mark:
    kind: Literal["line", "dashed", "bars", "points", "dots", "band"]
    x: Floats
    y: Floats
    """For bars, their two ends in turn."""
    colour: str = _COLOURS[0]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    x_name: str
    y_name: str
    marks: Sequence[Mark]
    title: str = ""
    legend: Sequence[tuple[Series, str]] = ()
    """Each series, with its colour."""
    height: int = 290
    width = 400

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        left = _MARGIN + _DIGIT_WIDTH * max(map(len, self.y.labels.values()))
        return left, _MARGIN, self.width - 2 * _MARGIN, self.height - _BOTTOM_MARGIN

    def across(self, x: Floats) -> list[float]:
        left, _, right, _ = self.frame
        return list((left + (right - left) * self.x.shares(x)).round(1).tolist())

    def down(self, y: Floats) -> list[float]:
        _, top, _, bottom = self.frame
        return list((bottom - (bottom - top) * self.y.shares(y)).round(1).tolist())

    def paths(self, mark: Mark) -> list[str]:
        points = np.column_stack([self.across(mark.x), self.down(mark.y)])
        if mark.kind == "dots":
            # Those that would hide each other are drawn once, so the page grows no further.
            grain = 1 if len(points) < 5000 else 3
            points = grain * np.unique(np.rint(points / grain), axis=0)
        places = [f"{x:g} {y:g}" for x, y in points.tolist()]
        if mark.kind in ("line", "dashed", "band"):
            return ["M" + " ".join(places)]
        if mark.kind == "bars":
            return ["".join(map("M{} {}".format, places[::2], places[1::2]))]
        return ["".join(f"M{place}h0" for place in places[at::_LAYERS]) for at in range(_LAYERS)]


def line_chart(
    series: Sequence[Series],
    x_labels: Mapping[float, str],
    x_name: str,
    y_name: str,
    *,
    from_zero: bool = False,
) -> Chart:
    legend = list(zip(series, cycle(_COLOURS)))
    marks = [mark for line, colour in legend for mark in _series_marks(line, colour)]
    x = Axis.spanning([*x_labels], {at: x_labels[at] for at in _uncrowded(sorted(x_labels))})
    y = Axis.spanning(np.concatenate([*(mark.y for mark in marks), [0.0] * from_zero]))
    return Chart(x, y, x_name, y_name, marks, legend=legend, height=220)


def roc_curve(false_positives: Floats, true_positives: Floats, area: float) -> Chart:
    marks = [Mark("dashed", (0, 1), (0, 1), _MUTED), Mark("line", false_positives, true_positives)]
    return _of_shares(f"ROC curve: area {area:.4f}", "False alarms", "Found (recall)", marks)


def precision_recall_curve(recall: Floats, precision: Floats, area: float, chance: float) -> Chart:
    # In steps, since precision does not change linearly between two thresholds.
    steps = Mark("line", np.repeat(recall, 2)[1:], np.repeat(precision, 2)[:-1])
    marks = [Mark("dashed", (0, 1), (chance, chance), _MUTED), steps]
    title = f"Precision and recall: average precision {area:.4f}"
    return _of_shares(title, "Found (recall)", "Right when flagged (precision)", marks)


def reliability(said: Floats, happened: Floats) -> Chart:
    line = _series_marks(Series("", said, happened), _COLOURS[0])
    marks = [Mark("dashed", (0, 1), (0, 1), _MUTED), *line]
    return _of_shares("", "The model's probability", "How often it came true", marks)


def predicted_against_true(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> Chart:
    both = Axis.spanning(np.r_[truth, predicted])
    ends = both.low, both.high
    marks = [Mark("dots", truth, predicted), Mark("dashed", ends, ends, _MUTED)]
    return Chart(both, both, "True", "Predicted", marks, "Predicted against true")


def residuals(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> Chart:
    errors = truth - predicted
    x, y = Axis.spanning(predicted), Axis.spanning(np.r_[errors, 0])
    marks = [Mark("dots", predicted, errors), Mark("dashed", (x.low, x.high), (0, 0), _MUTED)]
    return Chart(x, y, "Predicted", "True minus predicted", marks, "Errors")


def intervals(sweep: Sweep, predicted: Floats, ends: NDArray[np.float64], y_name: str) -> Chart:
    """A band between the training rows' limits and past them, or a bar for each of a few levels."""
    at, y = sweep.places, Axis.spanning(np.r_[predicted, ends.ravel()])
    if sweep.span is None:
        marks = [Mark("bars", at.repeat(2), ends.ravel()), Mark("points", at, predicted)]
        labels = {x: name[: 50 // len(at)] for x, name in (sweep.labels or {}).items()}
        return Chart(Axis(-0.5, len(at) - 0.5, labels), y, sweep.column, y_name, marks)
    band = Mark("band", np.r_[at, at[::-1]], np.r_[ends[:, 0], ends[::-1, 1]])
    limits = [Mark("dashed", (x, x), (y.low, y.high), _MUTED) for x in sweep.span]
    marks = [band, *limits, Mark("line", at, predicted)]
    return Chart(Axis.spanning(at, sweep.labels), y, sweep.column, y_name, marks)


def regions(
    points: NDArray[np.float64], labels: NDArray[np.int64], truth: NDArray[np.int64] | None = None
) -> Chart:
    """Points of the plane in red, green and blue, and in black where the label is not true."""
    groups = {colour: labels == label for label, colour in enumerate(_REGIONS)}
    groups |= {} if truth is None else {"black": labels != truth}
    marks = [Mark("dots", points[own, 0], points[own, 1], colour) for colour, own in groups.items()]
    both = Axis.spanning(points.ravel())
    return Chart(both, both, "x", "y", marks, height=Chart.width - _MARGIN)


def _of_shares(title: str, x_name: str, y_name: str, marks: Sequence[Mark]) -> Chart:
    both = Axis.spanning((0, 1), {at / 4: f"{at / 4:.0%}" for at in range(5)})
    return Chart(both, both, x_name, y_name, marks, title)


def _series_marks(line: Series, colour: str) -> list[Mark]:
    order = np.argsort(line.x)
    x, y = np.take(line.x, order), np.take(line.y, order)
    marks = [Mark("dashed" if line.dashed else "line", x, y, colour), Mark("points", x, y, colour)]
    if line.error is not None:
        ends = y[:, None] + np.take(line.error, order)[:, None] * [-1, 1]
        marks.append(Mark("bars", x.repeat(2), ends.ravel(), colour))
    return marks


def _round_labels(low: float, high: float) -> dict[float, str]:
    """At the finest step of 1, 2 or 5 times a power of ten at which they fit side by side."""
    size = max(abs(low), abs(high))

    def labels(factor: int, power: int) -> dict[float, str]:
        step, digits = factor * 10.0**power, max(math.ceil(math.log10(size)) - power, 1)
        form = f"z,.{max(-power, 0)}f" if 1e-3 <= size < 1e8 else f"z.{digits}g"
        places = range(math.ceil(low / step), math.floor(high / step) + 1)
        return {at * step: format(at * step, form) for at in places}

    finest = math.floor(math.log10((high - low) / 7))
    choices = (labels(factor, power) for power in (finest, finest + 1) for factor in (1, 2, 5))
    return next(
        each
        for each in choices
        if len(each) <= 3 or (len(each) <= 7 and len("".join(each.values())) <= 32)
    )


def _uncrowded(places: Sequence[float]) -> list[float]:
    kept = [places[0]]
    for place in places[1:]:
        if place - kept[-1] >= (places[-1] - places[0]) / _MOST_TICKS:
            kept.append(place)
    return kept
