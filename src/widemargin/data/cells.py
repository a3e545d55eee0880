"""A table as it was written, before its columns have kinds, and the places of its cells.

Text is parsed once for each distinct cell, and the results are spread over the rows by `codes`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.data.dates import Dates
from widemargin.data.fields import ColumnRef, Kind
from widemargin.data.numbers import Numerals
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import RowIds
from widemargin.data.words import AS_NAN, NUMBER_GAPS, Floats, Mask, factorised, matching, name_key
from widemargin.errors import InputError

_SAMPLED_CELLS = 2000
_NO_NAME = re.compile(r"Unnamed: \d+|__index_level_\d+__")
"""What pandas calls a column that has none."""
_ORDER = re.compile(r":[dmy]{3}$")


@dataclass(frozen=True, eq=False)
class Cells:
    array: Any
    """Numbers, or objects of str, or for a vector a row of numbers for each cell."""
    declared: Kind | None = None
    """The kind that a typed source gives it."""
    missing: tuple[str, ...] = ()
    """The user's marks for a gap."""
    time_zone: str = ""
    """That of a date type, whose cells are written in UTC."""
    ordinals: "Cells | None" = None
    """Of periods, for a model that was trained on them as numbers."""

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_text(self) -> bool:
        return bool(self.array.dtype == object)

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, array=self.array[rows])

    def text(self, row: int) -> str:
        """One cell without the spaces around it, or "" if the column is not text."""
        return str(self.array[row]).strip() if self.is_text else ""

    def rows_matching(self, pattern: str) -> Mask:
        return matching(self.distinct, pattern)[self.codes]

    @cached_property
    def numbers(self) -> NDArray[Any] | None:
        """With NaN for a gap. None unless all other cells are plain numbers."""
        if not self.is_text:
            return self.array if self.array.ndim == 1 else None
        with suppress(ValueError):
            cells = self.array.tolist()
            values = np.array([float(AS_NAN.get(cell, cell)) for cell in cells])
            # Python also takes 1_000, and the digits of other scripts.
            return values if (whole := "".join(cells)).isascii() and "_" not in whole else None
        return None

    @cached_property
    def encoded(self) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct cells as the source has them, and each row's place among them."""
        if self.is_text:
            return factorised(self.array.tolist())
        values, codes = np.unique(self.array.reshape(len(self), -1)[:, 0], return_inverse=True)
        pairs = zip(values.tolist(), values.astype(str).tolist(), strict=True)
        return [str(int(x)) if x % 1 == 0 else text * (x == x) for x, text in pairs], codes

    @property
    def codes(self) -> NDArray[np.intp]:
        return self.encoded[1]

    @cached_property
    def distinct(self) -> list[str]:
        """Without the spaces around them."""
        return list(map(str.strip, self.encoded[0]))

    @property
    def texts(self) -> list[str]:
        """Each row's cell."""
        return list(np.array(self.distinct, object)[self.codes])

    def with_missing(self, marks: tuple[str, ...]) -> Self:
        return self if marks == self.missing else replace(self, missing=marks)

    @cached_property
    def are_filled(self) -> Mask:
        """Which distinct cells are no marks for a missing number or date."""
        gaps = {*NUMBER_GAPS, *map(str.lower, self.missing)}
        return ~np.fromiter(map(gaps.__contains__, map(str.lower, self.distinct)), bool)

    @cached_property
    def filled(self) -> list[str]:
        return list(compress(self.distinct, self.are_filled.tolist()))

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How often each of `filled` occurs."""
        return np.bincount(self.codes, minlength=len(self.distinct))[self.are_filled]

    def spread(self, values: Floats) -> Floats:
        """From a value for each of `filled` to one for each row, with NaN for a gap."""
        distinct = np.full(len(self.distinct), np.nan)
        distinct[self.are_filled] = values
        return distinct[self.codes]

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.filled, self.counts)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.filled, self.counts)

    @cached_property
    def is_empty(self) -> bool:
        if self.numbers is not None:
            return bool(np.isnan(self.numbers[:1]).all() and np.isnan(self.numbers).all())
        return not self.sample.filled

    @cached_property
    def sample(self) -> Self:
        """Evenly spaced cells, unless they are too few to tell the column's kind."""
        rows = np.arange(0, len(self), len(self) // _SAMPLED_CELLS + 1)
        sample = self if len(rows) == len(self) else self.take(rows)
        return sample if sample.counts.sum() >= len(rows) // 10 else self

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.distinct.index(text)))


@dataclass(frozen=True, eq=False)
class RawTable:
    source: str
    columns: list[Cells]
    names: list[str] | None
    """None without a header."""
    row_place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a row is in the source, such as "line 7". It may be slow."""
    notes: list[str] = field(default_factory=list)
    """Each step that reads the table adds a sentence for each of its decisions."""
    column_word: str = "column"
    """What the user calls one of these columns: "row", in a transposed file."""
    usual_point: bool = True
    """False for a kind of source in which decimal commas are common."""

    def checked(self) -> Self:
        """The table with a name of its own for each column, so that they can be matched."""
        if not len(self):
            raise InputError(f"{self.source}: has no rows of data. Save or copy it again.")
        if self.names is None:
            return self
        given = ["" if _NO_NAME.fullmatch(name) else name.strip() for name in self.names]
        taken, repeats, names = set(given), Counter[str](), []
        for at, name in enumerate(given):
            # A first column without a name is an index, and is recognised as one by that.
            stem = name or (f"column {at + 1}" if at and not self.columns[at].declared else "")
            numbered = (new for n in count(repeats[stem]) if (new := f"{stem}.{n}") not in taken)
            names.append(next(numbered) if stem and repeats[stem] else stem)
            repeats[stem] += 1
            taken.add(names[-1])
        if repeated := listed([name for name, n in repeats.items() if name and n > 1]):
            self.notes.append(f"The header repeats {repeated}; the repeats are numbered .1, .2.")
        return replace(self, names=names)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def title(self, column: int) -> str:
        """Such as "column 3 ('age')"."""
        title = f"{self.column_word} {column + 1}"
        return f"{title} ({quoted(self.name(column))})" if self.name(column) else title

    def titles(self, columns: Sequence[int]) -> str:
        return listed(columns, show=self.title)

    def place(self, column: int, row: Any) -> str:
        return f"{self.source}, {self.row_place(int(row))}, {self.title(column)}"

    def ids(self, column: int | None) -> RowIds | None:
        if column is None:
            return None
        return RowIds(self.name(column) or "id", tuple(self.columns[column].texts))

    def named(self, name: str) -> int | None:
        """The column with this name, or the only one whose name differs in case or spaces."""
        if name in (names := self.names or []):
            return names.index(name)
        alike = [at for at, each in enumerate(names) if name_key(each) == name_key(name)]
        return alike[0] if len(alike) == 1 else None

    def find(self, column: ColumnRef) -> int | None:
        """The column with this name, or else at this position from 1."""
        if isinstance(column, str) and (position := self.named(column)) is not None:
            return position
        is_position = str(column).isdecimal() and 1 <= int(column) <= len(self.columns)
        return int(column) - 1 if is_position else None

    def require(self, columns: Iterable[ColumnRef], option: str) -> list[int]:
        """The positions of the columns that an option names, each once."""
        found = {column: self.find(column) for column in self.split(columns)}
        for column in (column for column, at in found.items() if at is None):
            names = f"one of {listed(self.names, 12)}, or " if self.names else ""
            lack = quoted(str(column)) + ("" if names else " and no header")
            remedy = f"Give {option} {names}a position from 1 to {len(self.columns)}."
            raise InputError(f"{self.source}: has no column {lack}. {remedy}")
        return [at for at in dict.fromkeys(found.values()) if at is not None]

    def split(self, columns: Iterable[ColumnRef]) -> Iterator[ColumnRef]:
        """Let "a,b" stand for two columns, except where the comma is part of a name."""
        for column in columns:
            parts: list[Any] = column.split(",") if isinstance(column, str) else [column]
            while parts:
                runs = (",".join(parts[:n]) for n in range(len(parts), 1, -1))
                named = (run for run in runs if self.find(_ORDER.sub("", run)) is not None)
                yield (run := next(named, parts[0]))
                del parts[: str(run).count(",") + 1]

    @cached_property
    def decimal(self) -> str:
        """The decimal mark that the table's columns prove, if they agree."""
        marks = {cells.sample.numerals.decimal for cells in self.columns} - {""}
        return marks.pop() if len(marks) == 1 else ""

    @cached_property
    def date_order(self) -> str:
        """The order that the table's dates prove, if they agree. Decimal commas go with "dmy"."""
        texts = (cells.sample for cells in self.columns if cells.numbers is None)
        dates = (cells.dates for cells in texts if matching(cells.filled, "[-/]").any())
        orders = {each.orders for each in dates} & {("dmy",), ("mdy",)}
        return orders.pop()[0] if len(orders) == 1 else "dmy" * (self.decimal == ",")
