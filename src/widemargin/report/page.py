"""Fills the templates. Every value is escaped, and no page holds a script."""

from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from widemargin import __version__
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import counted
from widemargin.report.notation import duration, percent, scores_text, setting, settings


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
    """Write one HTML file that needs nothing outside itself. The parts come from `render`."""
    html = render("page.html", title=title, parts=parts, version=__version__)
    with atomic_write(path) as file:
        # A file name that is not valid Unicode reaches the page as lone surrogates.
        file.write(html.encode(errors="backslashreplace"))
