"""The `.wm` container: a zip of one JSON manifest and numbered `.npy` arrays."""

import io
import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin import __version__
from widemargin.data.atomic import atomic_write
from widemargin.data.limits import check_unpacked
from widemargin.data.source import UNPACKING_ERRORS, ZIP_MAGIC, parse_npy, read_bytes
from widemargin.errors import InputError

MANIFEST = "widemargin.json"
FORMAT_VERSION = 3
_ARRAY = "arrays/{}.npy"
_LOOKALIKES = {b"svm_type": "a LIBSVM model", b"\x80": "a pickle", b"": "a data file"}


class Archive(NamedTuple):
    """A JSON document, and the arrays to which it refers by position."""

    document: Any
    arrays: list[NDArray[Any]]
    written_by: str = __version__


def write_archive(archive: Archive, path: str | PathLike[str]) -> None:
    """Write an archive. The same contents always give the same bytes."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": archive.written_by,
        "n_arrays": len(archive.arrays),
        "document": archive.document,
    }
    text = json.dumps(manifest, allow_nan=False, separators=(",", ":"))
    # Members are stored, not deflated: packing support vectors takes longer than fitting them.
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as members:
        members.writestr(_entry(MANIFEST), text)
        for number, array in enumerate(archive.arrays):
            with members.open(_entry(_ARRAY.format(number)), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: str | PathLike[str]) -> Archive:
    """Read an archive, or say what the file is instead."""
    data = read_bytes(Path(path))
    if not ZIP_MAGIC.startswith(data[:4]):
        raise _not_a_model(path, data)
    try:
        members = zipfile.ZipFile(io.BytesIO(data))
    except UNPACKING_ERRORS as error:
        raise InputError(
            f"{path}: the model file is truncated: its end is missing or damaged. "
            "Copy it again, or train the model again."
        ) from error
    if MANIFEST not in members.namelist():
        raise _not_a_model(path, data)
    size = sum(member.file_size for member in members.infolist())
    check_unpacked(path, size, len(data), "Use the model file as widemargin wrote it.")
    try:
        manifest = json.loads(members.read(MANIFEST))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: was written in model format {manifest['format_version']} by a newer "
                f"widemargin, and version {__version__} reads up to format {FORMAT_VERSION}. "
                "Upgrade widemargin."
            )
        names = map(_ARRAY.format, range(manifest["n_arrays"]))
        arrays = [parse_npy(members.read(name)) for name in names]
        return Archive(manifest["document"], arrays, str(manifest["written_by"]))
    except InputError:
        raise
    except (*UNPACKING_ERRORS, KeyError, TypeError) as error:
        raise damaged(path, error) from error


def damaged(path: str | PathLike[str], cause: Exception) -> InputError:
    """The error for a model file whose contents are unsound."""
    reason = f"it lacks {cause}" if isinstance(cause, KeyError) else cause
    return InputError(
        f"{path}: the model file is damaged: {reason}. Copy it again, or train the model again. "
        "If it is just as widemargin wrote it, the fault is widemargin's."
    )


def _entry(name: str) -> zipfile.ZipInfo:
    """A member with no trace of the time or the system that wrote it."""
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3
    entry.external_attr = 0o644 << 16
    return entry


def _not_a_model(path: str | PathLike[str], data: bytes) -> InputError:
    kind = next(kind for start, kind in _LOOKALIKES.items() if data.startswith(start))
    return InputError(
        f"{path}: is not a widemargin model, and looks like {kind}. "
        "Give a .wm file that tune, train or save_model wrote."
    )
