"""What a confusion matrix says: its shading, each class's scores, and the commonest mix-ups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.report.picture import png_uri

_MAX_TABULATED_CLASSES = 30
"""Beyond this the counts would be too small to read, so the matrix becomes a picture."""
_MIX_UPS_SHOWN = 10
_RIGHT_COLOUR = (23, 76, 130)
_WRONG_COLOUR = (178, 52, 20)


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
class MixUp:
    label: str
    predicted: str
    n_rows: int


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
        ink = np.where(diagonal, _RIGHT_COLOUR, _WRONG_COLOUR).astype(np.float32)
        return png_uri((255 + self.shades()[..., None] * (ink - 255)).astype(np.uint8))

    def class_scores(self) -> list[ClassScore]:
        return [
            ClassScore(
                name,
                actual,
                precision=right / predicted if predicted else None,
                recall=right / actual if actual else None,
                f1=2 * right / (actual + predicted) if right else 0.0,
            )
            for name, right, actual, predicted in zip(
                self.classes,
                self.counts.diagonal().tolist(),
                self.counts.sum(axis=1).tolist(),
                self.counts.sum(axis=0).tolist(),
                strict=True,
            )
            if actual or predicted
        ]

    def mix_ups(self) -> list[MixUp]:
        """The largest counts off the diagonal, largest first."""
        labels, predictions = np.nonzero(self.counts - np.diag(self.counts.diagonal()))
        order = np.argsort(-self.counts[labels, predictions], kind="stable")[:_MIX_UPS_SHOWN]
        return [
            MixUp(self.classes[i], self.classes[j], int(self.counts[i, j]))
            for i, j in zip(labels[order], predictions[order], strict=True)
        ]
