"""The user's own text, made fit for a message."""

from collections.abc import Callable, Sequence
from typing import Any


def quoted(text: str) -> str:
    """Text in quotes, cut short, with its control characters spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Sequence[Any], most: int = 5, show: Callable[[Any], str] = quoted) -> str:
    """The first few of some items, by default texts in quotes."""
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def prefix(target: str) -> str:
    """What comes before the names of one target's outputs. A lone target has no name."""
    return target and f"{target}_"
