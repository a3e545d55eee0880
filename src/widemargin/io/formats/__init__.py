"""The data formats. Each module has `matches(source)` and `read(source, request)`."""

from importlib import import_module
from typing import Protocol, cast

from widemargin.io.records import Dataset, Request
from widemargin.io.source import Source

# Tried in order, by content and never by file name. Delimited text takes whatever is left.
_FORMATS = (
    "idx",
    "npy",
    "parquet",
    "xlsx",
    "bundle",
    "libsvm",
    "delimited",
)


class Format(Protocol):
    def matches(self, source: Source) -> bool: ...
    def read(self, source: Source, request: Request) -> Dataset: ...


def read_source(source: Source, request: Request) -> Dataset:
    """Read a source in the first format that it matches."""
    formats = (cast(Format, import_module(f"{__name__}.{name}")) for name in _FORMATS)
    return next(format_ for format_ in formats if format_.matches(source)).read(source, request)
