"""What the values in a set of images mean: their range, their polarity and their background."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int, int]
"""Height, width and channels."""


def full_shape(image_shape: Any) -> Shape:
    """A shape of two or three sizes as one of three. Raises ValueError for anything else."""
    sizes = list(image_shape) if isinstance(image_shape, tuple | list | np.ndarray) else []
    are_whole = all(isinstance(size, int | np.integer) and size > 0 for size in sizes)
    if len(sizes) not in (2, 3) or not are_whole:
        raise ValueError(
            "image_shape must be (height, width) or (height, width, channels) in positive whole "
            f"numbers, such as (28, 28). Got {image_shape!r}."
        )
    height, width, channels = map(int, (*sizes, 1)[:3])
    return height, width, channels


def border(images: NDArray[Any]) -> NDArray[Any]:
    """The outermost pixels of (n, height, width, ...) images, as (n, pixels, ...)."""
    outermost = np.ones(images.shape[1:3], bool)
    outermost[1:-1, 1:-1] = False
    return images[:, outermost]


@dataclass(frozen=True)
class Ink:
    """The scale on which no ink is 0 and the strongest ink is 1."""

    blank: float
    """The end of the range that is nearer to the background."""
    full: float
    """The other end. It is below `blank` for dark ink."""
    background: tuple[float, ...]
    """Each channel's median along the images' borders."""

    def __post_init__(self) -> None:
        values = (self.blank, self.full, *self.background)
        are_numbers = all(isinstance(value, float) for value in values)
        if not (are_numbers and np.isfinite(values).all() and self.blank != self.full):
            raise ValueError("the range of its images is not a range of finite numbers")

    @classmethod
    def of(cls, images: NDArray[Any]) -> Self:
        """Measure images of shape (n, height, width, channels)."""
        low, high = float(images.min()), float(images.max())
        edges = border(images).reshape(-1, images.shape[3])
        background = tuple(map(float, np.quantile(edges, 0.5, axis=0, method="lower")))
        if low == high:
            return cls(low, low + max(1.0, abs(low)), background)
        dark = np.mean(background) > (low + high) / 2
        return cls(high, low, background) if dark else cls(low, high, background)

    @property
    def paper(self) -> NDArray[np.float32]:
        """The ink of the background, for each channel."""
        return self.amounts(np.array(self.background))

    def amounts(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Pixel values as amounts of ink. What lies outside the range is clipped."""
        amounts = values.astype(np.result_type(values.dtype, np.float32))
        amounts -= self.blank
        amounts /= self.full - self.blank
        return amounts.clip(0, 1, out=amounts).astype(np.float32, copy=False)

    def values(self, amounts: NDArray[Any]) -> NDArray[np.float64]:
        """Amounts of ink as pixel values, on 256 even levels across the range."""
        levels: NDArray[np.float64] = np.rint(255 * amounts).astype(np.float64)
        return self.blank + (self.full - self.blank) * levels / 255
