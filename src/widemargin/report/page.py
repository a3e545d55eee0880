"""Fills the templates. Every value is escaped, and no page holds a script."""

from functools import cache
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from widemargin import __version__
from widemargin.data.atomic import atomic_write
from widemargin.report import notation


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("widemargin.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__)
    environment.filters.update(
        counted=notation.counted,
        duration=notation.duration,
        percent=notation.percent,
        cell=notation.cell,
        scores_text=notation.scores_text,
        setting=notation.setting,
        settings=notation.settings,
    )
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write_page(html: str, path: str | PathLike[str]) -> None:
    with atomic_write(Path(path)) as file:
        # A file name that is not valid Unicode reaches the page as lone surrogates.
        file.write(html.encode(errors="backslashreplace"))
