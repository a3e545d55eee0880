"""A schema in words, and what else the user should hear about a table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.numbers import gap_code
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.table import Table
from widemargin.data.words import near_misses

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
        for group in near_misses(field.levels):
            yield (
                f"In {quoted(title)}, {listed(group)} differ only in case or spaces, and are "
                "kept apart."
            )
        if field.kind is Kind.NUMBER and (code := gap_code(column)) is not None:
            codes.setdefault(code, {})[title] = int(np.sum(column == code))
    for code, counts in list(codes.items())[:3]:
        yield (
            f"{code:.15g} stands apart from the other values in {_counted_cells(counts)}. "
            f"If it means 'not known', give --missing {code:.15g}."
        )


class Novelties:
    """Counts what later tables hold that the training table did not, a batch at a time."""

    def __init__(self, schema: Schema | None) -> None:
        self._schema, self._n_rows = schema, 0
        self._gaps, self._unknown = Counter[str](), Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, table: Table | Any) -> None:
        """A matrix has only numbers, and no gap."""
        self._n_rows += table.shape[0]
        if not isinstance(table, Table):
            return
        schema = self._schema or table.schema
        for at, (field, column), n_gaps in zip(
            schema.feature_positions, table.items(), table.gap_counts(), strict=True
        ):
            title, known = schema.title(at), schema.fields[at].levels
            self._gaps[title] += n_gaps
            if field.kind is Kind.CATEGORY and len(field.levels) > len(known):
                self._unknown[title] += int(np.sum(column >= len(known)))
                example = f"It has {quoted(field.levels[len(known)])}, and training had"
                self._examples.setdefault(title, f"{example} {listed(known, 3) or 'none'}")

    def notes(self) -> Iterator[str]:
        if gaps := _counted_cells(self._gaps):
            yield f"Missing: {gaps}."
        if unknown := _counted_cells(self._unknown):
            yield f"Values that training lacked count as none of its categories: {unknown}."

    def warnings(self) -> Iterator[str]:
        for title, count in self._unknown.most_common(3):
            if count >= _FEW_ROWS and count > (self._n_rows - self._gaps[title]) / 2:
                yield (
                    f"Most values of {quoted(title)} are unknown to the model ({count:,} of "
                    f"{self._n_rows:,}), so its predictions may be poor. {self._examples[title]}."
                )


def _spelling(field: Field) -> str:
    parts = [
        field.kind is Kind.CATEGORY and counted(len(field.levels), "value"),
        field.is_id and "ids that repeat",
        field.kind is Kind.VECTOR and counted(field.size, "number"),
        field.unit and f"in {field.unit}",
        field.decimal == "," and "decimal commas",
        field.thousands and f"1{field.thousands}000 is a thousand",
        _ORDERS.get(field.date_order),
        field.zone and f"at UTC{field.zone}",
        field.missing and f"{listed(field.missing, 3)} for a gap",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def _counted_cells(counts: Mapping[str, int]) -> str:
    return _itemised({title: counted(count, "cell") for title, count in counts.items() if count})


def _itemised(facts: Mapping[str, str], most: int = _LISTED) -> str:
    items = [quoted(name) + f" ({facts[name]})" * bool(facts[name]) for name in list(facts)[:most]]
    return ", ".join(items) + f" and {len(facts) - most:,} more" * (len(facts) > most)
