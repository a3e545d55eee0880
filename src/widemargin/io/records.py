"""The plain data that the readers take and give."""

from __future__ import annotations

from collections.abc import Sequence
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
    text_features: tuple[int, ...] = ()
    """The features that hold text, by their places among the features."""
    means: tuple[float, ...] | None = None
    """Of each feature, to fill missing cells for a model that has no step to do so."""

    @property
    def n_columns(self) -> int:
        """The features, and the columns that stood among them."""
        return self.n_features + len(self._other_positions)

    def feature_title(self, feature: int) -> str:
        """A feature's name, or else its column in the training file."""
        if self.feature_names:
            return self.feature_names[feature]
        for position in self._other_positions:
            feature += position <= feature
        return f"column {feature + 1}"

    @property
    def _other_positions(self) -> list[int]:
        others = {self.label_position, self.id_position, *self.ignored_positions}
        return sorted(position for position in others if position is not None)


@dataclass(frozen=True)
class RowIds:
    """A column that names the rows."""

    name: str
    values: tuple[str, ...]

    @classmethod
    def joined(cls, parts: Sequence[RowIds | None]) -> RowIds | None:
        """None unless every part has ids."""
        columns = [part for part in parts if part is not None]
        if len(columns) < len(parts):
            return None
        return cls(columns[0].name, tuple(value for ids in columns for value in ids.values))


@dataclass(frozen=True, eq=False)
class Dataset:
    """The contents of a data file. `X`, `y`, `feature_names` and `groups` are public."""

    X: NDArray[Any] | csr_array[Any, tuple[int, int]]
    """One row for each sample. CSR for LIBSVM text, and otherwise a C-contiguous array. A table's
    missing cells are NaN, and text columns make it an array of objects."""
    y: NDArray[Any] | None
    """int64 for whole numbers, float64 for other numbers, str for text. None when unlabelled."""
    feature_names: tuple[str, ...] | None
    """None unless the file has a header."""
    layout: Layout
    notes: tuple[str, ...] = ()
    """One sentence for each decision that the reader took."""
    ids: RowIds | None = None
    groups: NDArray[Any] | None = None
    """Each row's group, if their column was named."""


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
    groups: str | int | None = None

    @property
    def text_labels(self) -> bool:
        return self.like is not None and self.like.text_labels

    @property
    def mentioned_names(self) -> set[str]:
        """The column names that the file is expected to have."""
        names = [self.label_column, self.groups, *self.ignore]
        if self.like and not self.labels_only:
            names += self.like.feature_names or ()
        return {name for name in names if isinstance(name, str)}
