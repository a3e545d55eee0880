"""Find a character on a page, and set it in a frame as MNIST's digits were set.

They were cropped, scaled to fit a box without changing their proportions, and moved by whole
pixels to put their centre of mass in the middle.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Plane = NDArray[np.float32]

# All empirical. Amounts of ink are shares of the strongest.
_LONGEST_SIDE = 1024
_LEAST_CONTRAST = 12  # of 255
_HAZE = 0.08
_SOLID = 0.3
_SPECK = 0.04  # of the largest mark's ink
_THIN = 0.6  # of the usual stroke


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
        row, column = np.median([ndimage.center_of_mass(ink) for ink in inks], axis=0)
        stroke = np.median([_stroke(ink) for ink in inks])
        return cls(*map(float, (np.median(extents), row, column, stroke)))

    @classmethod
    def usual(cls, height: int, width: int) -> Self:
        """MNIST's proportions: a box of 20 pixels in 28, and strokes an eighth as wide."""
        extent = min(height, width) * 20 / 28
        return cls(extent, (height - 1) / 2, (width - 1) / 2, extent / 8)

    def set(self, ink: Plane, height: int, width: int) -> Plane:
        """Scale and place a cropped character. Lines too thin to survive are thickened first."""
        usual_stroke = self.stroke * max(ink.shape) / self.extent
        if (stroke := _stroke(ink)) < _THIN * usual_stroke:
            reach = round((usual_stroke - stroke) / 2)
            ink = np.pad(ink, reach)
            ink = (np.asarray(ndimage.distance_transform_edt(ink < _SOLID)) <= reach).astype("f4")
        scale = min(self.extent / max(ink.shape), height / ink.shape[0], width / ink.shape[1])
        ink = resized(ink, *(max(1, round(scale * size)) for size in ink.shape))
        row, column = ndimage.center_of_mass(ink)
        top = min(max(round(self.row - row), 0), height - ink.shape[0])
        left = min(max(round(self.column - column), 0), width - ink.shape[1])
        frame = np.zeros((height, width), np.float32)
        frame[top : top + ink.shape[0], left : left + ink.shape[1]] = ink / ink.max()
        return frame


def resized(plane: Plane, height: int, width: int) -> Plane:
    picture = Image.fromarray(plane).resize((width, height), Image.Resampling.LANCZOS)
    return np.asarray(picture, np.float32).clip(float(plane.min()), float(plane.max()))


def find_character(grey: Plane) -> Plane | None:
    """The ink, from 0 to 1, inside the character's bounding box. None for a blank page."""
    if (factor := -(-max(grey.shape) // _LONGEST_SIDE)) > 1:
        grey = np.asarray(Image.fromarray(grey).reduce(factor))
    ink = _paper(grey) - grey
    if np.sum(ink**3) < 0:  # Ink is the long tail, so this is light on dark.
        ink = -ink
    if ink.max() < _LEAST_CONTRAST:
        return None
    ink /= np.quantile(ink[ink > ink.max() / 2], 0.9)
    marks, _ = ndimage.label(ink > _SOLID, np.ones((3, 3)))
    masses = np.bincount(marks.ravel(), ink.ravel())
    masses[0] = 0
    solid = (masses >= _SPECK * masses.max())[marks]
    fringe = max(1, round(_stroke(solid.astype(np.float32)) / 2))
    ink = np.where(ndimage.maximum_filter(solid, 2 * fringe + 1) & (ink > _HAZE), ink, 0)
    return ink[_box(ink > _SOLID)].clip(0, 1)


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
