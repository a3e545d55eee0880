"""Writing to the terminal, so that text from a user's file stays text, and the progress bar."""

import io
import json
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console

# Controls, lone surrogates, and the line and paragraph separators.
_UNPRINTABLE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These reverse the rest of the line. Other format characters, such as joiners, belong to scripts.
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}

ShowProgress = Callable[[str, float | None], None]
"""Takes a stage's name and the finished fraction of the work, or None when that is unknown."""


def printable(text: str) -> str:
    """Spell out each character that a terminal would obey instead of showing."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNPRINTABLE_CATEGORIES
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        else character
        for character in text
    )


def stdout_as_file() -> TextIO:
    """Standard output in UTF-8, for data that goes on to a file or a program."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_message(kind: str, text: str) -> None:
    """Print an error, a warning or a note on standard error."""
    print(f"{kind}: {printable(text)}", file=sys.stderr)


def print_json(summary: Mapping[str, object]) -> None:
    print(json.dumps(summary, allow_nan=False))


@contextmanager
def progress_bar(*, hidden: bool = False) -> Iterator[ShowProgress]:
    """On standard error, if that is a terminal. A fraction that falls starts a new bar."""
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
