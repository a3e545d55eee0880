"""Pictures that live inside the page."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

BLUE, RED = (23, 76, 130), (178, 52, 20)


def png_uri(pixels: NDArray[np.uint8]) -> str:
    """A data URI for grey (height, width) or colour (height, width, 3) pixels."""
    from PIL import Image  # Most reports have no picture.

    Image.fromarray(pixels).save(buffer := BytesIO(), format="PNG")
    return f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"


def pictures(rows: ArrayLike, shape: tuple[int, ...]) -> list[str]:
    """A data URI for each flattened image, all on one scale. Three channels are drawn in colour."""
    images = np.nan_to_num(np.asarray(rows, dtype=np.float64)).reshape(-1, *shape)
    if shape[2:] not in ((), (3,)):
        images = images.reshape(*images.shape[:3], -1).mean(axis=3)
    levels = np.rint(255 * (images - images.min()) / (np.ptp(images) or 1.0))
    return [png_uri(image) for image in levels.astype(np.uint8)]


def heat_picture(heat: NDArray[np.float64], ink: ArrayLike = BLUE) -> str:
    """White where it is zero or less, and the ink's colour at its largest."""
    shades = heat.clip(min=0)[..., None] / (heat.max() if heat.max() > 0 else 1)
    return png_uri((255 + shades * (np.array(ink, np.float32) - 255)).astype(np.uint8))
