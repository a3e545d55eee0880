"""The command line. One file for each command: it parses, calls and prints.

`--help` must stay quick, so a command imports NumPy, scikit-learn and Rich inside its body.
"""

import shlex
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated

import typer

from widemargin import __version__
from widemargin.cli import demo, export, inspect, libsvm, predict, study, train, tune
from widemargin.cli.startup import prepare_process
from widemargin.cli.terminal import escape_unencodable, print_message
from widemargin.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130

# Plain help, because drawing it with Rich would double the time it takes.
app = typer.Typer(
    rich_markup_mode=None,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo.demo, tune.tune, train.train, predict.predict, inspect.inspect, study.study):
    app.command()(command)
app.command()(export.export)
libsvm.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"widemargin {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", help="Show the version and exit.", callback=_print_version)


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Find the best kernel model for a labelled file. Start with demo, or with tune."""


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Its context's `obj` is the command line."""
    if args is None:
        args = libsvm.linked_arguments()
        prepare_process()
    typed = sys.argv[1:] if args is None else args
    escape_unencodable()
    warn_once = cache(partial(print_message, "Warning"))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        try:
            app(args=args, prog_name="widemargin", obj=shlex.join(["widemargin", *typed]))
        except SystemExit as stop:
            return int(stop.code or 0)
        except KeyboardInterrupt:
            return INTERRUPTED
        except InputError as error:
            for line in str(error).split("\n"):  # Each column at fault has its own.
                print_message("Error", line)
            return BAD_INPUT
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            print_message("Error", f"{place}{error.strerror or error}.")
            return BAD_INPUT
    return 0
