"""Output files that appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from widemargin.errors import InputError

_waiting: ContextVar[dict[Path, Path | None]] = ContextVar("waiting")
"""Each draft, and once it is whole, its target."""


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` once the block ends without an error.

    A new file gets the permissions that `open` would give it, and a replaced one keeps its own.
    A symbolic link is followed. A device, a pipe or an open descriptor, such as /dev/stdout, is
    written directly.
    """
    target = Path(path)
    try:
        number = _descriptor(target)
        if number is not None or (target.exists() and not target.is_file()):
            sys.stdout.flush()
            # Opening a descriptor anew would empty a file that the shell has put behind it.
            with target.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as file:
                yield file
        else:
            # A rename is atomic only within one file system, so the draft lies beside its target.
            real = Path(os.path.realpath(target))
            draft = real.with_name(f".{real.name[:40]}.{os.urandom(6).hex()}.part")
            with together() as drafts, draft.open("xb") as file:
                drafts[draft] = None
                with suppress(OSError):
                    shutil.copymode(real, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
                drafts[draft] = real
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Name a file in a folder that exists, is writable and has room."
        cause = error.strerror or error
        raise InputError(f"{target}: cannot be written: {cause}. {remedy}") from error


@contextmanager
def together() -> Iterator[dict[Path, Path | None]]:
    """Let the files written in this block appear only once all of them are whole."""
    if (drafts := _waiting.get(None)) is not None:
        yield drafts
        return
    token = _waiting.set(drafts := {})
    try:
        yield drafts
        for draft, target in drafts.items():
            try:
                if target:
                    draft.replace(target)
            except PermissionError as error:  # Windows refuses while a spreadsheet has it open.
                remedy = "If another program has it open, close it there, and run this again."
                cause = f"cannot be replaced: {error.strerror}"
                raise InputError(f"{target}: {cause}. {remedy}") from error
    finally:
        _waiting.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _descriptor(path: Path) -> int | None:
    """The number N, if the path is /dev/fd/N or leads there through symbolic links."""
    while path.exists():
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
