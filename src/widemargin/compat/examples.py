"""A data file as LIBSVM's tools see it: numeric labels, and features under their own indices."""

from dataclasses import dataclass
from pathlib import Path
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat.text import by_index, finite_number, open_text
from widemargin.data.formats.libsvm import parse_libsvm
from widemargin.data.phrases import quoted
from widemargin.data.source import Source
from widemargin.engine.rows import Floats, Rows
from widemargin.errors import InputError

# With this share of its cells filled, a matrix is quicker to work on when dense. Empirical.
_DENSE_SHARE = 0.1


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


def read_examples(path: Path) -> Examples:
    return parse_examples(open_text(path, "a data file in LIBSVM's format"))


def parse_examples(source: Source) -> Examples:
    rows = parse_libsvm(source)
    values = {label: finite_number(label) for label in set(rows.labels)}
    y = np.array([values[label] for label in rows.labels], np.float64)
    examples = Examples(str(source), by_index(rows), y, rows.lines)
    if np.isnan(y).any():
        row = np.isnan(y).argmax()
        label = rows.labels[row]
        cause = f"the label {quoted(label)} is not a number" if label else "the label is missing"
        raise examples.fault(
            row, f"{cause}. Write each row as in '1 1:0.5 2:3', with any label where it is unknown."
        )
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


def serial_numbers(examples: Examples) -> NDArray[np.int32]:
    """With a precomputed kernel, each training row's value at index 0: the index of its column."""
    serials, highest = examples.X[:, [0]].toarray()[:, 0], examples.X.shape[1] - 1
    is_unsound = (serials != np.trunc(serials)) | (serials < 1) | (serials > highest)
    if is_unsound.any():
        raise examples.fault(
            is_unsound.argmax(),
            "with -t 4, a row starts with 0:N, where N is the index of its own column of kernel "
            f"values, from 1 to {highest:,}. Add or correct it.",
        )
    return np.asarray(serials, np.int32)


def kernel_values(examples: Examples, serials: NDArray[np.int32]) -> Floats:
    """Each row's precomputed kernel against the training rows with these serial numbers."""
    X = examples.X
    if len(serials) == 0:
        return np.empty((X.shape[0], 0))
    last_indices = np.where(np.diff(X.indptr) > 0, np.r_[0, X.indices][X.indptr[1:]], 0)
    if (is_short := last_indices < serials.max()).any():
        raise examples.fault(
            is_short.argmax(),
            f"its kernel values stop before index {serials.max():,}. With a precomputed kernel, "
            "give a value for every training row, zeros too.",
        )
    return np.asarray(X[:, serials].toarray())
