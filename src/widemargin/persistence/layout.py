"""The training file's layout, as a model file stores it."""

from dataclasses import fields
from typing import Any

from widemargin.io.records import Layout


def layout_of(model: Any) -> Layout:
    """What a fitted model itself knows of its input."""
    first = model
    while hasattr(first, "steps"):
        first = next((step for _, step in first.steps if step not in (None, "passthrough")), None)
    names = getattr(first, "feature_names_in_", None)
    return Layout(
        n_features=int(first.n_features_in_),
        feature_names=None if names is None else tuple(names),
        text_features=tuple(map(int, getattr(first, "text_columns", ()))),
        text_labels=any(isinstance(label, str) for label in getattr(model, "classes_", ())),
    )


def checked_layout(stored: dict[str, Any], model: Any) -> Layout:
    """The stored layout. Raises ValueError or TypeError unless it fits the model."""
    known = {field.name for field in fields(Layout)}
    layout = Layout(**{key: value for key, value in stored.items() if key in known})
    names = layout.feature_names
    positions = [layout.label_position, layout.id_position, *layout.ignored_positions]
    texts = (*(names or ()), layout.label_name or "", layout.id_name or "")
    if not (
        type(layout.n_features) is int
        and layout.n_features == layout_of(model).n_features
        and (names is None or len(names) == layout.n_features)
        and all(isinstance(text, str) for text in texts)
        and all(at is None or (type(at) is int and 0 <= at < layout.n_columns) for at in positions)
        and all(type(size) is int for size in (*(layout.image_shape or ()), layout.index_base or 0))
        and layout.text_features == layout_of(model).text_features
        and all(type(mean) is float for mean in layout.means or ())
        and (layout.means is None or len(layout.means) == layout.n_features)
        and layout.index_base in (None, 0, 1)
    ):
        raise ValueError("the layout of its training file does not fit the model")
    return layout
