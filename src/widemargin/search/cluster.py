# mypy: disable-error-code="no-untyped-call"
"""Work on a Dask cluster. Dask does the scheduling and the retries."""

import asyncio
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from pkgutil import resolve_name
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
import dask
import distributed

from widemargin import __version__
from widemargin.engine.machine import class_pairs
from widemargin.engine.pairs import can_be_split, join_pairs, solve_pair
from widemargin.engine.tasks import Arguments, Map, in_order
from widemargin.engine.training import Fit, Path, TrainingSet, train
from widemargin.errors import InputError, reraise_bug

T = TypeVar("T")

_PATIENCE_SECONDS = 10
# Of a worker's memory. Dask pauses a worker well before its limit, and the data needs room too.
_STORE_SHARE = 0.3
# Dask sends a plugin as one MessagePack string, which cannot reach 4 GiB.
_PIECE_BYTES = 2**28

_joining = Lock()


class Cluster:
    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise InputError(f"client cannot be {client!r}. Give a dask.distributed.Client.")
        self._client: Any = client
        versions = self._client.run(resolve_name, "widemargin:__version__", on_error="return")
        for worker, found in versions.items():
            _require_version(worker, found if isinstance(found, str) else "missing", __version__)

    @classmethod
    @contextmanager
    def at(cls, address: str) -> Iterator["Cluster"]:
        try:
            asyncio.run(_ping(address))
            client: Any = distributed.Client(address, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:
            reraise_bug(error)
            raise InputError(
                f"The scheduler at {address} cannot be reached ({error}). Start one with "
                "'dask scheduler', and give the address that it prints."
            ) from error
        with client:
            try:
                client.wait_for_workers(1, _PATIENCE_SECONDS)
            except TimeoutError as error:
                raise InputError(
                    f"The scheduler at {address} has no workers. Start some with 'dask worker'."
                ) from error
            yield cls(client)

    @contextmanager
    def holding(self, *payload: Any) -> Iterator[Map]:
        """Give something to every worker once, also to one that joins or restarts later.

        The map calls function(*payload, *arguments, cache_size), and sends all its tasks at once.
        Scattered data would not do: Dask drops its spare copies, and it dies with its worker.
        """
        pickled, names = cloudpickle.dumps(payload), list[str]()

        def run(function: Callable[..., T], arguments: Arguments) -> Iterator[T]:
            calls = [(names, function, *each) for each in arguments]
            return self.map(_with_payload, calls, len(calls))

        with ExitStack() as registered:
            for start in range(0, len(pickled), _PIECE_BYTES):
                names.append(name := f"widemargin-{uuid4().hex}")
                self._client.register_plugin(_Piece(pickled[start : start + _PIECE_BYTES]), name)
                registered.callback(self._forget, name)
            del pickled
            yield run

    def _forget(self, plugin: str) -> None:
        if self._client.status == "running":
            self._client.unregister_worker_plugin(plugin)

    def map(
        self, function: Callable[..., T], arguments: Arguments, ahead: int | None = None
    ) -> Iterator[T]:
        """As `in_threads`, or with so many tasks under way. The scheduler keeps a task's arguments
        until its result is here, so a worker may die."""
        ahead = ahead or 2 * max(sum(self._client.nthreads().values()), 1)
        fractions, pool = [0.0] * length_hint(arguments), self._client.get_executor(pure=False)

        def submit(each: tuple[Any, ...]) -> Any:
            # Dask would rather have large data scattered, but that dies with its worker.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                # A partial keeps Dask from looking for tasks of its own among the arguments.
                return pool.submit(partial(_run, __version__, function, *each))

        try:
            for done, result in enumerate(in_order(map(submit, arguments), ahead, fractions)):
                if fractions:
                    fractions[done] = 1.0
                yield result
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(
                f"The cluster gave up on a task ({error}). Check that the scheduler is running "
                "and that the workers have enough memory."
            ) from error

    def train(
        self, data: TrainingSet, paths: Sequence[Path], n_jobs: int | None, cache_size: float | str
    ) -> list[list[Fit]]:
        """As the engine's `train`, with a task for each pair of classes."""
        if not can_be_split(data, paths):
            return train(data, paths, n_jobs, cache_size)
        with self.holding(data, paths) as run:
            pairs = list(run(solve_pair, zip(*class_pairs(data.n_classes), strict=True)))
        return [
            [join_pairs(data, path, parts) for parts in zip(*own, strict=True)]
            for path, *own in zip(paths, *pairs, strict=True)
        ]


@dataclass(eq=False)
class _Piece(distributed.WorkerPlugin):
    content: bytes
    payload: object = None


async def _ping(address: str) -> None:
    """A Client that fails to connect can hang as it closes, and print a traceback."""
    credentials = distributed.Security().get_connection_args("client")
    async with distributed.rpc(
        address, timeout=_PATIENCE_SECONDS / 2, connection_args=credentials
    ) as scheduler:
        await scheduler.identity()


def _run(version: str, function: Callable[..., T], *arguments: Any) -> T:
    _require_version(distributed.get_worker().address, __version__, version)
    return function(*arguments)


def _with_payload(names: Sequence[str], function: Callable[..., T], *arguments: Any) -> T:
    worker: Any = distributed.get_worker()
    limit = worker.memory_manager.memory_limit
    cache_size = _STORE_SHARE * limit / worker.state.nthreads / 2**20 if limit else "auto"
    pieces = [worker.plugins[name] for name in names]
    # The first task to ask unpickles the payload, which then takes the place of its pieces.
    with _joining:
        if pieces[0].content:
            pieces[0].payload = pickle.loads(b"".join(piece.content for piece in pieces))
            for piece in pieces:
                piece.content = b""
    return function(*pieces[0].payload, *arguments, cache_size)


def _require_version(worker: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise InputError(
            f"On the worker {worker}, widemargin is {found}, and here it is {wanted}. "
            "Install the same version on the scheduler and on every worker."
        )
