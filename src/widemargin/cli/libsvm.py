"""The svm-* commands, which run the programs in `compat`. Those parse their own flags."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import typer

from widemargin.cli.terminal import print_message, progress_bar

_TOOLS = {
    "svm-train": "Train or cross-validate, with the flags and files of LIBSVM.",
    "svm-predict": "Predict with a LIBSVM model file.",
    "svm-scale": "Scale a LIBSVM data file.",
    "svm-grid": "Search C and gamma, as LIBSVM's grid.py does.",
}
_FAILURE = 1
_BROKEN_PIPE = 141


def register(app: typer.Typer) -> None:
    # -h is one of svm-train's flags, so Typer passes on every word.
    settings = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
    for name, summary in _TOOLS.items():
        app.command(name, short_help=summary, context_settings=settings)(_command)


def linked_arguments() -> list[str] | None:
    """The command line, if the program was started through a link that has a tool's name."""
    name = Path(sys.argv[0]).stem
    return [name, *sys.argv[1:]] if name in _TOOLS else None


def _command(context: typer.Context) -> None:
    raise typer.Exit(_run(str(context.info_name), context.args))


@contextmanager
def _progress(stage: str, quiet: bool) -> Iterator[None]:
    from widemargin.engine.tasks import reporting

    with progress_bar(hidden=quiet) as show, reporting(partial(show, stage)):
        yield


def _run(name: str, arguments: list[str]) -> int:
    from widemargin.compat.options import UsageError

    try:
        tool = import_module(f"widemargin.compat.{name.removeprefix('svm-')}")
        if arguments in ([], ["-h"]) or "--help" in arguments:
            print(tool.USAGE)
            return 0 if "--help" in arguments else _FAILURE
        tool.run(arguments, _progress)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except UsageError as error:
        print(tool.USAGE, flush=True)
        print_message("Error", str(error))
    except (OSError, ValueError) as error:
        print_message("Error", str(error))
    except MemoryError:
        print_message("Error", "There is not enough memory. Use fewer rows, or a smaller -m.")
    else:
        return 0
    return _FAILURE
