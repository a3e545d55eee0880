"""Zip files that are no single data file, recognised in order to say what they are."""

from typing import NoReturn

from widemargin.errors import InputError
from widemargin.io.archive import MANIFEST
from widemargin.io.phrases import listed
from widemargin.io.records import Request
from widemargin.io.source import ZIP_MAGIC, Source


def matches(source: Source) -> bool:
    return source.data.startswith(ZIP_MAGIC)


def read(source: Source, request: Request) -> NoReturn:
    if MANIFEST in source.members:
        raise InputError(f"{source}: is a model file, not a data file. Give the data here.")
    raise InputError(
        f"{source}: is a zip of several files ({listed(source.members)}). "
        "Unpack it, and give the one that holds the data."
    )
