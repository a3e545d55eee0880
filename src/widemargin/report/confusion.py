"""What unseen rows say of a classifier: its confusions, and whether its probabilities hold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats
from widemargin.report.page import BLUE, RED, heat_picture
from widemargin.validation.formulas import Values

_MAX_TABULATED_CLASSES = 30
"""Beyond this the counts would be too small to read, so the matrix becomes a picture."""
_MIX_UPS_SHOWN = 10
# All empirical.
FEWEST_ROWS, _FEWEST_IN_A_BAND = 50, 15
_HARMLESS_GAP = 0.02


class ClassScore:
    """A class that was never predicted has no precision, and one that no row has no recall."""

    def __init__(self, name: str, n_right: int, n_rows: int, n_predicted: int) -> None:
        self.name, self.n_rows = name, n_rows
        self.precision = n_right / n_predicted if n_predicted else None
        self.recall = n_right / n_rows if n_rows else None
        self.f1 = 2 * n_right / (n_rows + n_predicted)


class Confusion:
    """`counts` has true classes as rows, and predicted classes as columns."""

    def __init__(self, classes: Sequence[str], counts: NDArray[np.int64]) -> None:
        self.classes, self.counts, self.n_rows = classes, counts, int(counts.sum())
        self.n_errors = self.n_rows - int(counts.trace())
        self.fits_a_table = len(classes) <= _MAX_TABULATED_CLASSES

    def shades(self) -> Floats:
        """From 0 to 1 with a cell's share of its row. The root lets rare mistakes show."""
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return np.asarray(np.where(self.counts > 0, 0.1 + 0.9 * np.sqrt(shares), 0.0).round(2))

    def picture(self) -> str:
        """The matrix with one pixel for each cell."""
        diagonal = np.eye(len(self.classes), dtype=bool)[..., None]
        return heat_picture(self.shades(), np.where(diagonal, BLUE, RED))

    def class_scores(self) -> list[ClassScore]:
        counts = np.c_[self.counts.diagonal(), self.counts.sum(axis=1), self.counts.sum(axis=0)]
        named = zip(self.classes, counts.tolist(), strict=True)
        return [ClassScore(name, *own) for name, own in named if any(own)]

    def mix_ups(self) -> list[tuple[str, str, int]]:
        """A true class, the predicted one and their rows, for the commonest mistakes."""
        cells = np.argwhere(self.counts - np.diag(self.counts.diagonal()))
        order = np.argsort(-self.counts[*cells.T], kind="stable")[:_MIX_UPS_SHOWN]
        return [(self.classes[i], self.classes[j], self.counts.item(i, j)) for i, j in cells[order]]


class Calibration:
    """Rows in bands of their probability: of the `positive` class, or else of their likeliest."""

    def __init__(self, probabilities: Floats, truth: Values, positive: int | None) -> None:
        classes = probabilities.argmax(axis=1) if positive is None else positive
        said = probabilities[np.arange(len(truth)), classes]
        self.edges = _edges(said)
        bands = np.searchsorted(self.edges[1:-1], said, side="right")
        self.sizes = np.bincount(bands)
        self.said = np.bincount(bands, said) / self.sizes
        self.happened = np.bincount(bands, truth == classes) / self.sizes

    @property
    def verdict(self) -> str:
        """The expected calibration error, beside that of perfect probabilities on so many rows."""
        gap = np.average(np.abs(self.said - self.happened), weights=self.sizes)
        noise = np.sqrt(2 / np.pi * self.said * (1 - self.said) / self.sizes)
        by_chance = np.average(noise, weights=self.sizes)
        holds = gap <= max(2 * by_chance, _HARMLESS_GAP)
        return (
            f"The probabilities {'hold up' if holds else 'need care'}: on average they are "
            f"{100 * gap:.1f} percentage points from what happened, where chance alone would "
            f"leave {100 * by_chance:.1f}."
        )


def _edges(probabilities: Floats) -> list[float]:
    """At each tenth that leaves enough rows on both sides."""
    edges, ordered = [0.0], np.sort(probabilities)
    for edge in (tenth / 10 for tenth in range(1, 10)):
        before, below = np.searchsorted(ordered, [edges[-1], edge])
        if min(below - before, len(ordered) - below) >= _FEWEST_IN_A_BAND:
            edges.append(edge)
    return [*edges, 1.0]
