"""Zip files that are no single data file, recognised in order to say what they are."""

from typing import NoReturn

from widemargin.data.archive import MANIFEST
from widemargin.data.phrases import listed
from widemargin.data.records import ReadOptions
from widemargin.data.source import ZIP_MAGIC, Source
from widemargin.errors import InputError


def matches(source: Source) -> bool:
    return source.data.startswith(ZIP_MAGIC)


def read(source: Source, options: ReadOptions) -> NoReturn:
    if MANIFEST in source.members:
        raise InputError(f"{source}: is a model file, not a data file. Give the data here.")
    raise InputError(
        f"{source}: is a zip of several files ({listed(source.members)}). "
        "Unpack it, and give the one that holds the data."
    )
