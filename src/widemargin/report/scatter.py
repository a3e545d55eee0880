"""Lays out a regression's predictions and residuals, in percent of the plot area as charts are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.report.chart import Tick, round_values

Floats = NDArray[np.float64]

_MOST_DOTS = 5000
_LONGEST_LABEL = 6


@dataclass(frozen=True)
class Scatter:
    title: str
    x_name: str
    y_name: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    path: str
    """In SVG's notation."""
    ideal: tuple[float, float]
    """The heights, at the left and right edges, of the line to compare with."""


@dataclass(frozen=True)
class _Scale:
    """An axis whose labels stay short, by leaving out a common offset and power of ten."""

    values: Sequence[float]

    @classmethod
    def over(cls, *arrays: Floats) -> "_Scale":
        low, high = min(a.min() for a in arrays), max(a.max() for a in arrays)
        # Measured from a round number nearby, so that labels far from zero keep their spread.
        origin = round_values(low, high)[0] if high - low > abs(high) / 1e4 else round(low)
        return cls([origin + value for value in round_values(low - origin, high - origin)])

    def place(self, values: Floats) -> Floats:
        return 100 * (values - self.values[0]) / (self.values[-1] - self.values[0])

    def ticks(self, *, downwards: bool = False) -> list[Tick]:
        places = np.linspace(0, 100, len(self.values)).round(2).tolist()
        labels, _ = self._labels()
        return list(map(Tick, reversed(places) if downwards else places, labels))

    def named(self, name: str) -> str:
        return name + self._labels()[1]

    def _labels(self) -> tuple[list[str], str]:
        values, step = np.array(self.values), self.values[1] - self.values[0]
        power = int(np.floor(np.log10(step) + 1e-3))
        steps, remark = np.rint(values / 10.0**power), ""
        labels = [f"{count * 10.0**power:zg}" for count in steps]
        if max(map(len, labels)) > _LONGEST_LABEL or np.abs(steps).max() > 1e5:
            if np.abs(steps).max() > 1e4:
                steps, remark = steps - steps[0], f" above {values[0]:.15g}"
            labels = [f"{count:z.0f}" for count in steps]
            remark += f", in units of {10.0**power:g}" * bool(power)
        return labels, remark


def residual_plots(truth: Floats, predicted: Floats) -> list[Scatter]:
    errors = truth - predicted
    both, across = _Scale.over(truth, predicted), _Scale.over(predicted)
    reach = np.abs(errors).max() * np.array([-1.0, 1.0])
    up = _Scale.over(reach)
    zero = round(100 - float(up.place(np.zeros(1))[0]), 2)
    return [
        Scatter(
            "Predicted against true",
            both.named("True"),
            both.named("Predicted"),
            both.ticks(),
            both.ticks(downwards=True),
            _dots(both.place(truth), both.place(predicted), errors),
            ideal=(100, 0),
        ),
        Scatter(
            "Residuals",
            across.named("Predicted"),
            up.named("True minus predicted"),
            across.ticks(),
            up.ticks(downwards=True),
            _dots(across.place(predicted), up.place(errors), errors),
            ideal=(zero, zero),
        ),
    ]


def _dots(x: Floats, y: Floats, errors: Floats) -> str:
    """Many rows are thinned evenly in order of error, so that the largest is always drawn."""
    shown = np.argsort(-np.abs(errors), kind="stable")[:: -(-len(x) // _MOST_DOTS)]
    return "".join(f"M{x[row]:.1f} {100 - y[row]:.1f}h0" for row in shown)
