"""One PNG or JPEG file to pixels, the right way up."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from widemargin.errors import InputError

_FORMATS = ("PNG", "JPEG")
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
_NEARLY_WHITE = 224


def picture_size(path: str | PathLike[str]) -> tuple[int, int]:
    """The height and width of the upright picture."""
    with _opened(path) as picture:
        width, height = picture.size
        sideways = picture.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
    return (width, height) if sideways else (height, width)


def decode(path: str | PathLike[str], channels: int) -> NDArray[np.float32]:
    """The pixels as (height, width, channels), from 0 for black to 255 for white."""
    with _opened(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I"):  # 16-bit grey, which Pillow's conversions would clip
            return np.repeat(np.asarray(picture, np.float32)[..., None] / 257, channels, axis=2)
        if picture.has_transparency_data:
            picture = _opaque(picture.convert("RGBA"))
        return np.atleast_3d(np.asarray(picture.convert("L" if channels == 1 else "RGB"), "f4"))


def _opaque(picture: Image.Image) -> Image.Image:
    """Lay a picture on white, or on black if all that it shows is white."""
    visible = np.asarray(picture.getchannel("A")) > 0
    white = visible.any() and np.asarray(picture.convert("L"))[visible].min() >= _NEARLY_WHITE
    backdrop = Image.new("RGBA", picture.size, "black" if white else "white")
    return Image.alpha_composite(backdrop, picture)


@contextmanager
def _opened(path: str | PathLike[str]) -> Iterator[Image.Image]:
    """Open a picture. Whatever goes wrong while it is open becomes an error that names it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=_FORMATS) as picture:
                yield picture
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: is not a PNG or JPEG picture. Convert it to one, or leave it out."
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"{path}: has more than the limit of {Image.MAX_IMAGE_PIXELS:,} pixels. Shrink it."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: cannot be read ({reason}). Check the path.") from None
        raise InputError(
            f"{path}: the picture is damaged ({error}). Save or copy it again."
        ) from None
