"""Long work: its progress, reported to whoever listens up the stack, and its tasks side by side."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from operator import length_hint
from threading import Event
from typing import Any, TypeVar

from widemargin.engine.resources import setting, thread_count

T = TypeVar("T")

Arguments = Iterable[tuple[Any, ...]]
"""A tuple for each task, which is taken only shortly before it runs. Progress is reported if
their number is known, as for a list."""
Map = Callable[[Callable[..., Any], Arguments], Iterator[Any]]
"""`in_threads`, `Cluster.map`, or either of them behind `Checkpoint.remembering`."""

_SECONDS_BETWEEN_REPORTS = 0.05

listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)
reporting = partial(setting, listener)
"""Sends the finished fraction of the work in a block to a function."""


def portion(start: float, size: float) -> AbstractContextManager[None]:
    """Report the work in this block as one portion of the whole."""
    if (whole := listener.get()) is None:
        return reporting(None)
    whole(start)
    return reporting(lambda fraction: whole(start + size * fraction))


@contextmanager
def shown(title: str, is_wanted: object = True) -> Iterator[None]:
    """Draw a progress bar for this block on standard error."""
    if not is_wanted:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        with reporting(lambda fraction: bar.update(task, completed=fraction)):
            yield
        bar.update(task, completed=1.0)


def in_threads(
    function: Callable[..., T], arguments: Arguments, n_jobs: int | None = None, count: int = 0
) -> Generator[T]:
    """Each `function(*arguments)`, in order. Ctrl-C or the listener stops each at its next report.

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

    with ThreadPoolExecutor(threads) as pool:
        calls = (partial(copy_context().run, run, *task) for task in enumerate(arguments))
        try:
            yield from in_order(map(pool.submit, calls), 2 * threads, fractions)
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
