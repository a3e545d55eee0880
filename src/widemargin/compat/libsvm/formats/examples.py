"""A data file as LIBSVM's tools see it: numeric labels, and features under their own indices."""

from dataclasses import dataclass
from pathlib import Path
from typing import SupportsIndex

import numpy as np
from scipy.sparse import csr_array

from widemargin.compat.libsvm.formats.text import by_index, finite_number, open_text
from widemargin.data.formats.libsvm import parse_libsvm
from widemargin.data.phrases import quoted
from widemargin.data.source import Source
from widemargin.engine.rows import Floats
from widemargin.errors import InputError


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
