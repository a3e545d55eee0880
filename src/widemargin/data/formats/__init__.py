"""The data formats. A new one is a module with `read(source, options)`, and a line in a table.

`read` gives a Dataset, or a RawTable, whose meaning is left to the schema.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from widemargin.data.formats import libsvm
from widemargin.data.phrases import listed
from widemargin.data.records import Dataset, ReadOptions
from widemargin.data.source import ZIP_MAGIC, Source
from widemargin.errors import InputError

if TYPE_CHECKING:
    from widemargin.data.raw import RawTable

IDX_START = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

# Tried in order, by content and never by file name. A module is imported only once it matches.
_BINARY: dict[str, Callable[[Source], object]] = {
    "idx": lambda source: IDX_START.match(source.data),
    "sparse": lambda source: {"format.npy", "shape.npy", "data.npy"} <= {*source.members},
    "npy": lambda source: source.data.startswith(b"\x93NUMPY") or source.holds_only(".npy"),
    # The byte after the magic opens a page header, and tells it from a column named PAR1.
    "parquet": lambda source: source.data.startswith(b"PAR1\x15"),
    "workbook": lambda source: (
        source.data.startswith(b"\xd0\xcf\x11\xe0") or _WORKBOOK_PARTS & {*source.members}
    ),
}
_TEXT: dict[str, Callable[[Source], object]] = {
    "arff": lambda source: re.match(rb"(?i)(?:\s|%.*+)*+@relation\s", source.utf8),
    # A remark above the rows does not hide the format, so that the message can name it.
    "jsonl": lambda source: re.match(rb'(?:\s|(?:#|//|```).*+)*+(\[\s*)?\{\s*"', source.utf8),
    "libsvm": libsvm.matches,
    "delimited": lambda source: True,
}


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
    return not (source.data.startswith(ZIP_MAGIC) or any(m(source) for m in _BINARY.values()))


def _contents(source: Source, options: ReadOptions) -> "Dataset | RawTable":
    formats = _BINARY if source.data.startswith(ZIP_MAGIC) else _BINARY | _TEXT
    name = next((name for name, matches in formats.items() if matches(source)), None)
    if "widemargin.json" in source.members:
        raise InputError(f"{source}: is a model file, not a data file. Give the data here.")
    if name is None:
        raise InputError(
            f"{source}: is a zip of several files ({listed(source.members)}). "
            "Unpack it, and give the one that holds the data."
        )
    if options.sheet is not None and name != "workbook" and not options.like:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    contents: Dataset | RawTable = import_module(f"{__name__}.{name}").read(source, options)
    return contents if isinstance(contents, Dataset) else contents.checked()
