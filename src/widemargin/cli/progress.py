"""The progress bar: on standard error, and only when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from widemargin.cli.terminal import console, printable

ShowProgress = Callable[[str, float | None], None]
"""Takes a stage's name and the finished fraction of the work, or None when that is unknown."""


@contextmanager
def progress_bar(*, hidden: bool = False) -> Iterator[ShowProgress]:
    """Show the current stage, and the time that is left. A fraction that falls starts a new bar."""
    if hidden or not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return

    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
        speed_estimate_period=120,
    )

    def show(stage: str, fraction: float | None) -> None:
        if not bar.tasks or fraction is None or fraction < bar.tasks[0].completed:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(printable(stage), total=None)
        if fraction is not None:
            bar.update(bar.task_ids[0], description=printable(stage), total=1.0, completed=fraction)

    with bar:
        yield show
