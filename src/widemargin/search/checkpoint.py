"""Finished results on disk, so that a search can go on where it stopped.

The file is an SQLite database, whose transactions outlast a kill or a full disk. Each result is
filed under a digest of all that it depends on, so other data or settings can never find it. Each
has a checksum too, and one that fails it is computed again.
"""

import io
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np

from widemargin.data.source import parse_npy
from widemargin.engine.tasks import Arguments, Map
from widemargin.errors import InputError
from widemargin.search.fingerprint import fingerprint
from widemargin.search.outcome import Outcome

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"wmck")
_FACTS = ("test_scores", "train_scores", "fit_time", "score_time", "converged")
_ARRAYS = ("predictions", "margins", "pairwise", "class_scores")
_PATIENCE_SECONDS = 60
_COLUMNS = {"facts": "TEXT"} | dict.fromkeys([*_ARRAYS, "checksum"], "BLOB")
"""After the task and the place. Version 1 had only the first three, so its results have no
checksum. Nothing shows that they are whole, and they are computed again."""

Entry = tuple[Any, Mapping[str, Any]]
"""One result: facts that JSON can hold, and arrays by their columns' names."""


class Checkpoint:
    """Open inside a `with` block. An `exclusive` one keeps other processes out meanwhile."""

    def __init__(self, path: str | PathLike[str], *, exclusive: bool = False) -> None:
        self.path, self._exclusive = Path(path), exclusive
        self.n_reused = 0
        """The fits that it has spared."""
        self._had_results, self._turn = False, Lock()

    def __enter__(self) -> Self:
        with self._explained():
            timeout = 0 if self._exclusive else _PATIENCE_SECONDS
            self._database = sqlite3.connect(self.path, timeout=timeout, check_same_thread=False)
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
            return (
                f"The results in {self.path} are for other data or settings, or from other code, "
                "and were not used."
            )
        return None

    def find(self, task: str, count: int) -> list[Outcome] | None:
        entries = self._read(task)
        with suppress(KeyError, TypeError):  # Not written by us.
            outcomes = [Outcome(**{n: facts[n] for n in _FACTS}, **own) for facts, own in entries]
            if len(outcomes) == count:
                self.n_reused += count
                return outcomes
        return None

    def record(self, task: str, outcomes: Sequence[Outcome]) -> None:
        """A failure may come from the moment, such as a lack of memory, so it is tried again."""
        if not any(outcome.error or outcome.score_error for outcome in outcomes):
            self._write(task, (({n: o[n] for n in _FACTS}, o) for o in map(vars, outcomes)))

    def remembering(self, run: Map) -> Map:
        """`run`, without the tasks whose result is recorded. Only a tuple of arrays can be."""

        def resumed(function: Callable[..., Any], arguments: Arguments) -> Iterator[Any]:
            code, queue = fingerprint(function), deque[tuple[str, bool]]()

            def missing() -> Iterator[tuple[Any, ...]]:
                for each in arguments:
                    entries = self._read(task := fingerprint([code, each]))
                    # Each array's facts are how many there are.
                    is_recorded = bool(entries) and entries[0][0] == len(entries)
                    queue.append((task, is_recorded))
                    if not is_recorded:
                        yield each

            def recorded() -> Iterator[Any]:
                while queue and queue[0][1]:
                    self.n_reused += 1
                    yield tuple(own[_ARRAYS[0]] for _, own in self._read(queue.popleft()[0]))

            for result in run(function, missing()):
                yield from recorded()
                task, _ = queue.popleft()
                if isinstance(result, tuple):
                    self._write(task, ((len(result), {_ARRAYS[0]: each}) for each in result))
                yield result
            yield from recorded()

        return resumed

    def remove(self) -> None:
        self._database.close()
        with suppress(OSError):
            self.path.unlink()

    def _read(self, task: str) -> list[Entry]:
        """A task's results, place by place, up to the first that is missing or damaged."""
        # As bytes, since damage may leave any type in a column, or text that is not UTF-8.
        columns = ", ".join(f"CAST({name} AS BLOB)" for name in _COLUMNS)
        with self._explained():
            query = f"SELECT {columns} FROM outcomes WHERE task = ? ORDER BY place"
            rows = self._database.execute(query, [task]).fetchall()
        sound: list[Entry] = []
        with suppress(RecursionError, TypeError, ValueError):
            for place, (facts, *blobs, checksum) in enumerate(rows):
                if checksum != _checksum(task, place, facts, *blobs):
                    break
                named = zip(_ARRAYS, blobs, strict=True)
                sound.append((json.loads(facts), {n: parse_npy(blob) for n, blob in named if blob}))
        return sound

    def _write(self, task: str, entries: Iterable[Entry]) -> None:
        with self._explained(), self._database as database:
            database.execute("DELETE FROM outcomes WHERE task = ?", [task])
            for place, (facts, arrays) in enumerate(entries):
                row = json.dumps(facts).encode(), *(_npy(arrays.get(name)) for name in _ARRAYS)
                query = "INSERT INTO outcomes VALUES (?, ?, CAST(? AS TEXT), ?, ?, ?, ?, ?)"
                database.execute(query, [task, place, *row, _checksum(task, place, *row)])

    def _prepare(self) -> None:
        run = self._database.execute
        if self._exclusive:
            run("PRAGMA locking_mode = EXCLUSIVE")
        [owner] = run("PRAGMA application_id").fetchone()
        [version] = run("PRAGMA user_version").fetchone()
        if owner != _APPLICATION_ID and run("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("it is another program's database")
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path}: is from a newer widemargin. Upgrade, or delete it.")
        # With a write-ahead log, a commit need not wait for the disk.
        run("PRAGMA journal_mode = WAL")
        run("PRAGMA synchronous = NORMAL")
        # The write lock keeps out another process that would add the same columns.
        with self._database:
            run("BEGIN IMMEDIATE")
            key = "task TEXT, place INTEGER, PRIMARY KEY (task, place)"
            run(f"CREATE TABLE IF NOT EXISTS outcomes ({key})")
            n_present = len(run("PRAGMA table_info(outcomes)").fetchall())
            for name in list(_COLUMNS)[n_present - 2 :]:
                run(f"ALTER TABLE outcomes ADD {name} {_COLUMNS[name]}")
            run(f"PRAGMA application_id = {_APPLICATION_ID}")
            run(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._had_results = run("SELECT 1 FROM outcomes").fetchone() is not None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Around any use of the database, by one thread at a time."""
        try:
            with self._turn:
                yield
        except sqlite3.ProgrammingError:
            raise
        # SQLite's message about a damaged schema may quote bytes that are not UTF-8.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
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


def _checksum(task: str, place: int, *row: bytes | None) -> bytes:
    columns = task.encode(), b"%d" % place, *row
    return sha256(b"".join(sha256(column or b"").digest() for column in columns)).digest()


def _npy(array: Any) -> bytes | None:
    if array is None:
        return None
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()
