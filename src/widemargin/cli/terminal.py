"""Writing to the terminal, so that text from a user's file stays text."""

import io
import json
import sys
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console

# Controls, lone surrogates, and the line and paragraph separators.
_UNPRINTABLE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These reverse the rest of the line. Other format characters, such as joiners, belong to scripts.
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """Spell out each character that a terminal would obey instead of showing."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNPRINTABLE_CATEGORIES
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        else character
        for character in text
    )


def escape_unencodable() -> None:
    """Have standard output spell out what its encoding lacks, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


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
