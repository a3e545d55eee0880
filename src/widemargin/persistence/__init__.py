"""Estimators and pipelines to `.wm` files, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

from widemargin.io.records import Layout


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
    """Write a fitted estimator or pipeline to a `.wm` file."""
    write_model(model, path)


def load_model(path: str | PathLike[str]) -> Any:
    """Return the fitted estimator or pipeline in a `.wm` file."""
    return read_model(path).model


def write_model(
    model: Any,
    path: str | PathLike[str],
    *,
    layout: Layout | None = None,
    info: Mapping[str, Any] | None = None,
) -> None:
    """Save a model with the layout of its training file and a record for `inspect`."""
    raise NotImplementedError


def read_model(path: str | PathLike[str]) -> StoredModel:
    """Load a model with all that was stored beside it. Raises InputError."""
    raise NotImplementedError
