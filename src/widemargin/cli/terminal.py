"""Writing to the terminal, so that text from a user's file stays text."""

import json
import sys
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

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


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_message(kind: str, text: str) -> None:
    """Print an error, a warning or a note on standard error."""
    print(f"{kind}: {printable(text)}", file=sys.stderr)


def print_json(summary: Mapping[str, Any]) -> None:
    print(json.dumps(summary, allow_nan=False))
