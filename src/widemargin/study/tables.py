"""The settings that the study tabulates, and those that its text only describes."""

import json
from importlib.resources import files
from itertools import product
from typing import Literal

from widemargin.study.result import Entry, Setting

IMAGE_SHAPE = (28, 28)
N_PIXELS = IMAGE_SHAPE[0] * IMAGE_SHAPE[1]
DEFAULT_GAMMA = 1 / N_PIXELS

_SWEPT_C = (2, 5, 10, 20, 50, 100, 200, 500, 1000)
_SWEPT_DEGREES = (5, 6, 7, 8, 9)
# The text gives gamma a range of (0, 1/784], yet every gamma in the tables lies above it.
_STATED_GAMMAS = (DEFAULT_GAMMA / 4, DEFAULT_GAMMA / 2, DEFAULT_GAMMA)
_TABULATED_GAMMAS = (0.004, 0.007, 0.01)


def published(table: Literal["holdout", "cross_validation", "neighbors"]) -> list[Entry]:
    """The rows of the study's tables. published.json credits the figures' sources."""
    rows = json.loads(files("widemargin.study").joinpath("published.json").read_bytes())[table]
    return [
        Entry(
            Setting(**row["setting"]),
            published=tuple(percent / 100 for percent in row["published"]),
            libsvm=row["libsvm"] / 100 if "libsvm" in row else None,
        )
        for row in rows
    ]


def sigmoid_sweep() -> list[Entry]:
    """The study names this kernel and never tries it."""
    return [
        Entry(Setting("sigmoid", C, gamma=gamma, coef0=coef0))
        for coef0, gamma, C in product((0, -1), (DEFAULT_GAMMA / 4, DEFAULT_GAMMA), (1, 10, 100))
    ]


def described_sweeps() -> list[Entry]:
    gammas = _STATED_GAMMAS + _TABULATED_GAMMAS
    return [
        *(Entry(Setting("linear", C)) for C in _SWEPT_C),
        *(Entry(Setting("poly", C, degree=s)) for s, C in product(_SWEPT_DEGREES, _SWEPT_C)),
        *(Entry(Setting("rbf", C, gamma=gamma)) for gamma, C in product(gammas, _SWEPT_C)),
    ]
