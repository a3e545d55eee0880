"""Training data that is fit to learn from, with the preprocessing that may be tried on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

from numpy.typing import ArrayLike

from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError
from widemargin.tuning.choices import Choices
from widemargin.tuning.features import check_features, is_wide_and_empty, keeps_zeros, stored
from widemargin.tuning.labels import Labels, Targets, check_labels, interpret_labels
from widemargin.tuning.result import Family
from widemargin.tuning.setting import FAMILY_OPTIONS, Setting


@dataclass(frozen=True, eq=False)
class Problem:
    X: Rows
    labels: Labels
    choices: Choices
    default_scale: str
    """The one that suits the values."""
    image: tuple[int, ...] | None
    """The shape of a row, if the user gave it."""
    source: str
    """What a message calls the data."""

    @property
    def target_unit(self) -> float | None:
        """None unless this is regression."""
        return self.labels.unit if isinstance(self.labels, Targets) else None

    def scales(self, recipe: str | None) -> tuple[str, ...]:
        """The user's, or else the default. A recipe's columns share a scale, and keep it."""
        return self.choices.values.get("scale", ("none" if recipe else self.default_scale,))

    def options(self, family: Family) -> list[str]:
        return [name for name in FAMILY_OPTIONS[family] if name != "epsilon" or self.target_unit]

    def setting(self, family: Family, **options: Any) -> Setting:
        return Setting(family=family, image=self.image, target_unit=self.target_unit, **options)

    def notes(self) -> Iterator[str]:
        """What was decided from the values."""
        if isinstance(self.labels, Targets) and self.labels.inferred:
            yield "The labels are continuous, so this is regression."
        if is_sparse(self.X):
            yield "The data is wide and nearly all zeros, so it stays sparse."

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


def pose_problem(
    X: Any,
    y: ArrayLike | None,
    choices: Choices,
    source: str,
    *,
    task: str | None = None,
    image: tuple[int, ...] | None = None,
) -> Problem:
    X = check_features(X, source)
    labels = interpret_labels(check_labels(y, X.shape[0], source), task, source)
    choices.require(regression=isinstance(labels, Targets), images=image is not None)
    if image and prod(image) != X.shape[1]:
        raise InputError(
            f"{source} has {X.shape[1]:,} features, but an image of {'x'.join(map(str, image))} "
            f"has {prod(image):,} values. Give the shape that the rows were flattened from."
        )
    wide_and_empty = not image and is_wide_and_empty(X)
    scale = "maxabs" if wide_and_empty else "range"
    as_sparse = wide_and_empty and keeps_zeros(
        choices.values.get("scale", [scale]), choices.optional("pca")
    )
    X = stored(X, as_sparse=as_sparse, source=source)
    return Problem(X, labels, choices, scale, image, source)
