"""What a confusion matrix says: its shading, each class's scores, and the commonest mix-ups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.report.picture import BLUE, RED, heat_picture

_MAX_TABULATED_CLASSES = 30
"""Beyond this the counts would be too small to read, so the matrix becomes a picture."""
_MIX_UPS_SHOWN = 10


@dataclass(frozen=True)
class ClassScore:
    name: str
    n_rows: int
    precision: float | None
    """None when the class was never predicted."""
    recall: float | None
    """None when no row has the class."""
    f1: float


@dataclass(frozen=True)
class Confusion:
    classes: Sequence[str]
    counts: NDArray[np.int64]
    """True classes as rows, predicted classes as columns."""

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def n_errors(self) -> int:
        return self.n_rows - int(self.counts.trace())

    @property
    def fits_a_table(self) -> bool:
        return len(self.classes) <= _MAX_TABULATED_CLASSES

    def shades(self) -> NDArray[np.float64]:
        """From 0 to 1 with a cell's share of its row. The root lets rare mistakes show."""
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return np.asarray(np.where(self.counts > 0, 0.1 + 0.9 * np.sqrt(shares), 0.0).round(2))

    def picture(self) -> str:
        """The matrix with one pixel for each cell."""
        diagonal = np.eye(len(self.classes), dtype=bool)[..., None]
        return heat_picture(self.shades(), np.where(diagonal, BLUE, RED))

    def class_scores(self) -> list[ClassScore]:
        counts = np.c_[self.counts.diagonal(), self.counts.sum(axis=1), self.counts.sum(axis=0)]
        return [
            ClassScore(
                name,
                actual,
                precision=right / predicted if predicted else None,
                recall=right / actual if actual else None,
                f1=2 * right / (actual + predicted),
            )
            for name, (right, actual, predicted) in zip(self.classes, counts.tolist(), strict=True)
            if actual or predicted
        ]

    def mix_ups(self) -> list[tuple[str, str, int]]:
        """A true class, the predicted one and their rows, for the commonest mistakes."""
        cells = np.argwhere(self.counts - np.diag(self.counts.diagonal()))
        order = np.argsort(-self.counts[*cells.T], kind="stable")[:_MIX_UPS_SHOWN]
        return [(self.classes[i], self.classes[j], self.counts.item(i, j)) for i, j in cells[order]]
