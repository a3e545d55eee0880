"""Progress reports from the engine, to whoever is listening further up the stack."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Listener = Callable[[float], None]
"""Takes the finished fraction of the work."""

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(callback: Listener | None) -> Iterator[None]:
    """Send the progress of the engine's calls in this block to `callback`."""
    token = listener.set(callback)
    try:
        yield
    finally:
        listener.reset(token)


def portion(start: float, size: float) -> AbstractContextManager[None]:
    """Report the work in this block as one portion of the whole."""
    if (whole := listener.get()) is None:
        return reporting(None)
    whole(start)
    return reporting(lambda fraction: whole(start + size * fraction))


@contextmanager
def shown(title: str) -> Iterator[None]:
    """Draw a progress bar for this block on standard error."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        with reporting(lambda fraction: bar.update(task, completed=fraction)):
            yield
        bar.update(task, completed=1.0)
