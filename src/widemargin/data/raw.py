"""A table's raw columns, and the means to point at a cell in its source."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from widemargin.data.cells import Cells
from widemargin.data.fields import ColumnRef
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import RowIds
from widemargin.data.words import name_key
from widemargin.errors import InputError

_NO_NAME = re.compile(r"Unnamed: \d+|__index_level_\d+__")
"""What pandas calls a column that has none."""
_ORDER = re.compile(r":[dmy]{3}$")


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
            raise InputError(f"{self.source}: has no rows of data. Save or copy it again.")
        if self.names is None:
            return self
        given = ["" if _NO_NAME.fullmatch(name) else name.strip() for name in self.names]
        taken, seen, names = set(given), Counter[str](), []
        for at, name in enumerate(given):
            # A first column without a name is an index, and is recognised as one by that.
            if not name and at and not self.columns[at].declared:
                name = f"column {at + 1}"
            stem = name
            while name and seen[stem] and name in taken:
                name = f"{stem}.{seen[stem]}"
                seen[stem] += name in taken
            seen[stem] += 1
            taken.add(name)
            names.append(name)
        notes = self.notes
        if repeated := [name for name, count in Counter(given).items() if name and count > 1]:
            notes += (f"The header repeats {listed(repeated)}; the repeats are numbered .1, .2.",)
        return replace(self, names=names, notes=notes)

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

    def ids(self, column: int | None) -> RowIds | None:
        if column is None:
            return None
        values = map(str.strip, self.columns[column].texts.to_pylist())
        return RowIds(self.name(column) or "id", tuple(values))

    def named(self, name: str) -> int | None:
        """The column with this name, or the only one whose name differs in case or spaces."""
        if name in (names := self.names or []):
            return names.index(name)
        key = name_key(name)
        alike = [at for at, each in enumerate(names) if name_key(each) == key]
        return alike[0] if len(alike) == 1 else None

    def find(self, column: ColumnRef) -> int | None:
        """The column with this name, or else at this position from 1."""
        if isinstance(column, str) and (position := self.named(column)) is not None:
            return position
        is_position = str(column).isdecimal() and 1 <= int(column) <= len(self.columns)
        return int(column) - 1 if is_position else None

    def require(self, columns: Iterable[ColumnRef], option: str) -> list[int]:
        """The positions of the columns that an option names, each once."""
        found = {}
        for column in self.split(columns):
            if (position := self.find(column)) is None:
                names = f"one of {listed(self.names, 12)}, or " if self.names else ""
                raise InputError(
                    f"{self.source}: has no column {quoted(str(column))}"
                    f"{'' if names else ' and no header'}. "
                    f"Give {option} {names}a position from 1 to {len(self.columns)}."
                )
            found[position] = column
        return list(found)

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
