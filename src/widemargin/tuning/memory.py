"""Amounts of memory, as people write them."""

import re

from widemargin.errors import InputError

_MEGABYTES = {"k": 2.0**-10, "m": 1.0, "g": 2.0**10, "t": 2.0**20}


def megabytes(text: str) -> float:
    size = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmgt])(?:i?b)?", text.strip().lower())
    if size is None or float(size[1]) == 0:
        raise InputError(f"{text!r} is not an amount of memory. Write it as 500MB or 2GB.")
    return float(size[1]) * _MEGABYTES[size[2]]
