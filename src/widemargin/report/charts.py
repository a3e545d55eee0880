"""The reports' charts, as the SVG paths and ticks that `figures.html` draws."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Labels = Mapping[float, str]

EDGES = -math.inf, math.inf
"""The two ends of any axis."""
_COLOURS = ("#17589c", "#b85c00", "#007a5a", "#9c4a86", "#50596a")
_DIGIT_WIDTH, _MARGIN, _BOTTOM_MARGIN = 7, 10, 38
_MOST_TICKS = 12
_LAYERS = 3
"""Dots are dealt to this many translucent paths, so that a crowd of them is darker."""


class Mark(NamedTuple):
    kind: Literal["line", "dashed", "bars", "points", "dots", "band"]
    x: ArrayLike
    y: ArrayLike
    """For bars, their two ends in turn."""
    colour: str = _COLOURS[0]
    name: str = ""
    """For the legend."""


class Axis:
    """It spans some values between two pixels. By default, its labels are round numbers."""

    def __init__(self, parts: Iterable[ArrayLike], labels: Labels | None, *pixels: int) -> None:
        values = np.hstack([*parts, [*(labels or ())]])
        low, high = np.quantile(values[np.isfinite(values)], [0, 1]).tolist()
        margin = 0.04 * (high - low) or 0.04 * abs(high) or 1
        self.span, self.ends = (low - margin, high + margin), pixels
        labels = _round_labels(*self.span) if labels is None else labels
        self.ticks = dict(zip(self.pixels([*labels]), labels.values(), strict=True))

    def pixels(self, values: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(values, float), self.span, self.ends).round(1).tolist())


class Chart:
    """Its axes span its marks. Those of a `square` one have the same scale and `labels`."""

    width = 400

    def __init__(
        self,
        x_name: str,
        y_name: str,
        *marks: Mark,
        labels: Labels | None = None,
        square: bool = False,
        title: str = "",
        height: int = 290,
    ) -> None:
        self.x_name, self.y_name, self.title, self.height = x_name, y_name, title, height
        self.marks, xs, ys = marks, [mark.x for mark in marks], [mark.y for mark in marks]
        xs, ys = (xs + ys, xs + ys) if square else (xs, ys)
        self.y = Axis(ys, labels if square else None, height - _BOTTOM_MARGIN, _MARGIN)
        left = _MARGIN + _DIGIT_WIDTH * max(map(len, self.y.ticks.values()))
        self.x = Axis(xs, labels, left, self.width - 2 * _MARGIN)

    def paths(self, mark: Mark) -> list[str]:
        points = np.column_stack([self.x.pixels(mark.x), self.y.pixels(mark.y)])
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


def guide(x: ArrayLike = EDGES, y: ArrayLike = EDGES) -> Mark:
    """A faint line to judge the others by. By default, the diagonal."""
    return Mark("dashed", x, y, "#586474")


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[float, float, float]]
    """Each one's x, its y, and half the length of its error bar."""
    is_dashed: bool = False


def line_chart(
    x_name: str, y_name: str, series: Iterable[Series], labels: Labels, *marks: Mark
) -> Chart:
    """Of the `labels`, it leaves out those that would crowd."""
    for (name, points, is_dashed), colour in zip(series, cycle(_COLOURS)):
        x, y, error = np.reshape(sorted(points), (-1, 3)).T
        marks += (
            Mark("dashed" if is_dashed else "line", x, y, colour, name),
            Mark("points", x, y, colour),
            Mark("bars", x.repeat(2), np.c_[y - error, y + error].ravel(), colour),
        )
    kept, gap = [min(labels)], (max(labels) - min(labels)) / _MOST_TICKS
    for place in sorted(labels):
        kept += [place] * (place - kept[-1] >= gap)
    return Chart(x_name, y_name, *marks, labels={x: labels[x] for x in kept}, height=220)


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
