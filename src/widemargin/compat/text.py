"""What LIBSVM's data, model and range files share: numbers, and lines of index:value."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.data.formats.libsvm import SparseRows
from widemargin.data.source import Source, open_source
from widemargin.data.words import NUMBER
from widemargin.engine.rows import Floats
from widemargin.errors import InputError

LARGEST_LABEL = 2**31 - 1
"""LIBSVM keeps a class's label in a C int."""


def open_text(path: Path, kind: str) -> Source:
    """Read a file that must be text. `kind` says what it should hold."""
    source = open_source(path)
    try:
        _ = source.text
    except InputError:
        raise InputError(f"{path}: is not text. Give {kind}, as ASCII or UTF-8.") from None
    return source


def worded_lines(source: Source) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line that has more than a comment."""
    lines = (line for block in source.blocks() for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if words := line.partition("#")[0].split():
            yield number, words


def finite_number(word: str) -> float | None:
    return value if NUMBER.fullmatch(word) and math.isfinite(value := float(word)) else None


def are_labels(values: Floats) -> NDArray[np.bool]:
    """Which numbers can name a class."""
    fits: NDArray[np.bool] = (values == np.trunc(values)) & (np.abs(values) <= LARGEST_LABEL)
    return fits


def spelled(values: Iterable[float]) -> str:
    """Numbers with LIBSVM's 17 digits, which read back exactly."""
    return " ".join(f"{value + 0.0:.17g}" for value in values)


def by_index(rows: SparseRows) -> csr_array:
    """The rows as CSR, in which column j is index j."""
    shape = len(rows.labels), int(rows.indices.max(initial=0)) + 1
    return csr_array((rows.values, rows.indices, rows.indptr), shape)


def format_rows(heads: Iterable[str], X: csr_array, style: str = "%r") -> Iterator[bytes]:
    """A line for each row of a CSR matrix: its head, then its values in this printf style."""
    for head, (start, stop) in zip(heads, pairwise(X.indptr.tolist()), strict=True):
        fields: list[float] = [0] * (2 * (stop - start))
        fields[::2], fields[1::2] = X.indices[start:stop].tolist(), X.data[start:stop].tolist()
        features = f"%d:{style} " * (stop - start) % tuple(fields)
        yield f"{head} {features.replace('.0 ', ' ')}\n".encode()
