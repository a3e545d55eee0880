"""What the data decides about every pipeline that is tried on it."""

from dataclasses import dataclass

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.text import TextEncoder


@dataclass(frozen=True)
class Traits:
    image: tuple[int, ...] | None = None
    """The shape of a row, if the user gave it."""
    target_unit: float | None = None
    """The spread of the labels that the final estimator sees. None for classes."""
    text: tuple[int, ...] | None = None
    """The columns of categories, if the rows need encoding."""
    classes: tuple[str, ...] = ()
    free_text: tuple[int, ...] = ()
    """The columns of free text."""
    is_all_text: bool = False

    def encoder(self) -> TableEncoder | TextEncoder:
        """What turns the rows into numbers, where no view does."""
        return TextEncoder(self.free_text) if self.is_all_text else TableEncoder(self.text or ())
