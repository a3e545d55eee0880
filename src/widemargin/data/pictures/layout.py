"""The framing of pictures, as a part of the layout that a model file stores."""

from dataclasses import asdict, replace
from math import prod
from os import PathLike
from typing import Any

from numpy.typing import NDArray

from widemargin.data.pictures.framing import Fit, Framing
from widemargin.data.records import Layout
from widemargin.errors import InputError


def parse_fit(name: str | None) -> Fit | None:
    match name and name.strip().lower():
        case None:
            return None
        case "centre" | "center":
            return "centre"
        case "resize":
            return "resize"
    raise InputError(f"The picture fit cannot be {name!r}. Give centre or resize.")


def framed(
    layout: Layout, X: NDArray[Any], shape: tuple[int, ...] | None, fit: str | None
) -> Layout:
    """The layout of training rows, with a framing if they are images that a picture can match."""
    if layout.framing is not None:
        return layout
    if shape is None and fit is not None:
        raise InputError("--picture-fit needs the images' shape. Give it, as --image 28x28.")
    if shape is None or (shape[2:] not in ((), (1,), (3,)) and fit is None):
        return layout
    return replace(layout, image_shape=shape, framing=asdict(Framing.of(X, shape, parse_fit(fit))))


def refitted(layout: Layout, fit: str | None) -> Layout:
    """The layout with another picture fit, if one is given."""
    if (chosen := parse_fit(fit)) is None or not isinstance(layout.framing, dict):
        return layout
    return replace(layout, framing=layout.framing | {"fit": chosen})


def framing_for(path: str | PathLike[str], layout: Layout) -> Framing:
    """How to read the pictures at a path for a model with this layout."""
    if layout.framing is None:
        raise InputError(
            f"{path}: pictures cannot be read for this model, because its training rows are not "
            "known to be grey or colour images. Give a data file, or train with --image."
        )
    try:
        framing = Framing.from_plain(layout.framing)
        if prod(framing.shape) != layout.n_features:
            raise ValueError("its images have another size than its rows")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: cannot be read, because the model is damaged ({error}). Train it again."
        ) from None
    return framing
