"""The problem of a linear SVM: minimise |w|^2 / 2 + the sum of c_i loss(y_i - w.x_i).

The loss is the residual's excess, or its square. For a class, y is 1 or -1, and only a residual on
the side of y is in excess. For a value, the part beyond epsilon on either side is.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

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
    tolerance: float
    most_iterations: int
    seed: int
    is_squared: bool = False
    epsilon: float = 0.0
    positives: Floats = field(default_factory=lambda: np.empty(0))
    """The label of each problem's positive rows. Empty for regression."""
    positive_factors: Floats = field(default_factory=lambda: np.empty(0))
    """A further factor on C for those rows."""

    @property
    def count(self) -> int:
        return max(len(self.positives), 1)

    def terms(self, number: int, cost: float) -> tuple[Floats, Floats, Floats]:
        """One problem's losses, as the sum of c max(t - s w.x, 0), or of c times its square.

        Gives s, t and c, each as [side][row]. A class has one side, and a value has two.
        """
        costs = cost * self.weights
        if not len(self.positives):
            signs = np.array([[1.0], [-1.0]]).repeat(len(costs), axis=1)
            return signs, signs * self.labels - self.epsilon, np.stack([costs, costs])
        is_positive = (self.labels == self.positives[number])[None]
        costs = np.where(is_positive, self.positive_factors[number] * costs, costs)
        return np.where(is_positive, 1.0, -1.0), np.ones(costs.shape), costs

    def values(self, weights: Floats) -> Floats:
        """w.x for each row, where the last weight is that of the bias."""
        return np.asarray(self.X @ weights[:-1] + self.bias * weights[-1])

    def combination(self, factors: Floats) -> Floats:
        """The sum of factor * x, over [side][row], with the bias last."""
        sums = factors.sum(axis=0)
        return np.append(sums @ self.X, self.bias * sums.sum())


class Solution(NamedTuple):
    weights: Floats
    """As [feature][problem], with the bias last."""
    gaps: Floats
    """Each duality gap, as a share of the objective."""
    iterations: NDArray[np.int32]
