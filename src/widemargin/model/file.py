"""Estimators and pipelines to `.wm` files, and back."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from os import PathLike
from typing import Any

from widemargin.data.fields import plain_schema, restored_schema
from widemargin.data.levels import digest, digest_parts
from widemargin.data.phrases import quoted
from widemargin.data.records import Layout
from widemargin.errors import InputError
from widemargin.model.archive import Archive, damaged, read_archive, write_archive
from widemargin.model.codec import Decoder, Encoder, UnknownClassError, is_fitted
from widemargin.model.migrations import current_layout
from widemargin.model.pipeline import remembering
from widemargin.model.structure import Model
from widemargin.state import State

# What a constructor or a restore raises on values of the wrong kind.
_UNSOUND = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class StoredModel:
    """All that a model file holds."""

    model: Any
    layout: Layout
    """The training file's layout, or else the width and feature names that the model knows."""
    info: dict[str, Any]
    """Whatever plain data was given to `write_model`."""
    written_by: str
    """The version of widemargin that wrote the file."""

    @property
    def targets(self) -> "dict[str, StoredModel]":
        """Each target's part, by its name. Empty if there is only one."""
        records = self.info.get("targets", {})
        return {
            name: replace(self, model=model, info=self.info | records.get(name, {}))
            for name, model in getattr(self.model, "targets", {}).items()
        }


def save_model(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model to a `.wm` file, which appears whole or not at all.

    Parameters
    ----------
    model : estimator or Pipeline
        One of widemargin's estimators, or a Pipeline of them with scikit-learn's StandardScaler,
        MaxAbsScaler, PCA, CountVectorizer, TfidfTransformer, TfidfVectorizer and FeatureUnion.
    path : str or path
        The file to write.

    Raises
    ------
    ValueError
        If the model is not fitted, or has a step or a parameter that the format cannot hold.
    """
    write_model(model, path)


def load_model(path: str | PathLike[str]) -> Any:
    """Return the fitted estimator or pipeline in a `.wm` file. No code from the file is run.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer widemargin.
    """
    return read_model(path).model


def write_model(
    model: Any,
    path: str | PathLike[str],
    *,
    layout: Layout | None = None,
    info: Mapping[str, Any] | None = None,
) -> None:
    """Save a model with the layout of its training file and a record for `inspect`."""
    if not is_fitted(model):
        raise InputError(
            f"Cannot save the model: this {type(model).__name__} is not a fitted estimator. "
            "Call fit first, and then save_model(model, path). Of tune's result, give its model."
        )
    parts = Model.of(model)
    encoder, layout = Encoder(_disguise(parts)), layout or _own_layout(parts)
    document = {"model": encoder.encode(model, "the model")}
    plain = {field.name: getattr(layout, field.name) for field in fields(layout)}
    plain["schema"] = layout.schema and plain_schema(layout.schema)
    _checked_layout(plain, parts)
    document["layout"] = encoder.encode(plain, "the layout")
    document["info"] = encoder.encode(info or {}, "the model's record")
    write_archive(Archive(document, encoder.arrays), path)


def read_model(path: str | PathLike[str]) -> StoredModel:
    """Load a model with all that was stored beside it. Raises InputError."""
    archive = read_archive(path)
    try:
        decode = Decoder(archive.arrays).decode
        model, layout, info = (decode(archive.document[key]) for key in ("model", "layout", "info"))
        if not is_fitted(model):
            raise ValueError("it holds no fitted model")
        parts = Model.of(model)
        layout = _checked_layout(current_layout(layout, parts), parts)
        for leaf in parts.leaves():  # `set_output` is not stored, so steps now hand on arrays.
            for follower in (*leaf.steps, leaf.estimator)[1:]:
                if not hasattr(follower, "schema_"):
                    vars(follower).pop("feature_names_in_", None)
        model = remembering(model, layout.schema, layout.means)
        return StoredModel(model, layout, dict(info), archive.written_by)
    except UnknownClassError as error:
        raise InputError(
            f"{path}: holds a {quoted(str(error))}, which this version of widemargin does not "
            f"have. The file is from version {quoted(archive.written_by)}. Upgrade widemargin."
        ) from None
    except _UNSOUND as error:
        raise damaged(path, error) from error


def _disguise(model: Model) -> Callable[[str], str]:
    """A rare level becomes its digest. The salt is the model's own, so that its bytes repeat."""
    common, columns = {"", *model.common_levels}, model.schema.features if model.schema else ()
    salt = zlib.crc32(ascii([column.levels for column in columns]).encode()) >> 4
    return cache(lambda it: it if it in common or digest_parts(it) else digest(it, salt))


def _own_layout(model: Model) -> Layout:
    """What a fitted model itself knows of its input."""
    schema, fitted = model.schema, model.fitted
    return Layout(
        n_features=model.n_features,
        schema=schema if schema and schema.n_features == model.n_features else None,
        text_labels=any(isinstance(label, str) for label in getattr(fitted, "classes_", ())),
        means=getattr(fitted, "feature_means_", None),
    )


def _checked_layout(stored: State, model: Model) -> Layout:
    """Raises ValueError or TypeError unless it fits the model."""
    layout = Layout(**{f.name: stored[f.name] for f in fields(Layout) if f.name in stored})
    schema = None if stored["schema"] is None else restored_schema(stored["schema"])
    sizes = (layout.n_features, *(layout.image_shape or ()), layout.index_base or 0)
    if not (
        all(type(size) is int for size in sizes)
        and layout.n_features == model.n_features
        and (schema is None or schema.n_features == layout.n_features)
        and all(type(mean) is float for mean in layout.means or ())
        and (layout.means is None or len(layout.means) == layout.n_features)
        and layout.index_base in (None, 0, 1)
    ):
        raise ValueError("the layout of its training file does not fit the model")
    return replace(layout, schema=schema)
