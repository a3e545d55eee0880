"""A schema in words, and other notes on a table. They go into reports, so quote no rare value."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.numbers import gap_code
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.table import Column, Table
from widemargin.data.words import NUMBER, alike, folded

_HEADINGS = {Kind.CATEGORY: "Categories", Kind.TEXT: "Free text", Kind.IGNORED: "Left out"}
"""Those that are not the plural of the kind."""
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", "hms": "times of day"}
_LISTED = 8
_FEW_ROWS = 10


def describe(schema: Schema, most: int = _LISTED) -> dict[Kind, tuple[str, str]]:
    """For each kind that the table has, a heading and its columns with their spelling."""
    lines = {}
    for kind in Kind:
        heading = _HEADINGS.get(kind, f"{kind.title()}s")
        found = [(schema.title(at), _spelling(schema.fields[at])) for at in schema.positions(kind)]
        if found:  # Those that were read in a special way come first.
            lines[kind] = heading, listed(sorted(found, key=lambda each: not each[1]), most, _item)
    return lines


def training_notes(table: Table) -> Iterator[str]:
    """A table of plain, complete numbers gives none."""
    schema = table.schema
    if any(field.kind is not Kind.NUMBER or _spelling(field) for field in schema.features):
        lines = (line for kind, line in describe(schema).items() if kind.is_used)
        yield from (f"{heading}: {columns}." for heading, columns in lines)
    titles = list(map(schema.title, schema.feature_positions))
    if gaps := _cells(dict(zip(titles, table.gap_counts(), strict=True))):
        yield f"Missing: {gaps}."
    codes: dict[float, dict[str, int]] = {}
    for title, (field, column) in zip(titles, table.items(), strict=True):
        for group in alike(field.levels, folded):
            rarest = min(np.sum(column == field.levels.index(level)) for level in group)
            which = listed(group) if rarest >= FEWEST_IN_THE_CLEAR else counted(len(group), "value")
            yield f"In {quoted(title)}, {which} differ only in case or spaces, and are kept apart."
        if field.kind is Kind.NUMBER and (code := gap_code(column)) is not None:
            codes.setdefault(code, {})[title] = int(np.sum(column == code))
    for code, counts in list(codes.items())[:3]:
        remedy = f"If it means 'not known', give --missing {code:.15g}."
        yield f"{code:.15g} stands apart from the other values in {_cells(counts)}. {remedy}"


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
        self._schema, self.n_rows, self._n_outside = schema, 0, 0
        self._gaps, self._unknown, self._outside = Counter[str](), Counter[str](), Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, table: Table | Column) -> None:
        """A matrix has only numbers, and no gap."""
        self.n_rows += table.shape[0]
        if isinstance(table, np.ndarray) and (known := self._schema):
            fits = len(known.features) == table.shape[1] and any(f.span for f in known.features)
            table = Table(known, tuple(table.T)) if fits else table
        if not isinstance(table, Table):
            return
        schema, any_outside = self._schema or table.schema, np.zeros(len(table), bool)
        columns = zip(schema.feature_positions, table.items(), table.gap_counts(), strict=True)
        for at, (field, column), n_gaps in columns:
            title, levels = schema.title(at), schema.fields[at].levels
            self._gaps[title] += n_gaps
            if span := schema.fields[at].span:
                any_outside |= (outside := (column < span[0]) | (column > span[1]))
                self._outside[title] += int(np.count_nonzero(outside))
            if len(field.levels) > len(levels) and len(new := column[column >= len(levels)]):
                self._unknown[title] += len(new)
                if (counts := np.bincount(new)).max() >= FEWEST_IN_THE_CLEAR:
                    had = f", and training had {listed(levels)}" * (0 < len(levels) <= 5)
                    example = f" It has {quoted(field.levels[counts.argmax()])}{had}."
                    self._examples.setdefault(title, example)
        self._n_outside += int(np.count_nonzero(any_outside))

    def notes(self) -> Iterator[str]:
        if gaps := _cells(self._gaps):
            yield f"Missing: {gaps}."
        if unknown := _cells(self._unknown):
            yield f"Values that training lacked count as none of its categories: {unknown}."
        if outside := _cells(dict(self._outside.most_common())):
            rows = f"{self._n_outside:,} of {counted(self.n_rows, 'row')}"
            yield f"Outside the range that training saw: {rows}, in {outside}."

    def warnings(self) -> Iterator[str]:
        """New ids are no cause for one."""
        ids = {field.name for field in self._schema.fields if field.is_id} if self._schema else ()
        for title, count in self._unknown.most_common(3):
            if title not in ids and _FEW_ROWS <= count > (self.n_rows - self._gaps[title]) / 2:
                most = f"Most values of {quoted(title)} are unknown to the model"
                share, example = f"{count:,} of {self.n_rows:,}", self._examples.get(title, "")
                yield f"{most} ({share}), so its predictions may be poor.{example}"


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


def _cells(counts: Mapping[str, int]) -> str:
    return listed([(title, counted(n, "cell")) for title, n in counts.items() if n], _LISTED, _item)


def _item(pair: tuple[str, str]) -> str:
    return f"{quoted(pair[0])} ({pair[1]})" if pair[1] else quoted(pair[0])
