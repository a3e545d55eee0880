"""Training data that is fit to learn from, with the preprocessing that may be tried on it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from widemargin.errors import InputError
from widemargin.tuning.choices import Choices
from widemargin.tuning.features import (
    Matrix,
    check_features,
    is_wide_and_empty,
    keeps_zeros,
    stored,
)
from widemargin.tuning.labels import Classes, check_labels, find_classes


@dataclass(frozen=True, eq=False)
class Problem:
    X: Matrix
    classes: Classes
    choices: Choices
    scales: tuple[str, ...]
    """The user's, or else the one that suits the values."""
    source: str
    """What a message calls the data."""

    @property
    def y(self) -> NDArray[Any]:
        labels: NDArray[Any] = self.classes.values[self.classes.codes]
        return labels

    def require_rows(self, n_rows: int) -> None:
        """Refuse named values that a fit on this many rows cannot honour."""
        limits = {"neighbors": n_rows, "pca": min(n_rows, self.X.shape[1])}
        for name, limit in limits.items():
            largest = max(value or 0 for value in self.choices.optional(name))
            if largest > limit:
                raise InputError(
                    f"{name} cannot be {largest:,}: a fit on {self.source} has {n_rows:,} rows "
                    f"of {self.X.shape[1]:,} features. Give at most {limit:,}."
                )


def pose_problem(X: Any, y: ArrayLike | None, choices: Choices, source: str) -> Problem:
    X = check_features(X, source)
    classes = find_classes(check_labels(y, X.shape[0], source), source)
    wide_and_empty = is_wide_and_empty(X)
    scales = choices.values.get("scale", ("maxabs" if wide_and_empty else "range",))
    as_sparse = wide_and_empty and keeps_zeros(scales, choices.optional("pca"))
    return Problem(stored(X, as_sparse=as_sparse, source=source), classes, choices, scales, source)
