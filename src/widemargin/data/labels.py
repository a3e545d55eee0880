"""Labels as they are written, to labels as values."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.phrases import listed, quoted
from widemargin.data.words import FALSE, NUMBER, NUMBER_GAPS, TRUE, alike, near_misses, tidied
from widemargin.errors import InputError

_LEADING_ZERO = re.compile(r"0[0-9]+")
_LARGEST_EXACT = 2**53
_LONGEST = 1000


def parse_labels(
    cells: Sequence[str], place: Callable[[int], str], *, as_text: bool = False
) -> tuple[NDArray[Any], list[str]]:
    """The labels in `cells`, and notes on them. `place` names a row for an error.

    They are truth values or numbers if every cell is one. Codes such as 007 and whole numbers too
    long for a float stay text, since as numbers they would change.
    """
    spellings = {cell: tidied(cell) for cell in dict.fromkeys(cells)}
    distinct = list(dict.fromkeys(spellings.values()))
    words = [label for label in distinct if not NUMBER.fullmatch(label)]
    numeric = len(words) < len(distinct) and all(word.lower() in NUMBER_GAPS for word in words)
    for cell, label in spellings.items():
        if label in ("", "?") or (numeric and not as_text and label in words):
            raise InputError(
                f"{place(cells.index(cell))}: the label is missing ({quoted(label)}). "
                "Fill it in, or remove the row."
            )
        if "\n" in label or len(label) > _LONGEST:
            raise InputError(
                f"{place(cells.index(cell))}: the label {quoted(label)} runs over several lines "
                f"or past {_LONGEST:,} characters. Look for a quote that is never closed."
            )

    notes = [
        f"The labels {listed(group)} differ only in spaces or Unicode form, and are read as one."
        for group in alike(spellings, tidied)
    ]
    if not as_text and {label.lower() for label in distinct} <= {TRUE[0], FALSE[0]}:
        return np.array([spellings[cell].lower() == TRUE[0] for cell in cells]), []
    if as_text or words or not all(map(_survives_as_number, distinct)):
        notes += [
            f"The labels {listed(group)} differ only in case or spaces, and are kept apart."
            for group in near_misses(distinct)
        ]
        if not as_text and 0 < len(words) < len(distinct):
            notes.append(f"Some labels are numbers, but not {listed(words)}, so all are text.")
        return np.array([spellings[cell] for cell in cells]), notes

    notes += [
        f"The labels {listed(group)} are the same number, and are read as one."
        for group in alike(distinct, float)
    ]
    values = {cell: float(label) for cell, label in spellings.items()}
    return numeric_labels(np.array([values[cell] for cell in cells])), notes


def numeric_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Finite labels as int64 if all are whole, and otherwise as float64. Truth values stay."""
    if values.dtype == bool:
        return values
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    whole = np.array_equal(values, np.trunc(values)) and np.all(np.abs(values) < _LARGEST_EXACT)
    return values.astype(np.int64 if whole else np.float64)


def _survives_as_number(label: str) -> bool:
    if _LEADING_ZERO.fullmatch(label) or not math.isfinite(float(label)):
        return False
    return not label.lstrip("+-").isdigit() or abs(float(label)) < _LARGEST_EXACT
