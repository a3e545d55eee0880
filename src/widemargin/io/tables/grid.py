# mypy: disable-error-code="import-untyped"
"""A table's cells, by column, before any column has a role."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from widemargin.io.labels import MISSING
from widemargin.io.phrases import quoted

GROUP_SPACES = " \u00a0\u202f'"
"""These part thousands, and never decimals."""
_NUMERAL = re.compile(
    rf"[+-]?[.,]?[0-9](?:[0-9.,]|[{GROUP_SPACES}](?=[0-9]{{3}}\b))*(?:[eE][+-]?[0-9]+)?"
)
_SAMPLED_CELLS = 1000


def is_numeral(cell: str) -> bool:
    """Whether a cell is written like a number, under either decimal mark."""
    return _NUMERAL.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not is_numeral(cell) and cell.lower() not in MISSING


@dataclass(frozen=True, eq=False)
class Column:
    """One column, as an Arrow array of numbers or of text."""

    cells: Any

    @classmethod
    def from_arrow(cls, chunks: Any) -> Self:
        kind = chunks.type
        if pa.types.is_boolean(kind):
            chunks = chunks.cast(pa.uint8())
        elif pa.types.is_decimal(kind) or pa.types.is_float16(kind):
            chunks = chunks.cast(pa.float64())
        elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
            chunks = chunks.cast(pa.string())
        return cls(chunks.combine_chunks())

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def written(self) -> list[str]:
        """The cells as the file has them."""
        return ["" if cell is None else cell for cell in self.cells.cast(pa.string()).to_pylist()]

    @cached_property
    def texts(self) -> list[str]:
        """The cells without the spaces around them."""
        return [cell.strip() for cell in self.written]

    @cached_property
    def numbers(self) -> NDArray[Any] | None:
        """The cells as numbers, or None unless every one is a finite number."""
        cells = self.cells
        if pa.types.is_string(cells.type):
            try:
                cells = self._trimmed().cast(pa.float64())
            except pa.ArrowInvalid:
                return None
        if cells.null_count:
            return None
        # Unlike Arrow's to_numpy, this does not import pandas.
        numbers = np.from_dlpack(cells)
        return numbers if numbers.dtype.kind != "f" or np.isfinite(numbers).all() else None

    @cached_property
    def measures(self) -> NDArray[Any] | None:
        """Like `numbers`, but a missing cell is NaN."""
        if self.numbers is not None:
            return self.numbers
        import pyarrow.compute as pc

        cells = self._trimmed().fill_null("")
        is_missing = pc.is_in(pc.utf8_lower(cells), pa.array(sorted(MISSING)))
        try:
            measures = np.from_dlpack(pc.if_else(is_missing, "nan", cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
        return None if np.isinf(measures).any() else measures

    @cached_property
    def is_empty(self) -> bool:
        return self.numbers is None and not any(self.texts)

    @cached_property
    def is_text(self) -> bool:
        """Whether words outnumber numbers. One stray word does not make a column text."""
        if self.numbers is not None:
            return False
        sample = self.texts[:: len(self) // _SAMPLED_CELLS + 1]
        return sum(map(is_word, sample)) > sum(map(is_numeral, sample))

    @property
    def distinct_share(self) -> float:
        return len(set(self.texts)) / len(self)

    def contains(self, mark: str) -> bool:
        import pyarrow.compute as pc

        return bool(pc.any(pc.match_substring(self.cells.cast(pa.string()), mark)).as_py())

    def replaced(self, old: str, new: str) -> Self:
        import pyarrow.compute as pc

        return type(self)(pc.replace_substring(self.cells.cast(pa.string()), old, new))

    def _trimmed(self) -> Any:
        import pyarrow.compute as pc

        return pc.utf8_trim_whitespace(self.cells.cast(pa.string()))


@dataclass(frozen=True, eq=False)
class Grid:
    """The columns of a table, and the means to point at a cell in its file."""

    file: str
    columns: list[Column]
    names: list[str] | None
    """None without a header. A column that the header does not name has ""."""
    row_place: Callable[[int], str]
    """Where a row is in the file, such as "line 7". It may be slow."""
    notes: tuple[str, ...] = ()
    column_word: str = "column"
    """What the user calls one of these columns: "row", in a transposed file."""

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def title(self, column: int) -> str:
        """Such as "column 3 ('age')"."""
        title = f"{self.column_word} {column + 1}"
        return f"{title} ({quoted(self.name(column))})" if self.name(column) else title

    def place(self, row: int, column: int) -> str:
        return f"{self.file}, {self.row_place(row)}, {self.title(column)}"
