"""What a model remembers of its training table, and what the user may say about one."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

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

    @property
    def zone(self) -> str:
        """As ISO 8601 writes it after a time."""
        if self.utc_offset is None:
            return ""
        hours, minutes = divmod(abs(self.utc_offset), 60)
        return f"{'-' if self.utc_offset < 0 else '+'}{hours:02}:{minutes:02}"

    @property
    def zone_seconds(self) -> int:
        return 60 * (self.utc_offset or 0)


@dataclass(frozen=True)
class Schema:
    """Every column of a table, in its order."""

    fields: tuple[Field, ...]
    label: int | None = None
    """The label's position, from 0."""

    @classmethod
    def of_numbers(cls, width: int) -> Self:
        """That of a bare matrix."""
        return cls((Field(),) * width)

    @cached_property
    def feature_positions(self) -> tuple[int, ...]:
        used = (at for at, field in enumerate(self.fields) if field.kind.is_used)
        return tuple(at for at in used if at != self.label)

    @cached_property
    def features(self) -> tuple[Field, ...]:
        return tuple(self.fields[at] for at in self.feature_positions)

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
        titles: list[str] = []
        for at, field in zip(self.feature_positions, self.features, strict=True):
            entries = (f"{self.title(at)}[{entry}]" for entry in range(field.size))
            titles += entries if field.kind is Kind.VECTOR else [self.title(at)]
        return tuple(titles)

    @property
    def label_name(self) -> str | None:
        return None if self.label is None else self.fields[self.label].name or None

    @property
    def id_position(self) -> int | None:
        """Of the column that is copied to the predictions."""
        return next((at for at, field in enumerate(self.fields) if field.kind is Kind.ID), None)

    def title(self, position: int) -> str:
        return self.fields[position].name or f"column {position + 1}"

    def takes_as_it_is(self, X: object) -> bool:
        """Whether X is a matrix of just the features, all of them plain numbers."""
        if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"):
            return False
        return X.shape[1] == self.n_features and self._is_plain

    @cached_property
    def _is_plain(self) -> bool:
        return self.is_numeric and not any(field.missing for field in self.features)

    def columns_of(self, kind: Kind) -> tuple[int, ...]:
        """Where the features of one kind are, among `n_features`."""
        kinds = (field.kind for field in self.features for _ in range(field.size))
        return tuple(at for at, each in enumerate(kinds) if each is kind)


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the user says of a table's columns. It comes before all inference."""

    label: ColumnRef | None = None
    groups: ColumnRef | None = None
    ignore: tuple[ColumnRef, ...] = ()
    categorical: tuple[ColumnRef, ...] = ()
    numeric: tuple[ColumnRef, ...] = ()
    text: tuple[ColumnRef, ...] = ()
    date: tuple[ColumnRef, ...] = ()
    """Each may end in its order, as in "sold:mdy"."""
    missing: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        label: ColumnRef | None = None,
        groups: ColumnRef | None = None,
        missing: str | float | Iterable[str | float] | None = (),
        **columns: ColumnRef | Iterable[ColumnRef] | None,
    ) -> Self:
        """From arguments that may each be one value, several or None."""
        lists = {
            name: (given,)
            if isinstance(given, str | int)
            else tuple(() if given is None else given)
            for name, given in columns.items()
        }
        marks = (missing,) if isinstance(missing, str | int | float) else missing or ()
        return cls(label=label, groups=groups, missing=tuple(map(str, marks)), **lists)

    @property
    def picks_columns(self) -> bool:
        return self.label is not None or bool(self.ignore) or self.sets_kinds

    @property
    def sets_kinds(self) -> bool:
        return any((self.categorical, self.numeric, self.text, self.date, self.missing))

    @property
    def names(self) -> set[str]:
        """The columns that are mentioned by name."""
        kinds = (*self.categorical, *self.numeric, *self.text, *self.date)
        return {c for c in (self.label, self.groups, *self.ignore, *kinds) if isinstance(c, str)}
