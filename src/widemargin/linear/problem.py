"""The problem of a linear SVM: minimise |w|^2 / 2 + the sum of c_i loss(y_i - w.x_i).

The loss is the residual's excess, or its square. For a class, y is 1 or -1, and only a residual on
the side of y is in excess. For a value, the part beyond epsilon on either side is.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Floats, Rows


@dataclass(frozen=True, eq=False)
class Problems:
    """One regression, or some classes that each stand against the rest."""

    X: Rows
    bias: float
    """A further feature of every row, whose weight gives the intercept."""
    labels: Floats
    weights: Floats
    """Each row's factor on C."""
    is_squared: bool
    epsilon: float = 0.0
    positives: Floats = field(default_factory=lambda: np.empty(0))
    """The label of each problem's positive rows. Empty for regression."""
    positive_factors: Floats = field(default_factory=lambda: np.empty(0))
    """A further factor on C for those rows."""

    @property
    def count(self) -> int:
        return max(len(self.positives), 1)


@dataclass(frozen=True, eq=False)
class Solution:
    weights: Floats
    """As [feature][problem], with the bias last."""
    gaps: Floats
    """Each duality gap, as a share of the objective."""
    iterations: NDArray[np.int32]
