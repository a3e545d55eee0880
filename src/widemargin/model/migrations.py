"""What older model files hold, in today's form. Format 3 only adds to format 2."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from widemargin.columns.dates import DateFeatures
from widemargin.data.fields import Field, Kind, Schema, plain_schema
from widemargin.data.limits import MAX_COLUMNS
from widemargin.model.structure import Model
from widemargin.state import State, checked


def current_state(name: str, params: Mapping[str, Any], state: State) -> State:
    """In format 1, a TableEncoder had no schema: only numbers, and categories at some positions."""
    if name != "TableEncoder" or "schema" in state:
        return state
    positions, width = params["text_columns"], state["n_features"]
    checked(state, "means", (width - len(positions),))
    names = [""] * width if state["feature_names"] is None else state["feature_names"]
    fields = {at: Field(str(name)) for at, name in enumerate(names)}
    for at, levels in zip(positions, state["categories"], strict=True):
        fields[at] = replace(fields[at], kind=Kind.CATEGORY, levels=tuple(filter(None, levels)))
    schema = plain_schema(Schema(tuple(fields.values())))
    return {**state, "schema": schema, "dates": vars(DateFeatures.fit([]))}


def current_layout(stored: State, model: Model) -> State:
    """Format 1 had the features' names, and the positions of the columns that stood among them."""
    if "schema" in stored:
        return stored
    label, id_, names = map(stored.get, ("label_position", "id_position", "feature_names"))
    others = dict.fromkeys(stored.get("ignored_positions", ()), Field(kind=Kind.IGNORED))
    if id_ is not None:
        others[id_] = Field(stored.get("id_name") or "", Kind.ID)
    if label is not None:
        others[label] = Field(stored.get("label_name") or "")
    encoded = getattr(model.parts[0], "schema_", None)
    if not (others or names or encoded) or model.n_features > MAX_COLUMNS:
        return {**stored, "schema": None}
    columns = list(encoded.features if encoded else [Field()] * model.n_features)
    if names is not None:
        columns = [replace(field, name=name) for field, name in zip(columns, names, strict=True)]
    for at in sorted(others):
        if not 0 <= at <= len(columns):
            raise ValueError("the layout of its training file does not fit the model")
        columns.insert(at, others[at])
    return {**stored, "schema": plain_schema(Schema(tuple(columns))) | {"label": label}}
