"""How a picture of any size becomes a row like the training rows."""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.data.pictures.character import Placement, Plane, find_character, resized
from widemargin.data.pictures.ink import Ink, Shape, border, full_shape
from widemargin.data.records import Layout
from widemargin.errors import InputError

_FITS = ("centre", "resize")

# All empirical.
_IMAGES_EXAMINED = 500
_FAINT = 0.1
_PLAIN = 0.95  # of the border
_WANDER = 0.05  # of the frame


@dataclass(frozen=True)
class Framing:
    """All that is needed of the training images to fit a picture to them.

    A model file stores `dataclasses.asdict` of it, and `from_plain` reads that back.
    """

    shape: Shape
    fit: str
    ink: Ink
    placement: Placement
    eight_bit: bool
    """Whether the training rows hold a picture's own values. If not, those are rescaled."""

    @classmethod
    def of(cls, X: NDArray[Any], image_shape: tuple[int, ...], fit: str | None = None) -> Self:
        """Measure the training rows. The fit is `centre` by default if they are centred."""
        images = X.reshape(len(X), *(shape := full_shape(image_shape)))
        if shape[2] not in (1, 3):
            raise InputError(
                "Pictures are read as grey or as red, green and blue, but these images have "
                f"{shape[2]} channels. Give the rows in a data file instead."
            )
        inks = _centred_inks(images, ink := Ink.of(images))
        placement = Placement.usual(*shape[:2]) if inks is None else Placement.of(inks)
        low, high = sorted((ink.blank, ink.full))
        eight_bit = low >= 0 and 128 <= high <= 255 and bool(np.all(X[:_IMAGES_EXAMINED] % 1 == 0))
        fit = parse_fit(fit) or ("resize" if inks is None else "centre")
        return cls(shape, fit, ink, placement, eight_bit)

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> Self:
        """Raises ValueError, KeyError or TypeError if what was stored is unsound."""
        ink, placement = Ink(**stored["ink"]), Placement(**stored["placement"])
        shape, fit, sizes = full_shape(stored["shape"]), stored["fit"], astuple(placement)
        values = (ink.blank, ink.full, *ink.background, *sizes)
        if not (
            all(isinstance(value, float) and np.isfinite(value) for value in values)
            and all(0 <= size <= sum(shape) for size in sizes)
            and (fit in _FITS and ink.blank != ink.full and placement.extent)
            and len(ink.background) == shape[2] in (1, 3)
        ):
            raise ValueError("the way that it fits pictures does not suit their shape")
        ink = replace(ink, background=tuple(ink.background))
        return cls(shape, fit, ink, placement, bool(stored["eight_bit"]))

    def row(self, pixels: Plane, name: object) -> NDArray[Any]:
        """One picture as one row: uint8 if `eight_bit`, and otherwise float64."""
        if self.fit == "resize" or self._is_framed(pixels):
            planes = [resized(plane, *self.shape[:2]) for plane in np.moveaxis(pixels, 2, 0)]
            values = self._in_range(np.stack(planes, axis=2))
        elif (character := find_character(pixels.mean(axis=2))) is not None:
            amounts = self.placement.set(character, *self.shape[:2])[..., None]
            values = self.ink.values(self.ink.paper + (1 - self.ink.paper) * amounts)
        else:
            raise InputError(
                f"{name}: is blank, so there is no character to centre. Leave it out, or give a "
                "picture with more contrast."
            )
        return np.rint(values).astype(np.uint8).ravel() if self.eight_bit else values.ravel()

    def _in_range(self, pixels: Plane) -> NDArray[Any]:
        low, high = sorted((self.ink.blank, self.ink.full))
        return pixels if self.eight_bit else low + (high - low) * np.rint(pixels, dtype="f8") / 255

    def _is_framed(self, pixels: Plane) -> bool:
        """Whether a picture has the training images' size and background already."""
        if pixels.shape != self.shape:
            return False
        edges = self.ink.amounts(self._in_range(border(pixels[None])[0]))
        return bool(np.abs(np.median(edges, axis=0) - self.ink.paper).max() < _FAINT)


def _centred_inks(images: NDArray[Any], ink: Ink) -> Plane | None:
    """The ink of a sample of the images, if they are centred on a plain background."""
    sample = images[:: -(-len(images) // _IMAGES_EXAMINED)]
    inks: Plane = np.abs(ink.amounts(sample) - ink.paper).mean(axis=3)
    inks[inks < _FAINT] = 0
    inks = inks[inks.any(axis=(1, 2))]
    if not len(inks) or np.mean(border(inks) == 0) < _PLAIN:
        return None
    for profiles in (inks.sum(axis=2), inks.sum(axis=1)):
        centres = profiles @ np.linspace(-0.5, 0.5, profiles.shape[1]) / profiles.sum(axis=1)
        if np.median(np.abs(centres)) > _WANDER:
            return None
    return inks


def parse_fit(name: str | None) -> str | None:
    fit = name and name.strip().lower().replace("center", "centre")
    if fit not in (None, *_FITS):
        raise InputError(f"The picture fit cannot be {name!r}. Give centre or resize.")
    return fit


def framed(layout: Layout, X: Any, shape: tuple[int, ...] | None, fit: str | None) -> Layout:
    """The layout of training rows, with a framing if they are images that a picture can match."""
    if layout.framing is None and shape is None and fit is not None:
        raise InputError("--picture-fit needs the images' shape. Give it, as --image 28x28.")
    if layout.framing or shape is None or (shape[2:] not in ((), (1,), (3,)) and fit is None):
        return layout
    return replace(layout, image_shape=shape, framing=asdict(Framing.of(X, shape, fit)))


def refitted(layout: Layout, fit: str | None) -> Layout:
    """The layout with another picture fit, if one is given."""
    if (chosen := parse_fit(fit)) is None or not isinstance(layout.framing, dict):
        return layout
    return replace(layout, framing=layout.framing | {"fit": chosen})
