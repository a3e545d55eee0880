"""Options that every kind of work shares."""

import re
from typing import Annotated

import typer

_MEGABYTES = {"k": 2.0**-10, "m": 1.0, "g": 2.0**10, "t": 2.0**20}


def _megabytes(text: str) -> float:
    size = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmgt])(?:i?b)?", text.strip().lower())
    if size is None or float(size[1]) == 0:
        raise typer.BadParameter(f"{text!r} is not a size. Write it as 500MB or 2GB.")
    return float(size[1]) * _MEGABYTES[size[2]]


Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="Threads to use. [default: every core]"),
]
Memory = Annotated[
    float | None,
    typer.Option(
        "--memory",
        parser=_megabytes,
        metavar="SIZE",
        help="Memory for dot products, such as 500MB or 2GB. [default: a share of what is free]",
    ),
]
"""In megabytes, as `cache_size` takes it."""
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seed of every shuffle.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the table.")]
