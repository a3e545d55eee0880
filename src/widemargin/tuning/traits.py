"""What the data decides about every pipeline that is tried on it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    image: tuple[int, ...] | None = None
    """The shape of a row, if the user gave it."""
    target_unit: float | None = None
    """The spread of the labels that the final estimator sees. None for classes."""
    text: tuple[int, ...] | None = None
    """The columns of text, if the rows need encoding."""
    classes: tuple[str, ...] = ()
