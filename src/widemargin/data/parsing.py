"""Raw cells to a typed column.

The training table and later ones take the same way. A field goes in with what is known of its
spelling, and comes out with what the cells showed. The cells' own evidence counts first, so that
another program may have saved them, and the field's settles what they leave open.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from widemargin.data.arrow import Floats, matching, to_numpy
from widemargin.data.cells import RawTable
from widemargin.data.dates import FIRST_YEAR, ORDERS, zone_offsets
from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import respellings
from widemargin.data.numbers import MULTIPLIERS, OTHER_MARK, are_codes
from widemargin.data.phrases import quoted
from widemargin.data.table import Column, Table, narrowed
from widemargin.data.words import FALSE, TEXT_GAPS, TRUE
from widemargin.errors import InputError

_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?: |$))|\b0\.|\d{4}\.")
_PAST = re.compile(r"(?i)birth|born|\bdob\b|geburt|naissance|nacimiento|nascimento")
_YEAR = 365.2425 * 86_400
_MOST_FAULTS = 10
_FEW = 5
_CORRECT_IT = "Correct it, or empty the cell if the value is not known."


def read_table(raw: RawTable, schema: Schema, positions: Sequence[int] | None = None) -> Table:
    """Read a schema's features, which a later table has at `positions`."""
    fields, columns, faults = list(schema.fields), [], []
    own_positions, is_training = schema.feature_positions, positions is None
    for own, at in zip(own_positions, positions or own_positions, strict=True):
        try:
            fields[own], column = ColumnReader(raw, at, fields[own], is_training).read()
            columns.append(column)
        except InputError as fault:
            faults.append(str(fault))
        if len(faults) == _MOST_FAULTS:
            raise InputError("\n".join([*faults, "The columns after that one are not checked."]))
    if faults:
        raise InputError("\n".join(faults))
    return Table(replace(schema, fields=tuple(fields)), tuple(columns))


class ColumnReader:
    def __init__(self, raw: RawTable, at: int, field: Field, is_training: bool) -> None:
        self.raw, self.at, self.field, self.is_training = raw, at, field, is_training
        cells = raw.columns[at]
        cells = cells.ordinals if cells.ordinals and field.kind is Kind.NUMBER else cells
        cells = cells.as_vectors if cells.is_text and field.kind is Kind.VECTOR else cells
        self.cells = cells.with_missing(field.missing)
        self._fault = partial(raw.fault, at)

    def read(self) -> tuple[Field, Column]:
        kind, declared = self.field.kind, self.cells.declared
        if (declared is Kind.VECTOR) != (kind is Kind.VECTOR) or declared is Kind.IGNORED:
            raise self._fault(0, f"its type cannot be read as a {kind}. Convert it.")
        if kind in (Kind.CATEGORY, Kind.TEXT):
            return self._words()
        read = {Kind.DATE: self._dates, Kind.VECTOR: self._vectors}.get(kind)
        field, column = (read or self._numbers)()
        low, high = float(np.fmin.reduce(column, None)), float(np.fmax.reduce(column, None))
        if np.isinf([low, high]).any():
            row = np.argwhere(np.isinf(column))[0, 0]
            raise self._fault(row, f"infinity is not a finite number. {_CORRECT_IT}")
        if self.is_training and field.kind in (Kind.NUMBER, Kind.DATE):
            field = replace(field, span=(low, high) if low <= high else None)
        return field, column if read else narrowed(column)

    def _numbers(self) -> tuple[Field, Column]:
        cells, field = self.cells, self.field
        if (values := cells.numbers) is None or self._may_have_thousands():
            decimal = cells.numerals.decimal or self._likely_decimal()
            # Where training had bare numbers, the M in 2M is no unit.
            multiply = bool(field.span) and cells.numerals.unit in MULTIPLIERS.keys() - {"m"}
            unit = field.unit or ("" if multiply else cells.numerals.unit)
            distinct = cells.numerals.parsed(decimal or ".", unit, multiply=multiply)
            truths = slice(None if field.kind is Kind.FLAG else 1)
            distinct[cells.among(TRUE[truths])], distinct[cells.among(FALSE[truths])] = 1, 0
            values = self._spread(distinct, f"a finite number{f' in {unit}' * bool(unit)}")
            is_grouped = decimal and cells.numerals.first_with(OTHER_MARK[decimal]) is not None
            thousands = OTHER_MARK[decimal] if is_grouped else ""
            field = replace(field, decimal=decimal, thousands=thousands, unit=cells.numerals.unit)
        elif field.unit or field.decimal or cells.declared:
            unit = "s" * (cells.declared is Kind.NUMBER)
            field = replace(field, decimal="", thousands="", unit=unit)
        if field.missing and (gaps := are_codes(values, field.missing)).any():
            values = np.where(gaps, np.nan, values)
        if self.field.span and self.raw.names and (field.unit == "%") != (self.field.unit == "%"):
            values = self._on_training_scale(values.astype(np.float64), *self.field.span)
        return field, values

    def _on_training_scale(self, values: Floats, low: float, high: float) -> Floats:
        """Only one of two tables has the sign %. The other's 45% is 45 or 0.45: whichever fits."""
        are_bare, largest = self.field.unit == "%", max(high, -low)
        small, large = (values, np.round(values * 100, 12)) if are_bare else (values / 100, values)
        told = np.flatnonzero(np.abs(values) > 0)
        if not len(told) or np.quantile(np.abs(large[told]), 0.75) > 2 * largest:
            return small
        # A few small values could as well be what they are among many.
        could_be_small = (are_bare or largest < 10) and small[told].min() >= low - abs(low) * 0.75
        if could_be_small and len(np.unique(values[told])) < _FEW:
            both = f"could be {small[told[0]]:g} or {large[told[0]]:g} on the scale of training"
            remedy = f"Write it as training did, with{'' if are_bare else 'out'} the sign %."
            raise self._fault(told[0], f"{both}. {remedy}")
        return large

    def _may_have_thousands(self) -> bool:
        """Whether the points in what look like plain numbers need a closer look."""
        firsts = " ".join(map(str, self.cells.array[:8].to_pylist()))
        is_open = not (self.raw.usual_point or _DECIMAL_POINT.search(firsts))
        return is_open and self.cells.contains("[.]")

    def _likely_decimal(self) -> str:
        """The decimal mark of a column that has no marks, or only such as in 1,234."""
        raw, field = self.raw, self.field
        mark = next((m for m in ".," if self.cells.numerals.first_with(m) is not None), "")
        if not mark or (mark == "." and raw.usual_point):
            return mark
        if raw.decimal or mark in (field.decimal, field.thousands):
            return raw.decimal or field.decimal
        if raw.usual_point or (mark == "." and field.decimal != ","):
            return "."
        remedy = "Save the table with decimal points and no thousands separators."
        cause = f"has a {mark!r} that could mark decimals or thousands"
        raise self._cell_fault(self.cells.numerals.first_with(mark), f"{cause}. {remedy}")

    def _vectors(self) -> tuple[Field, Column]:
        """A row for each list, of NaN for a null or an empty one."""
        filled = to_numpy(pc.list_value_length(self.cells.array)) > 0
        values = to_numpy(pc.list_flatten(self.cells.array)).reshape(filled.sum(), -1)
        if (size := values.shape[1]) != self.field.size and not self.is_training:
            raise self._fault(0, f"has {size:,} numbers. Give lists of {self.field.size:,}.")
        vectors = np.full((len(filled), size), np.nan, values.dtype)
        vectors[filled] = values
        return replace(self.field, size=size), vectors

    def _dates(self) -> tuple[Field, Column]:
        cells, field, dates = self.cells, self.field, self.cells.dates
        if cells.declared is Kind.NUMBER or matching(cells.distinct[:2], r"^[-\d.]+ s$").any():
            return field, self._numbers()[1].astype(np.float64)  # Lengths of time, in seconds
        order, first_year = self._date_order(), FIRST_YEAR
        if self.is_training:
            are_past = bool(_PAST.search(field.name.replace("_", " ")))
            first_year = dates.first_year(order or ORDERS[0], are_past=are_past)
            field = replace(field, time_zone=cells.time_zone)
        elif field.span:
            first_year = round(1970 + sum(field.span) / 2 / _YEAR) - 50
        seconds = dates.seconds(order or ORDERS[0], first_year).copy()

        offset = field.utc_offset if dates.utc_offset is None else dates.utc_offset
        if field.span and field.utc_offset is None and offset is not None:
            # Training had times as the clock shows them, so these are read as theirs shows them.
            zone, offset = cells.time_zone, None
            ahead = zone_offsets(seconds, zone, are_local=False) if zone else 60 * dates.offsets
            seconds += np.nan_to_num(ahead)
        elif field.time_zone and dates.utc_offset is None:
            seconds -= zone_offsets(seconds, field.time_zone, are_local=True) * dates.lack_zones
        else:
            seconds -= 60 * (offset or 0) * dates.lack_zones
        return replace(field, date_order=order, utc_offset=offset), self._spread(seconds, "a date")

    def _date_order(self) -> str:
        dates, known = self.cells.dates, self.field.date_order
        fits = known in dates.orders or (known == "ymd" and dates.allows(known))
        if not dates.orders or (known and (self.is_training or fits)):
            return known
        if len(dates.orders) == 1 and not self.is_training:
            return dates.orders[0]
        if self.is_training and (order := dates.likely_order() or self.raw.date_order):
            return order
        remedy = "training does not show which. Write dates as 2024-03-31."
        if self.is_training:
            option = f"--date {self.at + 1}"
            remedy = f"no other date shows which. Give {option}:mdy or {option}:dmy."
        example = np.argmax(self.cells.counts > 0)
        raise self._cell_fault(example, f"could have the day or the month first, and {remedy}")

    def _words(self) -> tuple[Field, Column]:
        field, texts, gaps = self.field, self.cells.tidy(), {*TEXT_GAPS, *self.field.missing}
        if field.kind is Kind.TEXT:
            texts = ["" if text in gaps else text for text in texts]
            return field, np.array(texts, object)[self.cells.codes]
        found = {*texts} - gaps - {*field.levels}
        same = respellings(found, field.levels)
        levels = (*field.levels, *sorted(found - same.keys()))
        places = {level: code for code, level in enumerate(levels)}
        codes = np.array([places.get(same.get(text, text), -1) for text in texts], np.int32)
        return replace(field, levels=levels), codes[self.cells.codes]

    def _spread(self, distinct: Floats, what: str) -> Floats:
        """Each row's value. A cell that has none must mark a gap."""
        is_filled = self.cells.counts > 0
        if len(strays := np.flatnonzero(np.isnan(distinct) & is_filled)):
            text, at = quoted(self.cells.distinct[strays[0]].as_py()), self.at + 1
            options = (
                f" --missing {text} makes it a gap, --categorical {at} reads the "
                f"{self.raw.column_word} as categories, and --ignore {at} drops it."
            ) * self.is_training
            raise self._cell_fault(strays[0], f"is not {what}. {_CORRECT_IT}{options}")
        return np.where(is_filled, distinct, np.nan)[self.cells.codes]

    def _cell_fault(self, distinct: Any, message: str) -> InputError:
        text = quoted(self.cells.distinct[distinct].as_py())
        return self._fault(self.cells.first_row(distinct), f"{text} {message}")
