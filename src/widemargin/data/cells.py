"""A table as it was written, before its columns have kinds, and the places of its cells.

Text is parsed once for each distinct cell, and the results are spread over the rows by `codes`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import count
from types import NoneType
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from widemargin.data.arrow import Array, Mask, among, matching, respelt, strings, to_arrow, to_numpy
from widemargin.data.dates import Dates
from widemargin.data.fields import ColumnRef, Kind
from widemargin.data.numbers import Numerals
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import RowIds
from widemargin.data.words import NUMBER_GAPS, name_key, tidied
from widemargin.errors import InputError

_SAMPLED_CELLS = 2000
_PROBED_CELLS = 512
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_NO_NAME = re.compile(r"Unnamed: \d+|__index_level_\d+__")
"""What pandas calls a column that has none."""
_ORDER = re.compile(r":[dmy]{3}$")


@dataclass(frozen=True, eq=False)
class Cells:
    array: Array
    """Numbers or text, or for a vector lists of numbers."""
    declared: Kind | None = None
    """The kind that a typed source gives it."""
    missing: tuple[str, ...] = ()
    """The user's marks for a gap."""
    time_zone: str = ""
    """That of a date type, whose cells are written in UTC."""
    ordinals: "Cells | None" = None
    """Of periods, for a model that was trained on them as numbers."""

    @classmethod
    def from_arrow(cls, array: Array) -> Self:
        """Every type that is no number becomes text, so that all sources are read alike."""
        kind = array.type
        if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
            return cls(array)
        if pa.types.is_dictionary(kind):
            return replace(cls.from_arrow(array.cast(kind.value_type)), declared=Kind.CATEGORY)
        if pa.types.is_duration(kind):
            ticks = np.timedelta64(1, "s") / np.timedelta64(1, kind.unit)
            return cls(to_arrow(to_numpy(array.cast(pa.int64())) / ticks), Kind.NUMBER)
        with suppress(pa.ArrowException):
            if isinstance(kind, _LISTS):
                if len({*pc.unique(pc.list_value_length(array)).to_pylist()} - {0, None}) == 1:
                    if not pa.types.is_float32(kind.value_type):
                        array = array.cast(pa.large_list(pa.float64()))
                    return cls(array, Kind.VECTOR)
            elif pa.types.is_timestamp(kind):
                times = array.cast(pa.timestamp("s"), safe=False).cast(pa.string())
                times = respelt(times, {r"(\d)$": r"\1Z"}) if kind.tz else times
                return cls(times, time_zone=kind.tz or "")
            else:
                return cls(array.cast(pa.large_string()))
        return cls(pa.nulls(len(array), pa.string()), Kind.IGNORED)

    @classmethod
    def from_values(cls, values: Sequence[object] | NDArray[Any]) -> Self:
        """From Python's objects, which may be of mixed types."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
            return cls.from_arrow(to_arrow(values))
        if isinstance(values, list | tuple):  # Spares the import of pandas that Arrow would make.
            types = {*map(type, values)} - {NoneType}
            if float in types and types <= {float, int}:
                with suppress(OverflowError):
                    return cls(to_arrow(numbers := np.array(values, float), np.isnan(numbers)))
            if str in types or types <= {int}:
                return cls(strings([spelt(value) for value in values], empty_is_null=True))
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(values, from_pandas=True)
            # pandas' intervals and periods mean something only as it prints them.
            if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
                return cls.from_arrow(array)
            if hasattr(values, "cat"):
                return cls.from_values(values.cat.rename_categories(str))
        return cls(strings(list(map(spelt, values))))

    def __len__(self) -> int:
        return len(self.array)

    def with_missing(self, marks: tuple[str, ...]) -> Self:
        return self if marks == self.missing else replace(self, missing=marks)

    @cached_property
    def numbers(self) -> NDArray[Any] | None:
        """With NaN for an empty cell. None unless all others are plain numbers."""
        if not self.is_text:
            return None if self.declared is Kind.VECTOR else to_numpy(self.array)
        with suppress(pa.ArrowInvalid):
            self.array[:_PROBED_CELLS].cast(pa.float64())  # A cast goes to the end before it fails.
            return to_numpy(self.array.cast(pa.float64()))
        return None

    @cached_property
    def texts(self) -> Array:
        """The cells as text, with "" for a null."""
        array = self.array if self.declared is not Kind.VECTOR else pa.nulls(len(self))
        if pa.types.is_floating(array.type):
            with suppress(pa.ArrowInvalid):
                array = array.cast(pa.int64())
        array = array if pa.types.is_string(array.type) else array.cast(pa.large_string())
        return pc.coalesce(array, strings([""]).cast(array.type)[0]) if array.null_count else array

    @cached_property
    def encoded(self) -> Array:
        """Its dictionary has the distinct cells as the source has them."""
        encoded = self.texts.dictionary_encode()
        return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded

    @cached_property
    def distinct(self) -> Array:
        """Without the spaces around them, in order of appearance."""
        return pc.utf8_trim_whitespace(self.encoded.dictionary)

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        """For each row, its place in `distinct`."""
        return to_numpy(self.encoded.indices)

    def among(self, words: Sequence[str] | frozenset[str]) -> Mask:
        """Which distinct cells are one of these words, in any letter case."""
        return among(pc.utf8_lower(self.distinct), [word.lower() for word in words])

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How often each distinct cell occurs, or 0 if it marks a gap."""
        gaps = self.among([*NUMBER_GAPS, *self.missing])
        return np.where(gaps, 0, np.bincount(self.codes, minlength=len(gaps)))

    @cached_property
    def filled(self) -> Array:
        """The distinct cells that mark no gap."""
        return self.distinct.filter(to_arrow(self.counts > 0))

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.distinct, self.counts)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.distinct, self.counts)

    @cached_property
    def is_empty(self) -> bool:
        if self.numbers is not None:
            return bool(np.isnan(self.numbers[:1]).all() and np.isnan(self.numbers).all())
        return self.declared is not Kind.VECTOR and not self.sample.counts.any()

    @property
    def sample(self) -> "Cells":
        """Evenly spaced cells, unless they are too few to tell the column's kind."""
        return self._fewer or self

    @cached_property
    def _fewer(self) -> "Cells | None":
        """Never the cells themselves: such a cycle would keep their arrays in memory."""
        rows = np.arange(0, len(self), len(self) // _SAMPLED_CELLS + 1)
        sample = replace(self, array=self.array.take(to_arrow(rows)))
        return sample if len(rows) < len(self) and sample.counts.sum() >= len(rows) // 10 else None

    @cached_property
    def as_vectors(self) -> "Cells":
        """Text such as "[0.5, 2]". They are declared ignored unless all are such, of one length."""
        lists = pc.split_pattern_regex(pc.utf8_trim(self.array, "[] \n"), r"[,\s]+")
        return Cells.from_arrow(lists)

    @property
    def is_text(self) -> bool:
        return self.array.type in (pa.string(), pa.large_string())

    def contains(self, pattern: str) -> bool:
        """Whether some cell of text holds a match of a regular expression."""
        return self.is_text and bool(matching(self.array, pattern).any())

    def tidy(self) -> list[str]:
        """The distinct cells, without the differences that nobody can see."""
        return [tidied(text) for text in self.distinct.to_pylist()]

    def first_row(self, distinct: int | np.integer) -> int:
        return int(np.argmax(self.codes == distinct))


def spelt(cell: object) -> str:
    """A cell of any type as a text file would have it."""
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds()} s"
    return "" if cell is None else str(cell).removesuffix(".0" * isinstance(cell, float))


@dataclass(frozen=True, eq=False)
class RawTable:
    source: str
    columns: list[Cells]
    names: list[str] | None
    """None without a header."""
    row_place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a row is in the source, such as "line 7". It may be slow."""
    notes: tuple[str, ...] = ()
    column_word: str = "column"
    """What the user calls one of these columns: "row", in a transposed file."""
    usual_point: bool = True
    """False for a kind of source in which decimal commas are common."""

    def checked(self) -> Self:
        """The table with a name of its own for each column, so that they can be matched."""
        if not len(self):
            raise InputError(f"{self.source}: has no rows of data. Give at least one.")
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
        repeated = listed([name for name, n in repeats.items() if name and n > 1])
        note = f"The header repeats {repeated}; the repeats are numbered .1, .2."
        return replace(self, names=names, notes=(*self.notes, note) if repeated else self.notes)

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

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, {self.row_place(row)}, {self.title(column)}"

    def fault(self, column: int, row: Any, message: str) -> InputError:
        return InputError(f"{self.place(int(row), column)}: {message}")

    def ids(self, column: int | None) -> RowIds | None:
        if column is None:
            return None
        values = map(str.strip, self.columns[column].texts.to_pylist())
        return RowIds(self.name(column) or "id", tuple(values))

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
        texts = (cells.sample for cells in self.columns if cells.contains("[-/]"))
        orders = {cells.dates.orders for cells in texts} & {("dmy",), ("mdy",)}
        return orders.pop()[0] if len(orders) == 1 else "dmy" * (self.decimal == ",")
