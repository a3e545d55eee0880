"""A schema in words, and what else the user should hear about a table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.numbers import gap_code
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.table import Table
from widemargin.data.words import NUMBER, alike, folded

_HEADINGS = {
    Kind.NUMBER: "Numbers",
    Kind.FLAG: "Flags",
    Kind.CATEGORY: "Categories",
    Kind.DATE: "Dates",
    Kind.TEXT: "Free text",
    Kind.VECTOR: "Vectors",
    Kind.ID: "Ids",
    Kind.IGNORED: "Left out",
}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", "hms": "times of day"}
_LISTED = 8
_FEW_ROWS = 10
_QUOTABLE = 5
"""Notes go into reports, so they quote no value that fewer rows have."""


def describe(schema: Schema, most: int = _LISTED) -> dict[Kind, tuple[str, str]]:
    """For each kind that the table has, a heading and its columns with their spelling."""
    lines = {}
    for kind, heading in _HEADINGS.items():
        found = {
            schema.title(at): _spelling(field)
            for at, field in enumerate(schema.fields)
            if field.kind is kind and at not in schema.labels
        }
        if found:
            # Those that were read in a special way come first.
            ordered = dict(sorted(found.items(), key=lambda item: not item[1]))
            lines[kind] = heading, _itemised(ordered, most)
    return lines


def training_notes(table: Table) -> Iterator[str]:
    """A table of plain, complete numbers gives none."""
    schema = table.schema
    if any(field.kind is not Kind.NUMBER or _spelling(field) for field in schema.features):
        yield from (
            ": ".join(line) + "." for kind, line in describe(schema).items() if kind.is_used
        )
    titles = [schema.title(at) for at in schema.feature_positions]
    if gaps := _counted_cells(dict(zip(titles, table.gap_counts(), strict=True))):
        yield f"Missing: {gaps}."
    codes: dict[float, dict[str, int]] = {}
    for title, (field, column) in zip(titles, table.items(), strict=True):
        for group in alike(field.levels, folded):
            rarest = min(np.sum(column == field.levels.index(level)) for level in group)
            which = listed(group) if rarest >= _QUOTABLE else counted(len(group), "value")
            yield f"In {quoted(title)}, {which} differ only in case or spaces, and are kept apart."
        if field.kind is Kind.NUMBER and (code := gap_code(column)) is not None:
            codes.setdefault(code, {})[title] = int(np.sum(column == code))
    for code, counts in list(codes.items())[:3]:
        yield (
            f"{code:.15g} stands apart from the other values in {_counted_cells(counts)}. "
            f"If it means 'not known', give --missing {code:.15g}."
        )


def spelling_notes(known: Schema, found: Schema) -> Iterator[str]:
    """Where a later table is written in a way that could change its meaning."""
    for at in known.feature_positions:
        before, now, title = known.fields[at], found.fields[at], quoted(known.title(at))
        if before.unit != now.unit and "%" in (before.unit, now.unit):
            how = "45 or 0.45, whichever fits the training range" if before.span else "45"
            yield f"Only one of the two tables has % in {title}. Without it, 45% is {how}."
        if before.date_order and before.date_order != now.date_order:
            yield f"The dates in {title} have another order than in training: {now.date_order}."


class Novelties:
    """Counts what later tables hold that the training table did not, a batch at a time."""

    def __init__(self, schema: Schema | None) -> None:
        self._schema, self._n_rows, self._n_outside = schema, 0, 0
        self._gaps, self._unknown, self._outside = Counter[str](), Counter[str](), Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, table: Table | Any) -> None:
        """A matrix has only numbers, and no gap."""
        self._n_rows += table.shape[0]
        if isinstance(table, Table):
            self._add_columns(self._schema or table.schema, table)
        elif isinstance(table, np.ndarray) and self._schema:
            fields = self._schema.features
            if len(fields) == table.shape[1] and any(field.span for field in fields):
                self._add_columns(self._schema, Table(self._schema, tuple(table.T)))

    def _add_columns(self, schema: Schema, table: Table) -> None:
        any_outside = np.zeros(len(table), bool)
        for at, (field, column), n_gaps in zip(
            schema.feature_positions, table.items(), table.gap_counts(), strict=True
        ):
            title, known = schema.title(at), schema.fields[at].levels
            self._gaps[title] += n_gaps
            if span := schema.fields[at].span:
                any_outside |= (outside := (column < span[0]) | (column > span[1]))
                self._outside[title] += int(np.count_nonzero(outside))
            if len(field.levels) > len(known) and len(new := column[column >= len(known)]):
                self._unknown[title] += len(new)
                if (counts := np.bincount(new)).max() >= _QUOTABLE:
                    had = f", and training had {listed(known)}" * (0 < len(known) <= _QUOTABLE)
                    example = f" It has {quoted(field.levels[counts.argmax()])}{had}."
                    self._examples.setdefault(title, example)
        self._n_outside += int(np.count_nonzero(any_outside))

    def notes(self) -> Iterator[str]:
        if gaps := _counted_cells(self._gaps):
            yield f"Missing: {gaps}."
        if unknown := _counted_cells(self._unknown):
            yield f"Values that training lacked count as none of its categories: {unknown}."
        if outside := _counted_cells(dict(self._outside.most_common())):
            rows = f"{self._n_outside:,} of {counted(self._n_rows, 'row')}"
            yield f"Outside the range that training saw: {rows}, in {outside}."

    def warnings(self) -> Iterator[str]:
        """New ids are no cause for one."""
        ids = {field.name for field in self._schema.fields if field.is_id} if self._schema else ()
        for title, count in self._unknown.most_common(3):
            if title not in ids and _FEW_ROWS <= count > (self._n_rows - self._gaps[title]) / 2:
                example = self._examples.get(title, "")
                yield (
                    f"Most values of {quoted(title)} are unknown to the model ({count:,} of "
                    f"{self._n_rows:,}), so its predictions may be poor.{example}"
                )


def _spelling(field: Field) -> str:
    codes = [mark for mark in field.missing if NUMBER.fullmatch(mark)]
    parts = [
        field.kind is Kind.CATEGORY and counted(len(field.levels), "value"),
        field.is_id and "ids that repeat",
        field.kind is Kind.VECTOR and counted(field.size, "number"),
        field.unit and f"in {field.unit}",
        field.decimal == "," and "decimal commas",
        field.thousands and f"1{field.thousands}000 is a thousand",
        _ORDERS.get(field.date_order),
        f"in {field.time_zone}" if field.time_zone else field.zone and f"at UTC{field.zone}",
        codes and f"{listed(codes, 3)} for a gap",
        len(codes) < len(field.missing) and "some words for a gap",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def _counted_cells(counts: Mapping[str, int]) -> str:
    return _itemised({title: counted(count, "cell") for title, count in counts.items() if count})


def _itemised(facts: Mapping[str, str], most: int = _LISTED) -> str:
    items = [quoted(name) + f" ({facts[name]})" * bool(facts[name]) for name in list(facts)[:most]]
    return ", ".join(items) + f" and {len(facts) - most:,} more" * (len(facts) > most)
