"""Whether what the model calls 70% likely happens 70% of the time."""

import numpy as np
from numpy.typing import NDArray

# All empirical.
FEWEST_ROWS, _FEWEST_IN_A_BAND = 50, 15
_HARMLESS_GAP = 0.02


class Calibration:
    """Rows in bands of their probability: of the `positive` class, or else of their likeliest."""

    def __init__(
        self, probabilities: NDArray[np.float64], truth: NDArray[np.intp], positive: int | None
    ) -> None:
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


def _edges(probabilities: NDArray[np.float64]) -> list[float]:
    """At each tenth that leaves enough rows on both sides."""
    edges, ordered = [0.0], np.sort(probabilities)
    for edge in (tenth / 10 for tenth in range(1, 10)):
        before, below = np.searchsorted(ordered, [edges[-1], edge])
        if min(below - before, len(ordered) - below) >= _FEWEST_IN_A_BAND:
            edges.append(edge)
    return [*edges, 1.0]
