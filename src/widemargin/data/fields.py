"""What a model remembers and stores of its training table, and what the user may say about one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from operator import index
from typing import Any, Self

import numpy as np

ColumnRef = str | int
"""A column's name, or its position from 1."""


class Kind(StrEnum):
    NUMBER = "number"
    FLAG = "flag"
    CATEGORY = "category"
    DATE = "date"
    TEXT = "text"
    VECTOR = "vector"
    ID = "id"
    IGNORED = "ignored"

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.NUMBER, Kind.FLAG, Kind.VECTOR)

    @property
    def is_used(self) -> bool:
        return self not in (Kind.ID, Kind.IGNORED)


@dataclass(frozen=True)
class Field:
    """One column. A part of its spelling is empty if no cell showed it."""

    name: str = ""
    kind: Kind = Kind.NUMBER
    levels: tuple[str, ...] = ()
    """A category's values."""
    size: int = 1
    """A vector's length."""
    decimal: str = ""
    thousands: str = ""
    unit: str = ""
    date_order: str = ""
    """"dmy", "mdy" or "ymd", or "hms" for times written as 18.30.00."""
    missing: tuple[str, ...] = ()
    """What marks a gap, beside the usual marks."""
    utc_offset: int | None = None
    """In minutes: the zone that most of its times name, and that of those which name none."""
    time_zone: str = ""
    """The zone of a date type, such as "America/Denver", whose offset changes with the season."""
    is_id: bool = False
    """Whether a category names who or what a row is about, so that its rows belong together."""
    span: tuple[float, float] | None = None
    """The least and the greatest number or date in training. Older model files have none."""

    @property
    def zone(self) -> str:
        """As ISO 8601 writes it after a time."""
        hours, minutes = divmod(abs(self.zone_seconds) // 60, 60)
        sign = "-" if self.zone_seconds < 0 else "+"
        return "" if self.utc_offset is None else f"{sign}{hours:02}:{minutes:02}"

    @property
    def zone_seconds(self) -> int:
        return 60 * (self.utc_offset or 0)


@dataclass(frozen=True)
class Schema:
    """Every column of a table, in its order."""

    fields: tuple[Field, ...]
    labels: tuple[int, ...] = ()
    """Their positions, from 0."""

    @classmethod
    def of_numbers(cls, width: int) -> Self:
        """That of a bare matrix."""
        return cls((Field(),) * width)

    @cached_property
    def feature_positions(self) -> tuple[int, ...]:
        used = (at for at, field in enumerate(self.fields) if field.kind.is_used)
        return tuple(at for at in used if at not in self.labels)

    @cached_property
    def features(self) -> tuple[Field, ...]:
        return tuple(self.fields[at] for at in self.feature_positions)

    @cached_property
    def level_codes(self) -> tuple[dict[str, int], ...]:
        """For each feature, the position of each of its levels."""
        return tuple({level: at for at, level in enumerate(f.levels)} for f in self.features)

    @cached_property
    def n_features(self) -> int:
        """Each entry of a vector counts."""
        return sum(field.size for field in self.features)

    @cached_property
    def is_numeric(self) -> bool:
        return all(field.kind.is_numeric for field in self.features)

    @cached_property
    def has_names(self) -> bool:
        return any(field.name for field in self.features)

    @cached_property
    def feature_titles(self) -> tuple[str, ...]:
        """One for each of `n_features`."""
        return tuple(
            f"{self.title(at)}[{entry}]" if field.kind is Kind.VECTOR else self.title(at)
            for at, field in zip(self.feature_positions, self.features, strict=True)
            for entry in range(field.size)
        )

    @property
    def label_name(self) -> str | None:
        return self.fields[self.labels[0]].name or None if self.labels else None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(map(self.title, self.labels))

    @property
    def id_position(self) -> int | None:
        """Of the column that is copied to the predictions."""
        are_ids = (f.kind is Kind.ID or (f.is_id and f.name.lower() == "id") for f in self.fields)
        return next((at for at, is_id in enumerate(are_ids) if is_id), None)

    def title(self, position: int) -> str:
        return self.fields[position].name or f"column {position + 1}"

    def takes_as_it_is(self, X: Any) -> bool:
        """Whether X is a matrix of just the features, all of them plain numbers."""
        is_matrix = isinstance(X, np.ndarray) and X.shape[1:] == (self.n_features,)
        return is_matrix and X.dtype.kind in "biuf" and self._is_plain

    @cached_property
    def _is_plain(self) -> bool:
        return self.is_numeric and not any(field.missing for field in self.features)

    def positions(self, kind: Kind) -> list[int]:
        """Of the columns of one kind, labels aside."""
        return [at for at, f in enumerate(self.fields) if f.kind is kind and at not in self.labels]

    def columns_of(self, kind: Kind) -> tuple[int, ...]:
        """Where the features of one kind are, among `n_features`."""
        kinds = (field.kind for field in self.features for _ in range(field.size))
        return tuple(at for at, each in enumerate(kinds) if each is kind)


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the user says of a table's columns. It comes before all inference."""

    label: tuple[ColumnRef, ...] = ()
    groups: tuple[ColumnRef, ...] = ()
    weights: tuple[ColumnRef, ...] = ()
    ignore: tuple[ColumnRef, ...] = ()
    categorical: tuple[ColumnRef, ...] = ()
    numeric: tuple[ColumnRef, ...] = ()
    text: tuple[ColumnRef, ...] = ()
    date: tuple[ColumnRef, ...] = ()
    """Each may end in its order, as in "sold:mdy"."""
    missing: tuple[str, ...] = ()

    @classmethod
    def of(cls, **given: str | float | Iterable[str | float] | None) -> Self:
        """From arguments that may each be one value, several or None."""
        lists: dict[str, tuple[Any, ...]] = {
            name: (each,) if isinstance(each, str) or not isinstance(each, Iterable) else (*each,)
            for name, each in given.items()
            if each is not None
        }
        return cls(**lists | {"missing": tuple(map(str, lists.get("missing", ())))})

    @property
    def picks_columns(self) -> bool:
        return any(vars(self).values())


_DEFAULTS = vars(Field())
_TYPES = {key: type(value) for key, value in _DEFAULTS.items()} | {"utc_offset": int, "span": tuple}
_CHOICES = {"decimal": ".,", "thousands": ".,", "date_order": ("dmy", "mdy", "ymd", "hms")}


def plain_schema(schema: Schema) -> dict[str, object]:
    label, *others = schema.labels or [None]
    more = {"more_labels": others} if others else {}
    return {"fields": list(map(_plain_field, schema.fields)), "label": label, **more}


def restored_schema(plain: Any) -> Schema:
    """The reverse of `plain_schema`. Raises ValueError or TypeError if it is unsound."""
    match plain:
        case {"fields": list(fields), "label": None | int() as label}:
            labels = () if label is None else (label, *map(index, plain.get("more_labels", ())))
            schema = Schema(tuple(map(_restored_field, fields)), labels)
            if schema.features and all(0 <= at < len(fields) for at in schema.labels):
                return schema
    raise ValueError("the schema of its training table is unsound")


def _plain_field(field: Field) -> dict[str, Any]:
    """Only what differs from a nameless number."""
    values = vars(field) | {"kind": field.kind.value}
    return {key: value for key, value in values.items() if value != _DEFAULTS[key]}


def _restored_field(plain: Any) -> Field:
    field = replace(Field(**plain), kind=Kind(plain.get("kind", Kind.NUMBER)))
    values = vars(field)
    if not (
        all(type(value) in (_TYPES[key], type(_DEFAULTS[key])) for key, value in values.items())
        and abs(field.zone_seconds) < 86_400
        and (field.span is None or [*map(type, field.span)] == [float, float])
        and all(isinstance(text, str) for text in (*field.levels, *field.missing))
        and all(values[key] in ("", *choices) for key, choices in _CHOICES.items())
        and (field.size == 1 or (field.kind is Kind.VECTOR and field.size > 1))
    ):
        raise ValueError("a column of its schema is unsound")
    return field
