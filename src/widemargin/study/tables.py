"""The settings that the study tabulates, and those that its text only describes."""

import json
from importlib.resources import files
from itertools import product
from typing import Any

from widemargin.study.result import Row

IMAGE_SHAPE = (28, 28)
N_PIXELS = IMAGE_SHAPE[0] * IMAGE_SHAPE[1]
DEFAULT_GAMMA = 1 / N_PIXELS

_SWEPT_C = (2, 5, 10, 20, 50, 100, 200, 500, 1000)
# The text gives gamma a range of (0, 1/784], yet every gamma in the tables lies above it.
_SWEPT_GAMMAS = (DEFAULT_GAMMA / 4, DEFAULT_GAMMA / 2, DEFAULT_GAMMA, 0.004, 0.007, 0.01)


def published(table: str) -> list[Row]:
    """The rows of the study's tables. published.json credits the figures' sources."""
    rows = json.loads(files("widemargin.study").joinpath("published.json").read_bytes())[table]
    return [
        Row.of(
            row["setting"],
            published=tuple(percent / 100 for percent in row["published"]),
            libsvm=row["libsvm"] / 100 if "libsvm" in row else None,
        )
        for row in rows
    ]


def _grid(kernel: str, **axes: Any) -> list[Row]:
    settings = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return [Row.of({"kernel": kernel, **setting}) for setting in settings]


SIGMOID = _grid("sigmoid", C=(1, 10, 100), gamma=(DEFAULT_GAMMA / 4, DEFAULT_GAMMA), coef0=(0, -1))
"""The study names this kernel and never tries it."""

SWEEPS = [
    *_grid("linear", C=_SWEPT_C),
    *_grid("poly", C=_SWEPT_C, degree=range(5, 10)),
    *_grid("rbf", C=_SWEPT_C, gamma=_SWEPT_GAMMAS),
]
