"""The data formats. Each module has `matches(source)` and `read(source, options)`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from widemargin.data.records import Dataset, ReadOptions
from widemargin.data.source import Source

if TYPE_CHECKING:
    from widemargin.data.raw import RawTable

# Tried in order, by content and never by file name. Delimited text takes whatever is left.
_BINARY = ("idx", "sparse", "npy", "parquet", "xlsx", "bundle")
_TEXT = ("arff", "jsonl", "libsvm", "delimited")


class Format(Protocol):
    def matches(self, source: Source) -> bool: ...
    def read(self, source: Source, options: ReadOptions) -> Dataset | RawTable:
        """A table gives its raw columns, and leaves their meaning to the schema."""


def read_source(source: Source, options: ReadOptions) -> Dataset:
    """Read a source in the first format that it matches."""
    contents = _contents(source, options)
    if isinstance(contents, Dataset):
        return contents
    from widemargin.data.assembly import table_dataset

    return table_dataset(contents, options)


def column_names(source: Source, options: ReadOptions) -> list[str] | None:
    """None unless the source is a table with a header."""
    contents = _contents(source, options)
    return None if isinstance(contents, Dataset) else contents.names


def is_text(source: Source) -> bool:
    """The first bytes of a file are enough to tell."""
    return not any(format_.matches(source) for format_ in _formats(_BINARY))


def _contents(source: Source, options: ReadOptions) -> Dataset | RawTable:
    matching = (format_ for format_ in _formats(_BINARY + _TEXT) if format_.matches(source))
    contents = next(matching).read(source, options)
    return contents if isinstance(contents, Dataset) else contents.checked()


def _formats(names: Iterable[str]) -> Iterator[Format]:
    return (cast(Format, import_module(f"{__name__}.{name}")) for name in names)
