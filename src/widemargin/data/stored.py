"""A schema as the plain values that a model file holds."""

from dataclasses import replace
from operator import index
from typing import Any

from widemargin.data.fields import Field, Kind, Schema

_DEFAULTS = vars(Field())
_TYPES = {key: type(value) for key, value in _DEFAULTS.items()} | {"utc_offset": int, "span": tuple}
_CHOICES = {"decimal": ".,", "thousands": ".,", "date_order": ("dmy", "mdy", "ymd", "hms")}


def plain_schema(schema: Schema) -> dict[str, object]:
    more = {"more_labels": list(schema.more_labels)} if schema.more_labels else {}
    return {"fields": list(map(_plain_field, schema.fields)), "label": schema.label, **more}


def restored_schema(plain: Any) -> Schema:
    """The reverse of `plain_schema`. Raises ValueError or TypeError if it is unsound."""
    match plain:
        case {"fields": list(fields), "label": None | int() as label}:
            more = tuple(map(index, plain.get("more_labels", ())))
            schema = Schema(tuple(map(_restored_field, fields)), label, more)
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
