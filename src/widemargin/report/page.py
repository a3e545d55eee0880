"""Pages that need nothing outside themselves. Every value is escaped, and none holds a script."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from numpy.typing import ArrayLike, NDArray

from widemargin import __version__
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import counted
from widemargin.report.notation import duration, percent, scores_text, setting, settings

BLUE, RED = (23, 76, 130), (178, 52, 20)


class _Compiled(FileSystemBytecodeCache):
    """Compiling the templates takes far longer than filling them, so they are kept as Python keeps
    its modules: in `__pycache__`, if that can be written."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


_TEMPLATES = Environment(
    loader=PackageLoader("widemargin.report"),
    bytecode_cache=_Compiled(str(Path(__file__).with_name("__pycache__"))),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = counted, duration, percent, scores_text, setting, settings
_TEMPLATES.filters.update({each.__name__: each for each in _FILTERS}, number="{:,}".format)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def write_page(title: str, parts: Iterable[str], path: str | PathLike[str]) -> None:
    """The parts come from `render`."""
    html = render("page.html", title=title, parts=parts, version=__version__)
    with atomic_write(path) as file:
        # A file name that is not valid Unicode reaches the page as lone surrogates.
        file.write(html.encode(errors="backslashreplace"))


def pictures(rows: ArrayLike, shape: tuple[int, ...]) -> list[str]:
    """A data URI for each flattened image, all on one scale. Three channels are drawn in colour."""
    images = np.nan_to_num(np.asarray(rows, dtype=np.float64)).reshape(-1, *shape)
    if shape[2:] not in ((), (3,)):
        images = images.reshape(*images.shape[:3], -1).mean(axis=3)
    levels = np.rint(255 * (images - images.min()) / (np.ptp(images) or 1.0))
    return [_png_uri(image) for image in levels.astype(np.uint8)]


def heat_picture(heat: NDArray[np.float64], ink: ArrayLike = BLUE) -> str:
    """White where it is zero or less, and the ink's colour at its largest."""
    shades = heat.clip(min=0)[..., None] / (heat.max() if heat.max() > 0 else 1)
    return _png_uri((255 + shades * (np.array(ink, np.float32) - 255)).astype(np.uint8))


def _png_uri(pixels: NDArray[np.uint8]) -> str:
    """A data URI for grey (height, width) or colour (height, width, 3) pixels."""
    from PIL import Image  # Most reports have no picture.

    Image.fromarray(pixels).save(buffer := BytesIO(), format="PNG")
    return f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"
