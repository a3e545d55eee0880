# mypy: disable-error-code="no-untyped-call"
"""Work on a Dask cluster. Dask does the scheduling and the retries."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar
from uuid import uuid4

import distributed

from widemargin import __version__
from widemargin.engine.machine import class_pairs
from widemargin.engine.pairs import join_pairs, solve_pair
from widemargin.engine.training import Fit, Path, Solution, TrainingSet
from widemargin.engine.watch import listener
from widemargin.errors import InputError

T = TypeVar("T")

_PATIENCE_SECONDS = 10
# Of a worker's memory. Dask pauses a worker well before its limit, and the data needs room too.
_STORE_SHARE = 0.3


class Cluster:
    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise InputError(f"client cannot be {client!r}. Give a dask.distributed.Client.")
        self._client: Any = client
        versions = self._client.run(resolve_name, "widemargin:__version__", on_error="return")
        for worker, version in versions.items():
            _require_version(
                worker, version if isinstance(version, str) else "missing", __version__
            )

    @classmethod
    @contextmanager
    def at(cls, address: str) -> Iterator["Cluster"]:
        try:
            asyncio.run(_ping(address))
            client: Any = distributed.Client(address, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:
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
    def holding(self, payload: Any) -> Iterator["Holding"]:
        """Give something to every worker once, also to one that joins or restarts later.

        Scattered data would not do: Dask drops its spare copies, and it dies with its worker.
        """
        name = f"widemargin-{uuid4().hex}"
        self._client.register_plugin(_Keeper(payload), name=name)
        try:
            yield Holding(self._client, name)
        finally:
            if self._client.status == "running":
                self._client.unregister_worker_plugin(name)

    def train(self, data: TrainingSet, paths: Sequence[Path]) -> list[list[Fit]]:
        """As the engine's `train`, with a task for each pair of classes."""
        pairs = list(zip(*class_pairs(data.n_classes), strict=True))
        with self.holding((data, paths)) as holding:
            found = dict(holding.map(_solve_pair, pairs))
        return [
            [
                join_pairs(data, path, [found[pair][number][cost] for pair in range(len(pairs))])
                for cost in range(len(path.costs))
            ]
            for number, path in enumerate(paths)
        ]


@dataclass(frozen=True)
class Holding:
    client: Any
    name: str

    def map(self, function: Callable[..., T], jobs: Sequence[Any]) -> Iterator[tuple[int, T]]:
        """Each job's number and function(payload, job, cache_size), as they finish."""
        calls = [_Call(self.name, __version__, function, job) for job in jobs]
        numbers = {future: n for n, future in enumerate(self.client.map(_run, calls, pure=False))}
        report = listener.get()
        try:
            for future in distributed.as_completed(list(numbers), loop=self.client.loop):
                yield numbers[future], future.result()
                del numbers[future]
                if report:
                    report(1 - len(numbers) / len(jobs))
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(
                f"The cluster gave up on a task ({error}). Check that the scheduler is running "
                "and that the workers have enough memory."
            ) from error
        finally:
            if self.client.status == "running":
                self.client.cancel(list(numbers))


class _Keeper(distributed.WorkerPlugin):
    def __init__(self, payload: Any) -> None:
        self.payload = payload


@dataclass(eq=False)
class _Call:
    name: str
    version: str
    function: Callable[..., Any]
    job: Any


async def _ping(address: str) -> None:
    """A Client that fails to connect can hang as it closes, and print a traceback."""
    credentials = distributed.Security().get_connection_args("client")
    async with distributed.rpc(
        address, timeout=_PATIENCE_SECONDS / 2, connection_args=credentials
    ) as scheduler:
        await scheduler.identity()


def _run(call: _Call) -> Any:
    worker: Any = distributed.get_worker()
    _require_version(worker.address, __version__, call.version)
    limit = worker.memory_manager.memory_limit
    cache_size = _STORE_SHARE * limit / worker.state.nthreads / 2**20 if limit else "auto"
    return call.function(worker.plugins[call.name].payload, call.job, cache_size)


def _solve_pair(
    payload: tuple[TrainingSet, Sequence[Path]], pair: tuple[int, int], cache_size: float | str
) -> list[list[Solution]]:
    return solve_pair(*payload, *pair, cache_size)


def _require_version(worker: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise InputError(
            f"On the worker {worker}, widemargin is {found}, and here it is {wanted}. "
            "Install the same version on the scheduler and on every worker."
        )
