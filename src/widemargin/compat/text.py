"""LIBSVM's data files, and what its model and range files share with them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.data.formats.libsvm import SparseRows, parse_libsvm
from widemargin.data.phrases import quoted
from widemargin.data.source import Source, open_source
from widemargin.data.words import NUMBER
from widemargin.engine.rows import Floats, Rows
from widemargin.errors import InputError

LARGEST_LABEL = 2**31 - 1
"""LIBSVM keeps a class's label in a C int."""
# With this share of its cells filled, a matrix is quicker to work on when dense. Empirical.
_DENSE_SHARE = 0.1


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


def finite_numbers(words: Iterable[str]) -> list[float]:
    """Empty unless every word is one."""
    values = [float(word) if NUMBER.fullmatch(word) else math.nan for word in words]
    return values if all(map(math.isfinite, values)) else []


def are_labels(values: Floats) -> NDArray[np.bool]:
    """Which numbers can name a class."""
    return np.asarray((values == np.trunc(values)) & (np.abs(values) <= LARGEST_LABEL))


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


@dataclass(frozen=True, eq=False)
class Examples:
    name: str
    """Of the file, or of the argument that held the rows."""
    X: csr_array
    """Column j is index j, so column 0 is usually empty."""
    y: Floats
    lines: list[int] | None = None
    """Each row's line, if they are from a file."""

    def fault(self, row: SupportsIndex, complaint: str) -> InputError:
        place = f", line {self.lines[row]}" if self.lines else f"[{row}]"
        return InputError(f"{self.name}{place}: {complaint}")

    def require(self, is_sound: NDArray[np.bool], complaint: str) -> None:
        """Complain of the first row that is not sound."""
        if not is_sound.all():
            raise self.fault(is_sound.argmin(), complaint)


def read_examples(path: Path) -> Examples:
    return parse_examples(open_text(path, "a data file in LIBSVM's format"))


def parse_examples(source: Source) -> Examples:
    rows = parse_libsvm(source)
    values = {label: (finite_numbers([label]) or [np.nan])[0] for label in set(rows.labels)}
    y = np.array([values[label] for label in rows.labels])
    examples = Examples(str(source), by_index(rows), y, rows.lines)
    if np.isnan(y).any():
        row = np.isnan(y).argmax()
        label = rows.labels[row]
        cause = f"the label {quoted(label)} is not a number" if label else "the label is missing"
        remedy = "Write each row as in '1 1:0.5 2:3', with any label where it is unknown."
        remedy += " For a table, use widemargin tune." * ("," in label and not examples.X.nnz)
        raise examples.fault(row, f"{cause}. {remedy}")
    return examples


def compacted(*matrices: csr_array) -> list[Rows]:
    """CSR matrices of any widths, on just the columns that some row of theirs uses."""
    is_used = np.zeros(max(X.shape[1] for X in matrices), bool)
    for X in matrices:
        is_used[X.indices] = True
    places, width = np.cumsum(is_used, dtype=np.int32) - 1, max(int(is_used.sum()), 1)
    narrow = [
        csr_array((X.data, places[X.indices], X.indptr), (X.shape[0], width)) for X in matrices
    ]
    return [X.toarray() if X.nnz >= _DENSE_SHARE * X.shape[0] * width else X for X in narrow]


def serial_numbers(X: csr_array) -> Floats:
    """With a precomputed kernel, each training row's value at index 0: the index of its column."""
    return np.asarray(X[:, [0]].toarray()[:, 0])


def kernel_values(examples: Examples, serials: Floats) -> Floats:
    """Each row's precomputed kernel against the training rows with these serial numbers."""
    X = examples.X
    last_indices = np.where(np.diff(X.indptr) > 0, np.r_[0, X.indices][X.indptr[1:]], 0)
    examples.require(
        last_indices >= (highest := serials.max(initial=0)),
        f"its kernel values stop before index {highest:,.0f}. With a precomputed kernel, "
        "give a value for every training row, zeros too.",
    )
    return np.asarray(X[:, serials.astype(np.intp)].toarray())
