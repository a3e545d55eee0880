"""How a picture of any size becomes a row like the training rows.

It is resized, or its character is set in the frame as MNIST's digits were: cropped, scaled to fit a
box in proportion, and moved by whole pixels to put its centre of mass in the middle.
"""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

import numpy as np
import scipy  # It loads ndimage on first use, which a table never needs.
from numpy.typing import NDArray

from widemargin.data.pictures.ink import Ink, Shape, border, full_shape
from widemargin.errors import InputError

Plane = NDArray[np.float32]
_FITS = ("centre", "resize")

# All empirical. Amounts of ink are shares of the strongest.
_LONGEST_SIDE = 1024
_LEAST_CONTRAST = 12  # of 255
_HAZE = 0.08
_SOLID = 0.3
_SPECK = 0.04  # of the largest mark's ink
_THIN = 0.6  # of the usual stroke
_IMAGES_EXAMINED = 500
_FAINT = 0.1
_PLAIN = 0.9  # of the images, whose border is mostly background
_BARE = 0.35  # of a picture's border
_FILLED = 0.8  # of the longer side
_WANDER = 0.05  # of the frame


@dataclass(frozen=True)
class Placement:
    """How characters sit in their frame, in pixels."""

    extent: float
    """The longer side of the bounding box."""
    row: float
    """With `column`, the centre of mass."""
    column: float
    stroke: float
    """The width of a line."""

    @classmethod
    def of(cls, inks: Plane) -> Self:
        """The medians over (n, height, width) amounts of ink, none of them blank."""
        extents = [max(ink[_box(ink > _HAZE * ink.max())].shape) for ink in inks]
        row, column = np.median([scipy.ndimage.center_of_mass(ink) for ink in inks], axis=0)
        stroke = np.median([_stroke(ink) for ink in inks])
        return cls(*map(float, (np.median(extents), row, column, stroke)))

    @classmethod
    def usual(cls, height: int, width: int) -> Self:
        """MNIST's proportions: a box of 20 pixels in 28, and strokes an eighth as wide."""
        extent = min(height, width) * 20 / 28
        return cls(extent, (height - 1) / 2, (width - 1) / 2, extent / 8)

    def set(self, ink: Plane, height: int, width: int) -> Plane:
        """Scale and place a cropped character. Lines too thin to survive are thickened first."""
        lines = ink.max(axis=2)
        usual_stroke = self.stroke * max(lines.shape) / self.extent
        if (stroke := _stroke(lines)) < _THIN * usual_stroke:
            reach = round((usual_stroke - stroke) / 2)
            distances = scipy.ndimage.distance_transform_edt(np.pad(lines, reach) < _SOLID)
            ink = (np.asarray(distances) <= reach)[..., None] * ink.sum(axis=(0, 1))
        rows, columns, channels = ink.shape
        scale = min(self.extent / max(rows, columns), height / rows, width / columns)
        ink = _resized(ink, max(1, round(scale * rows)), max(1, round(scale * columns)))
        row, column, _ = scipy.ndimage.center_of_mass(ink)
        top = min(max(round(self.row - row), 0), height - ink.shape[0])
        left = min(max(round(self.column - column), 0), width - ink.shape[1])
        frame = np.zeros((height, width, channels), np.float32)
        frame[top : top + ink.shape[0], left : left + ink.shape[1]] = ink / ink.max()
        return frame


def _by_channel(change: Callable[[Plane], Any], pixels: Plane) -> Plane:
    return np.dstack([change(plane) for plane in np.moveaxis(pixels, 2, 0)])


def _resized(pixels: Plane, height: int, width: int) -> Plane:
    from PIL import Image

    def resize(plane: Plane) -> Plane:
        picture = Image.fromarray(plane).resize((width, height), Image.Resampling.LANCZOS)
        return np.asarray(picture).clip(plane.min(), plane.max())

    return _by_channel(resize, pixels)


def _find_character(pixels: Plane) -> Plane | None:
    """Each channel's ink, from 0 to 1, inside the character's box. None for a blank page."""
    from PIL import Image

    if (factor := -(-max(pixels.shape) // _LONGEST_SIDE)) > 1:
        pixels = _by_channel(lambda plane: Image.fromarray(plane).reduce(factor), pixels)
    colours = _by_channel(_paper, pixels) - pixels
    if np.sum(colours**3) < 0:  # Ink is the long tail, so this is light on dark.
        colours = -colours
    if (ink := colours.max(axis=2)).max() < _LEAST_CONTRAST:
        return None
    strong = float(np.quantile(ink[ink > ink.max() / 2], 0.9))
    ink /= strong
    marks, _ = scipy.ndimage.label(ink > _SOLID, np.ones((3, 3)))
    masses = np.bincount(marks.ravel(), ink.ravel())
    masses[0] = 0
    solid = (masses >= _SPECK * masses.max())[marks]
    fringe = max(1, round(_stroke(solid.astype(np.float32)) / 2))
    colours[~scipy.ndimage.maximum_filter(solid, 2 * fringe + 1) | (ink <= _HAZE)] = 0
    return (colours[_box(solid)] / strong).clip(0, 1)


def _paper(grey: Plane) -> Plane:
    """The page without its ink: a quadratic surface, so that the light may be uneven."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype="f4") for n in grey.shape), indexing="ij")
    terms = np.stack([np.ones_like(y), y, x, y * y, y * x, x * x], axis=-1)
    step = max(1, min(grey.shape) // 64)
    known, values = terms[::step, ::step].reshape(-1, 6), grey[::step, ::step].ravel()
    misfit = np.abs(values - np.median(values))
    for _ in range(4):  # Least trimmed squares: fit the half of the pixels that fit best.
        bare = misfit <= np.median(misfit)
        weights = np.linalg.lstsq(known[bare], values[bare])[0]
        misfit = np.abs(values - known @ weights)
    return np.asarray(terms @ weights, np.float32)


def _stroke(ink: Plane) -> float:
    """A line's width is twice its area over its outline."""
    padded = np.pad(ink / ink.max(), 1)
    outline = np.hypot(np.diff(padded, axis=0)[:, 1:], np.diff(padded, axis=1)[1:]).sum()
    return float(2 * padded.sum() / outline)


def _box(marked: NDArray[Any]) -> tuple[slice, ...]:
    return tuple(slice(along.min(), along.max() + 1) for along in np.nonzero(marked))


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

    def __post_init__(self) -> None:
        if self.shape[2] not in (1, 3):
            remedy = "Pictures are read in grey or in RGB, so give the rows in a data file."
            raise InputError(f"These images have {self.shape[2]} channels. {remedy}")

    @classmethod
    def of(cls, X: NDArray[Any], image_shape: tuple[int, ...], fit: str | None = None) -> Self:
        """Measure the training rows. The fit is `centre` by default if they are centred."""
        images = X.reshape(len(X), *(shape := full_shape(image_shape)))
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
        inside = all(isinstance(size, float) and 0 <= size <= sum(shape) for size in sizes)
        if not (inside and fit in _FITS and placement.extent and len(ink.background) == shape[2]):
            raise ValueError("the way that it fits pictures does not suit their shape")
        ink = replace(ink, background=tuple(ink.background))
        return cls(shape, fit, ink, placement, bool(stored["eight_bit"]))

    def row(self, pixels: Plane, name: object) -> NDArray[Any]:
        """One picture as one row: uint8 if `eight_bit`, and otherwise float64."""
        small = _resized(pixels, *self.shape[:2])
        is_kept = self.fit == "resize" or (pixels.shape == self.shape and self._has_paper(small))
        if is_kept or self._is_filled(small, pixels.shape):
            values = self._in_range(small)
        elif self._is_filled(255 - small, pixels.shape):
            values = self._in_range(255 - small)
        elif (character := _find_character(pixels)) is not None:
            amounts = self.placement.set(character, *self.shape[:2])
            values = self.ink.values(self.ink.paper + (1 - self.ink.paper) * amounts)
        else:
            remedy = "Leave it out, or give a picture with more contrast."
            raise InputError(f"{name}: is blank, so there is no character to centre. {remedy}")
        return np.rint(values).astype(np.uint8).ravel() if self.eight_bit else values.ravel()

    def _in_range(self, pixels: Plane) -> NDArray[Any]:
        low, high = sorted((self.ink.blank, self.ink.full))
        return pixels if self.eight_bit else low + (high - low) * np.rint(pixels, dtype="f8") / 255

    def _has_paper(self, small: Plane) -> bool:
        """Whether a resized picture has the training images' background."""
        return bool(np.mean(_inks(self._in_range(border(small[None])), self.ink) == 0) > _BARE)

    def _is_filled(self, small: Plane, shape: tuple[int, ...]) -> bool:
        """Whether the training images have no margin, and a picture of this shape had none."""
        if self.placement.extent <= _FILLED * max(self.shape) or not self._has_paper(small):
            return False
        inked = _inks(self._in_range(small), self.ink) > 0
        height, width = inked.any(axis=1).mean() * shape[0], inked.any(axis=0).mean() * shape[1]
        return bool(max(height, width) > _FILLED * max(shape))


def _inks(images: NDArray[Any], ink: Ink) -> Plane:
    """How far each pixel is from the background, or 0 if that is faint."""
    inks: Plane = np.abs(ink.amounts(images) - ink.paper).mean(axis=-1)
    return inks * (inks >= _FAINT)


def _centred_inks(images: NDArray[Any], ink: Ink) -> Plane | None:
    """The ink of a sample of the images, if they are centred on a plain background."""
    inks = _inks(images[:: -(-len(images) // _IMAGES_EXAMINED)], ink)
    inks = inks[inks.any(axis=(1, 2))]
    if not len(inks) or np.mean(np.median(border(inks), axis=1) == 0) < _PLAIN:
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
