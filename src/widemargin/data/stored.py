"""A schema as the plain values that a model file holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import index
from types import NoneType
from typing import Any

from widemargin.data.fields import Field, Kind, Schema

_DEFAULTS = vars(Field())
_TYPES: dict[str, tuple[type, ...]] = {key: (type(value),) for key, value in _DEFAULTS.items()}
_TYPES |= {"utc_offset": (NoneType, int), "span": (NoneType, tuple)}
_CHOICES = {"decimal": ".,", "thousands": ".,", "date_order": ("dmy", "mdy", "ymd", "hms")}


def plain_schema(schema: Schema) -> dict[str, object]:
    """Each field keeps only what differs from a nameless number."""
    fields = [
        {
            key: value.value if isinstance(value, Kind) else value
            for key, value in vars(field).items()
            if value != _DEFAULTS[key]
        }
        for field in schema.fields
    ]
    more = {"more_labels": list(schema.more_labels)} if schema.more_labels else {}
    return {"fields": fields, "label": schema.label, **more}


def restored_schema(plain: object) -> Schema:
    """The reverse of `plain_schema`. Raises ValueError or TypeError if it is unsound."""
    match plain:
        case {"fields": list(fields), "label": None | int() as label, **rest}:
            more: Any = rest.get("more_labels", ())
            schema = Schema(tuple(map(_restored_field, fields)), label, tuple(map(index, more)))
            if schema.features and all(0 <= at < len(fields) for at in schema.labels):
                return schema
    raise ValueError("the schema of its training table is unsound")


def positional_schema(
    names: Sequence[str] | None, width: int, levels: Mapping[int, Sequence[str]]
) -> Schema:
    """What release 0.1.0 knew of its features: numbers, and categories at some positions."""
    fields = [Field(str(name)) for name in names] if names is not None else [Field()] * width
    for at, known in levels.items():
        fields[at] = replace(fields[at], kind=Kind.CATEGORY, levels=tuple(filter(None, known)))
    return Schema(tuple(fields))


def _restored_field(plain: object) -> Field:
    if not isinstance(plain, dict):
        raise TypeError("a column of its schema is unsound")
    field = replace(Field(**plain), kind=Kind(plain.get("kind", Kind.NUMBER)))
    values = vars(field)
    if not (
        all(type(values[key]) in types for key, types in _TYPES.items())
        and abs(field.zone_seconds) < 86_400
        and (field.span is None or [*map(type, field.span)] == [float, float])
        and all(isinstance(text, str) for text in (*field.levels, *field.missing))
        and all(values[key] in ("", *choices) for key, choices in _CHOICES.items())
        and (field.size == 1 or (field.kind is Kind.VECTOR and field.size > 1))
    ):
        raise ValueError("a column of its schema is unsound")
    return field
