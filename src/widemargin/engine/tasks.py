"""Independent tasks, each `function(*arguments)`, run side by side with their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice
from operator import length_hint
from threading import Event
from typing import Any, TypeVar

from widemargin.engine.resources import thread_count
from widemargin.engine.watch import listener, portion, reporting

T = TypeVar("T")

Arguments = Iterable[tuple[Any, ...]]
"""A tuple for each task, which is taken only shortly before it runs. Progress is reported if
their number is known, as for a list."""
Map = Callable[[Callable[..., Any], Arguments], Iterator[Any]]
"""`in_threads`, `Cluster.map`, or either of them behind `Checkpoint.remembering`."""

_SECONDS_BETWEEN_REPORTS = 0.05


def in_threads(
    function: Callable[..., T], arguments: Arguments, n_jobs: int | None = None, count: int = 0
) -> Generator[T]:
    """Run on a pool of threads. Ctrl-C or the listener stops each task at its next report.

    `count` is the number of tasks, if `arguments` cannot tell.
    """
    count, stopped = count or length_hint(arguments), Event()
    threads = min(thread_count(n_jobs), count or 2**31)
    if threads == 1:
        for number, each in enumerate(arguments):
            with portion(number / count, 1 / count) if count else reporting(None):
                result = function(*each)
            yield result
        return
    fractions = [0.0] * count

    def run(number: int, each: tuple[Any, ...]) -> T:
        def note(fraction: float) -> None:
            if stopped.is_set():
                raise CancelledError
            if number < count:
                fractions[number] = fraction

        with reporting(note):
            result = function(*each)
        note(1.0)
        return result

    def submit(task: tuple[int, tuple[Any, ...]]) -> Future[T]:
        context = copy_context()
        return pool.submit(lambda: context.run(run, *task))

    with ThreadPoolExecutor(threads) as pool:
        futures = map(submit, enumerate(arguments))
        try:
            yield from in_order(futures, 2 * threads, fractions)
        finally:
            stopped.set()


def in_order(futures: Iterator[Future[T]], ahead: int, fractions: list[float]) -> Generator[T]:
    """The futures' results, with at most `ahead` of them under way.

    `fractions` says how far each task has come, for the listener.
    """
    pending, report = deque(islice(futures, ahead)), listener.get()
    try:
        while pending:
            is_done = wait([pending[0]], _SECONDS_BETWEEN_REPORTS).done
            if report and fractions:
                report(sum(fractions) / len(fractions))
            if is_done:
                yield pending.popleft().result()
                pending.extend(islice(futures, 1))
    finally:
        for future in pending:
            future.cancel()
