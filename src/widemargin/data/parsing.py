"""Raw cells to a typed column.

The training table and later ones take the same way. A field goes in with what is known of its
spelling, and comes out with what the cells showed. The cells' own evidence counts first, so that
another program may have saved them, and the field's settles what they leave open.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from widemargin.data.arrow import Floats
from widemargin.data.cells import Cells
from widemargin.data.dates import ORDERS
from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import respellings
from widemargin.data.numbers import OTHER_MARK, are_codes
from widemargin.data.phrases import quoted
from widemargin.data.raw import RawTable
from widemargin.data.table import Column, Table, narrowed
from widemargin.data.words import FALSE, TEXT_GAPS, TRUE, tidied
from widemargin.errors import InputError

_DECIMAL_POINT = re.compile(r"\.(?!\d{3}$)|\b0\.|\d{4}\.")


def read_table(raw: RawTable, schema: Schema, positions: Sequence[int] | None = None) -> Table:
    """Read a schema's features, which a later table has at `positions`."""
    fields, columns = list(schema.fields), []
    for own, at in zip(
        schema.feature_positions, positions or schema.feature_positions, strict=True
    ):
        fields[own], column = ColumnReader(raw, at, fields[own], positions is None).read()
        if positions is None and fields[own].kind in (Kind.NUMBER, Kind.DATE):
            low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
            fields[own] = replace(fields[own], span=(low, high) if low <= high else None)
        columns.append(column)
    return Table(replace(schema, fields=tuple(fields)), tuple(columns))


class ColumnReader:
    def __init__(self, raw: RawTable, at: int, field: Field, is_training: bool) -> None:
        self.raw, self.at, self.field, self.is_training = raw, at, field, is_training
        self.cells: Cells = raw.columns[at].with_missing(field.missing)

    def read(self) -> tuple[Field, Column]:
        is_vector = self.cells.declared is Kind.VECTOR
        if is_vector != (self.field.kind is Kind.VECTOR) or self.cells.declared is Kind.IGNORED:
            raise self._fault(0, f"its type cannot be read as a {self.field.kind}. Convert it.")
        match self.field.kind:
            case Kind.CATEGORY:
                return self._categories()
            case Kind.DATE:
                return self._dates()
            case Kind.TEXT:
                texts = ["" if self._is_gap(text) else text for text in self._texts()]
                return self.field, np.array(texts, object)[self.cells.codes]
            case Kind.VECTOR:
                return self._vectors()
            case _:
                return self._numbers()

    def _numbers(self) -> tuple[Field, Column]:
        cells, field = self.cells, self.field
        if (values := cells.numbers) is None or self._may_have_thousands():
            decimal = cells.numerals.decimal or self._likely_decimal()
            unit = field.unit or cells.numerals.unit
            distinct = cells.numerals.values(decimal or ".", unit)
            truths = slice(None if field.kind is Kind.FLAG else 1)
            distinct[cells.among(TRUE[truths])], distinct[cells.among(FALSE[truths])] = 1, 0
            values = self._spread(distinct, f"a finite number{f' in {unit}' * bool(unit)}")
            is_grouped = decimal and cells.numerals.first_with(OTHER_MARK[decimal]) is not None
            thousands = OTHER_MARK[decimal] if is_grouped else ""
            field = replace(field, decimal=decimal, thousands=thousands, unit=cells.numerals.unit)
        elif field.unit or field.decimal:
            field = replace(field, decimal="", thousands="", unit="")
        if field.missing and (gaps := are_codes(values, field.missing)).any():
            values = np.where(gaps, np.nan, values)
        return field, narrowed(self._finite(values))

    def _may_have_thousands(self) -> bool:
        """Whether the points in what look like plain numbers need a closer look."""
        if self.raw.usual_point:
            return False
        first_cells = (str(cell) for cell in self.cells.array[:8].to_pylist())
        return not any(map(_DECIMAL_POINT.search, first_cells)) and self.cells.contains(".")

    def _likely_decimal(self) -> str:
        """The decimal mark of a column that has no marks, or only such as in 1,234."""
        raw, field = self.raw, self.field
        for mark in OTHER_MARK:
            if (example := self.cells.numerals.first_with(mark)) is None:
                continue
            if mark == "." and raw.usual_point:
                return "."
            if raw.decimal:
                return raw.decimal
            if mark in (field.decimal, field.thousands):
                return field.decimal
            if raw.usual_point or (mark == "." and field.decimal != ","):
                return "."
            raise self._fault(
                self.cells.first_row(example),
                f"the {mark!r} in {quoted(self.cells.distinct[example].as_py())} could mark "
                "decimals or thousands. Save the table with decimal points and no thousands "
                "separators.",
            )
        return ""

    def _vectors(self) -> tuple[Field, Column]:
        vectors = self.cells.vectors
        size = vectors.shape[1]
        if not size or (size != self.field.size and not self.is_training):
            raise self._fault(0, f"has {size:,} numbers. Give lists of {self.field.size:,}.")
        return replace(self.field, size=size), self._finite(vectors)

    def _dates(self) -> tuple[Field, Column]:
        dates, order = self.cells.dates, self.field.date_order
        if dates.orders and order not in dates.orders and not (order and self.is_training):
            if len(dates.orders) > 1 and not self.is_training:
                example = int(np.argmax(self.cells.counts > 0))
                raise self._fault(
                    self.cells.first_row(example),
                    f"{quoted(self.cells.distinct[example].as_py())} could have the day or the "
                    "month first, and training does not show which. Write dates as 2024-03-31.",
                )
            order = dates.orders[0]
        offset = self.field.utc_offset if dates.utc_offset is None else dates.utc_offset
        field = replace(self.field, date_order=order, utc_offset=offset)
        seconds = dates.seconds(order or ORDERS[0]) - field.zone_seconds * dates.lack_zones
        return field, self._spread(seconds, "a date")

    def _categories(self) -> tuple[Field, Column]:
        known, texts = self.field.levels, self._texts()
        places = {level: code for code, level in enumerate(known)}
        found = {text for text in texts if text in places or not self._is_gap(text)}
        same = respellings(found, known)
        new = sorted(found - places.keys() - same.keys())
        places |= {level: len(known) + code for code, level in enumerate(new)}
        codes = np.array([places.get(same.get(text, text), -1) for text in texts], np.int32)
        return replace(self.field, levels=(*known, *new)), codes[self.cells.codes]

    def _texts(self) -> list[str]:
        return [tidied(text) for text in self.cells.distinct.to_pylist()]

    def _is_gap(self, text: str) -> bool:
        return text in TEXT_GAPS or text in self.field.missing

    def _spread(self, distinct: Floats, what: str) -> Floats:
        """Each row's value. A cell that has none must mark a gap."""
        is_filled = self.cells.counts > 0
        if (strays := np.isnan(distinct) & is_filled).any():
            stray = int(strays.argmax())
            text = quoted(self.cells.distinct[stray].as_py())
            remedy = "Correct it, or empty the cell if the value is not known."
            if self.is_training:
                remedy += (
                    f" --missing {text} makes it a gap, --categorical {self.at + 1} reads the "
                    f"{self.raw.column_word} as categories, and --ignore {self.at + 1} drops it."
                )
            raise self._fault(self.cells.first_row(stray), f"{text} is not {what}. {remedy}")
        return np.where(is_filled, distinct, np.nan)[self.cells.codes]

    def _finite(self, values: Column) -> Column:
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise self._fault(
                int(np.argwhere(np.isinf(values))[0, 0]),
                "infinity is not a finite number. Correct it, or empty the cell if the value is "
                "not known.",
            )
        return values

    def _fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.raw.place(row, self.at)}: {message}")
