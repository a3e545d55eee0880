"""Amounts of memory, as people write them."""

import re

from widemargin.errors import InputError

_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def parse_bytes(text: str) -> float:
    size = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmgt])(?:i?b)?", text.strip().lower())
    if size is None or float(size[1]) == 0:
        raise InputError(f"{text!r} is not an amount of memory. Write it as 500MB or 2GB.")
    return float(size[1]) * _BYTES[size[2]]
