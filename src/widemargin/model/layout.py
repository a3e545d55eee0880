"""The training file's layout, as a model file stores it."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from sklearn.base import BaseEstimator

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.limits import MAX_COLUMNS
from widemargin.data.records import Layout
from widemargin.data.stored import plain_schema, positional_schema, restored_schema
from widemargin.model.vectorizers import takes_documents


def layout_of(model: BaseEstimator) -> Layout:
    """What a fitted model itself knows of its input."""
    first = _first_step(model)
    schema = getattr(model, "schema_", None) or getattr(first, "schema_", None)
    if schema is None and hasattr(first, "feature_names_in_"):
        schema = positional_schema(first.feature_names_in_, first.n_features_in_, {})
    return Layout(
        n_features=_width(model),
        schema=schema,
        text_labels=any(isinstance(label, str) for label in getattr(model, "classes_", ())),
        means=getattr(model, "feature_means_", None),
    )


def plain_layout(layout: Layout) -> dict[str, object]:
    plain = {field.name: getattr(layout, field.name) for field in fields(layout)}
    return plain | {"schema": layout.schema and plain_schema(layout.schema)}


def checked_layout(stored: Mapping[str, Any], model: BaseEstimator) -> Layout:
    """The stored layout. Raises ValueError or TypeError unless it fits the model."""
    layout = Layout(**{f.name: stored[f.name] for f in fields(Layout) if f.name in stored})
    if type(layout.n_features) is not int or layout.n_features != _width(model):
        raise ValueError("the layout of its training file does not fit the model")
    plain = stored["schema"] if "schema" in stored else _schema_of_format_1(stored, model)
    schema = None if plain is None else restored_schema(plain)
    if not (
        (schema is None or schema.n_features == layout.n_features)
        and all(type(size) is int for size in (*(layout.image_shape or ()), layout.index_base or 0))
        and all(type(mean) is float for mean in layout.means or ())
        and (layout.means is None or len(layout.means) == layout.n_features)
        and layout.index_base in (None, 0, 1)
    ):
        raise ValueError("the layout of its training file does not fit the model")
    return replace(layout, schema=schema)


def _first_step(model: BaseEstimator) -> Any:
    while hasattr(model, "steps"):
        model = next((step for _, step in model.steps if step not in (None, "passthrough")), None)
    return model


def _width(model: BaseEstimator) -> int:
    """An encoder that was fitted to a frame counts the frame's ids among its input."""
    first = _first_step(model)
    if takes_documents(first):
        return 1
    return int(first.schema_.n_features if hasattr(first, "schema_") else first.n_features_in_)


def _schema_of_format_1(stored: Mapping[str, Any], model: BaseEstimator) -> object:
    """Format 1 had the features' names, and the positions of the columns that stood among them."""
    label, id_, names = map(stored.get, ("label_position", "id_position", "feature_names"))
    others = dict.fromkeys(stored.get("ignored_positions", ()), Field(kind=Kind.IGNORED))
    if id_ is not None:
        others[id_] = Field(stored.get("id_name") or "", Kind.ID)
    if label is not None:
        others[label] = Field(stored.get("label_name") or "")
    encoded = getattr(_first_step(model), "schema_", None)
    if not (others or names or encoded) or stored["n_features"] > MAX_COLUMNS:
        return None
    columns = list(encoded.features if encoded else [Field()] * stored["n_features"])
    if names is not None:
        columns = [replace(field, name=name) for field, name in zip(columns, names, strict=True)]
    for at in sorted(others):
        if not 0 <= at <= len(columns):
            raise ValueError("the layout of its training file does not fit the model")
        columns.insert(at, others[at])
    return plain_schema(Schema(tuple(columns), label))
