"""The command line. `commands.py` has the flags, and each command a file that calls and prints."""

import io
import shlex
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial

import click

from widemargin import __version__
from widemargin.cli import commands, libsvm
from widemargin.cli.startup import prepare_process
from widemargin.cli.terminal import print_message
from widemargin.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which a newcomer needs them."""
        return list(self.commands)


app = _Commands(
    commands=[*commands.COMMANDS, *libsvm.COMMANDS],
    help="Find the best kernel model for a labelled file. Start with demo, or with tune.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, message="widemargin %(version)s")(app)


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Its context's `obj` is the command line."""
    if args is None:
        args = libsvm.linked_arguments()
        prepare_process()
    typed = sys.argv[1:] if args is None else args
    if isinstance(sys.stdout, io.TextIOWrapper):  # Spell out what its encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    warn_once = cache(partial(print_message, "Warning"))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        try:
            line = shlex.join(["widemargin", *typed])
            return int(app(args, "widemargin", standalone_mode=False, obj=line) or 0)
        except SystemExit as stop:  # Click's, when a pipe is closed.
            return int(stop.code or 0)
        except (KeyboardInterrupt, click.Abort):
            return INTERRUPTED
        except click.UsageError as error:
            error.show()
        except InputError as error:
            for line in str(error).split("\n"):  # Each column at fault has its own.
                print_message("Error", line)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            print_message("Error", f"{place}{error.strerror or error}.")
    return BAD_INPUT
