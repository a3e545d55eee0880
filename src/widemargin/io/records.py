"""The plain data that the readers take and give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Layout:
    """How a training file was read: all that it takes to read another file to match.

    A model file stores this, so a field that is added later needs a default.
    """

    n_features: int
    feature_names: tuple[str, ...] | None = None
    """From a table's header."""
    label_name: str | None = None
    id_name: str | None = None
    text_labels: bool = False
    """Whether the labels are text, even those that look like numbers."""
    label_position: int | None = None
    """The label's place among a table's columns, from 0."""
    id_position: int | None = None
    ignored_positions: tuple[int, ...] = ()
    index_base: int | None = None
    """The LIBSVM index of the first feature: 0 or 1. None for any other format."""
    image_shape: tuple[int, ...] | None = None
    """Height, width and perhaps channels, when the file stored images."""
    framing: dict[str, Any] | None = None
    """How a picture file becomes a row: `io.pictures.framing.Framing`, as plain data."""

    @property
    def n_columns(self) -> int:
        """The features, and the columns that stood among them."""
        others = {self.label_position, self.id_position, *self.ignored_positions} - {None}
        return self.n_features + len(others)


@dataclass(frozen=True)
class RowIds:
    """A column that names the rows."""

    name: str
    values: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The contents of a data file. `X`, `y` and `feature_names` are public."""

    X: NDArray[Any] | csr_array[Any, tuple[int, int]]
    """One row for each sample. CSR for LIBSVM text, and otherwise a C-contiguous array."""
    y: NDArray[Any] | None
    """int64 for whole numbers, float64 for other numbers, str for text. None when unlabelled."""
    feature_names: tuple[str, ...] | None
    """None unless the file has a header."""
    layout: Layout
    notes: tuple[str, ...] = ()
    """One sentence for each decision that the reader took."""
    ids: RowIds | None = None


@dataclass(frozen=True)
class Request:
    """What the caller asks of a reader."""

    label_column: str | int | None = None
    ignore: tuple[str | int, ...] = ()
    labels_elsewhere: bool = False
    """Whether the labels come from another file."""
    labels_only: bool = False
    """Whether this is that other file."""
    transpose: bool = False
    like: Layout | None = None
    """The training file's layout, when this file must match it."""

    @property
    def text_labels(self) -> bool:
        return self.like is not None and self.like.text_labels

    @property
    def mentioned_names(self) -> set[str]:
        """The column names that the file is expected to have."""
        names = [self.label_column, *self.ignore]
        if self.like and not self.labels_only:
            names += self.like.feature_names or ()
        return {name for name in names if isinstance(name, str)}
