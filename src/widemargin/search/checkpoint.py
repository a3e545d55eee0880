"""Finished results on disk, so that a search can go on where it stopped.

The file is an SQLite database, whose transactions outlast a kill or a full disk. Each result is
filed under a digest of all that it depends on, so other data or settings can never find it.
"""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError
from widemargin.io.arrays import parse_npy
from widemargin.search.outcome import Outcome

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"wmck")
_FACTS = ("test_scores", "train_scores", "fit_time", "score_time", "converged")
_ARRAYS = ("predictions", "margins", "pairwise", "class_scores")
_PATIENCE_SECONDS = 60
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS outcomes (
    task TEXT, place INTEGER, facts TEXT, predictions BLOB, margins BLOB, PRIMARY KEY (task, place)
);
CREATE TABLE IF NOT EXISTS by_class (
    task TEXT, place INTEGER, pairwise BLOB, class_scores BLOB, PRIMARY KEY (task, place)
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Checkpoint:
    """Open inside a `with` block. An `exclusive` one keeps other processes out meanwhile."""

    def __init__(self, path: str | PathLike[str], *, exclusive: bool = False) -> None:
        self.path, self._exclusive = Path(path), exclusive
        self.n_reused = 0
        """The fits that it has spared."""
        self._had_results = False

    def __enter__(self) -> Self:
        with self._explained():
            self._database = sqlite3.connect(self.path, 0 if self._exclusive else _PATIENCE_SECONDS)
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @property
    def remark(self) -> str | None:
        """What the user should hear if none of the results applied."""
        if self._had_results and not self.n_reused:
            return f"The results in {self.path} are for other data or settings, and were not used."
        return None

    def find(self, task: str, count: int) -> list[Outcome] | None:
        query = (
            f"SELECT facts, {', '.join(_ARRAYS)} FROM outcomes LEFT JOIN by_class "
            "USING (task, place) WHERE task = ? ORDER BY place"
        )
        with self._explained():
            outcomes = [_outcome(*row) for row in self._database.execute(query, [task])]
        if len(outcomes) != count:
            return None
        self.n_reused += count
        return outcomes

    def record(self, task: str, outcomes: Sequence[Outcome]) -> None:
        """A failure may come from the moment, such as a lack of memory, so it is tried again."""
        if any(outcome.error or outcome.score_error for outcome in outcomes):
            return
        run = self._database.execute
        with self._explained(), self._database:
            for place, outcome in enumerate(outcomes):
                facts = json.dumps({name: getattr(outcome, name) for name in _FACTS})
                blobs = [_npy(getattr(outcome, name)) for name in _ARRAYS]
                run(
                    "REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?)", (task, place, facts, *blobs[:2])
                )
                run("REPLACE INTO by_class VALUES (?, ?, ?, ?)", (task, place, *blobs[2:]))

    def remove(self) -> None:
        self._database.close()
        with suppress(OSError):
            self.path.unlink()

    def _prepare(self) -> None:
        run = self._database.execute
        if self._exclusive:
            run("PRAGMA locking_mode = EXCLUSIVE")
        [owner], [version] = (
            run(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
        if owner != _APPLICATION_ID and run("SELECT 1 FROM sqlite_master").fetchone():
            raise ValueError("it is another program's database")
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path}: is from a newer widemargin. Upgrade, or delete it.")
        # With a write-ahead log, a commit need not wait for the disk.
        run("PRAGMA journal_mode = WAL")
        run("PRAGMA synchronous = NORMAL")
        self._database.executescript(_SCHEMA)
        self._had_results = run("SELECT 1 FROM outcomes").fetchone() is not None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.path}: {_explanation(error)}") from error


def _explanation(error: Exception) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY:
            return "another run is using it. Wait for that to end, or choose another place."
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return (
                f"cannot be written ({error}), and the disk may be full. Make room and run this "
                "again: it goes on where it stopped."
            )
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return "cannot be written. Name a file in a folder that exists and is writable."
    return f"is not a checkpoint, or is damaged ({error}). Delete it, or choose another place."


def _npy(array: NDArray[Any] | None) -> bytes | None:
    if array is None:
        return None
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def _outcome(facts: str, *blobs: bytes | None) -> Outcome:
    stored = json.loads(facts)
    stored |= {name: parse_npy(blob) for name, blob in zip(_ARRAYS, blobs, strict=True) if blob}
    return Outcome(
        **{name: stored[name] for name in _FACTS}, **{name: stored.get(name) for name in _ARRAYS}
    )
