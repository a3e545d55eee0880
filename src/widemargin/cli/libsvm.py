"""The svm-* commands, which run the programs in `compat`. Those parse their own flags."""

import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import click

from widemargin.cli.startup import end_start_up
from widemargin.cli.terminal import print_message, progress_bar

_TOOLS = {
    "svm-train": "Train or cross-validate, with the flags and files of LIBSVM.",
    "svm-predict": "Predict with a LIBSVM model file.",
    "svm-scale": "Scale a LIBSVM data file.",
    "svm-grid": "Search C and gamma, as LIBSVM's grid.py does.",
}
_FAILURE = 1
_BROKEN_PIPE = 141


def linked_arguments() -> list[str] | None:
    """The command line, if the program was started through a link that has a tool's name."""
    name = Path(sys.argv[0]).stem
    return [name, *sys.argv[1:]] if name in _TOOLS else None


@click.pass_context
def _command(context: click.Context) -> None:
    from widemargin.compat.options import UsageError
    from widemargin.engine.tasks import reporting

    name, words = str(context.info_name), context.args
    # On a terminal, lines that are printed as they come would run into the bar.
    is_hidden = "-q" in words or name == "svm-scale" or (name == "svm-grid" and sys.stdout.isatty())
    try:
        tool = import_module(f"widemargin.compat.{name.removeprefix('svm-')}")
        end_start_up()
        if words in ([], ["-h"]) or "--help" in words:
            print(tool.USAGE)
            context.exit(0 if "--help" in words else _FAILURE)
        with progress_bar(hidden=is_hidden) as show, reporting(partial(show, name)):
            lines = tool.run(words)
        print(*(f"{line}\n" for line in lines), sep="", end="", flush=True)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        context.exit(_BROKEN_PIPE)
    except UsageError as error:
        print(tool.USAGE, flush=True)
        print_message("Error", str(error))
    except (OSError, ValueError) as error:
        print_message("Error", str(error))
    except MemoryError:
        print_message("Error", "There is not enough memory. Use fewer rows, or a smaller -m.")
    else:
        return
    context.exit(_FAILURE)


# -h is one of svm-train's flags, so Click passes on every word.
_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
COMMANDS = [
    click.Command(name, _SETTINGS, _command, short_help=text) for name, text in _TOOLS.items()
]
