"""The data formats. Each module has `matches(source)` and `read(source, request)`."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Protocol, cast

from widemargin.io.records import Dataset, Request
from widemargin.io.source import Source

# Tried in order, by content and never by file name. Delimited text takes whatever is left.
_BINARY = ("idx", "npy", "parquet", "xlsx", "bundle")
_TEXT = ("libsvm", "delimited")


class Format(Protocol):
    def matches(self, source: Source) -> bool: ...
    def read(self, source: Source, request: Request) -> Dataset: ...


def read_source(source: Source, request: Request) -> Dataset:
    """Read a source in the first format that it matches."""
    matching = (format_ for format_ in _formats(_BINARY + _TEXT) if format_.matches(source))
    return next(matching).read(source, request)


def is_text(source: Source) -> bool:
    """The first bytes of a file are enough to tell."""
    return not any(format_.matches(source) for format_ in _formats(_BINARY))


def _formats(names: Iterable[str]) -> Iterator[Format]:
    return (cast(Format, import_module(f"{__name__}.{name}")) for name in names)
