"""Estimators and pipelines to `.wm` files, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

from numpy.typing import NDArray

from widemargin.columns.pipeline import remembering
from widemargin.data.archive import Archive, damaged, read_archive, write_archive
from widemargin.data.phrases import quoted
from widemargin.data.records import Layout
from widemargin.errors import InputError
from widemargin.model.codec import UnknownClassError, decode, encode, is_fitted
from widemargin.model.layout import checked_layout, layout_of, plain_layout

# What a constructor or a restore raises on values of the wrong kind.
_UNSOUND = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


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
    arrays: list[NDArray[Any]] = []
    encoded = encode(model, arrays, "the model")
    if not is_fitted(model):
        raise InputError(
            f"Cannot save the model: this {type(model).__name__} is not a fitted estimator. "
            "Call fit first, and then save_model(model, path)."
        )
    plain = plain_layout(layout or layout_of(model))
    checked_layout(plain, model)
    document = {
        "model": encoded,
        "layout": encode(plain, arrays, "the layout"),
        "info": encode(info or {}, arrays, "the model's record"),
    }
    write_archive(Archive(document, arrays), path)


def read_model(path: str | PathLike[str]) -> StoredModel:
    """Load a model with all that was stored beside it. Raises InputError."""
    archive = read_archive(path)
    try:
        model, layout, info = (
            decode(archive.document[part], archive.arrays) for part in ("model", "layout", "info")
        )
        if not is_fitted(model):
            raise ValueError("it holds no fitted model")
        layout = checked_layout(layout, model)
        model = remembering(model, layout.schema, layout.means)
        return StoredModel(model, layout, dict(info), archive.written_by)
    except UnknownClassError as error:
        raise InputError(
            f"{path}: holds a {quoted(str(error))}, which this version of widemargin does not "
            f"have. The file is from version {quoted(archive.written_by)}. Upgrade widemargin."
        ) from None
    except _UNSOUND as error:
        raise damaged(path, error) from error
