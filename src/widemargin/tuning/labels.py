"""Class labels: checked, numbered, and compared as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.errors import InputError

# With this few rows or classes, labels that seldom repeat may still be classes.
_FEW = 20


@dataclass(frozen=True, eq=False)
class Classes:
    """The training labels."""

    values: NDArray[Any]
    """The distinct labels, sorted, in the form that the model predicts."""
    codes: NDArray[np.intp]
    """For each row, its position in `values`."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(label_text(self.values).tolist())


def label_text(labels: NDArray[Any]) -> NDArray[np.str_]:
    """Spell labels so that 1 and 1.0 agree, whichever file or array each came from."""
    distinct, codes = np.unique(labels, return_inverse=True)
    names = [
        str(int(label) if isinstance(label, np.floating | float) and label % 1 == 0 else label)
        for label in distinct
    ]
    return np.array(names, dtype=str)[codes]


def check_labels(y: ArrayLike | None, n_rows: int, source: str) -> NDArray[Any]:
    if y is None:
        raise InputError(f"{source} has no labels. Name the column or the file that holds them.")
    labels = np.asarray(y)
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise InputError(
            f"{source} has {n_rows:,} rows, but its labels have the shape {labels.shape}. "
            "Give one label for each row."
        )
    labels = labels.ravel()
    if labels.dtype == object:
        missing = np.array([not isinstance(label, str) and _is_void(label) for label in labels])
        labels = np.array(labels.tolist())
    else:
        missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else np.zeros(n_rows, bool)
    if missing.any():
        raise InputError(
            f"{source} has no label in row {missing.argmax() + 1}. Fill it in, or remove the row."
        )
    return labels


def _is_void(label: Any) -> bool:
    try:
        return not np.isfinite(label)
    except TypeError:
        return True


def find_classes(labels: NDArray[Any], source: str) -> Classes:
    """Number the classes, and refuse labels that cannot be classes."""
    fractional = labels.dtype.kind == "f" and bool(np.any(labels % 1))
    # scikit-learn takes fractions for a regression target, so as classes they become text.
    values, codes, counts = np.unique(
        label_text(labels) if fractional else labels, return_inverse=True, return_counts=True
    )
    classes = Classes(values, codes)
    if len(values) < 2:
        raise InputError(
            f"{source} has one class only: every label is {classes.names[0]!r}. "
            "Add rows of another class, or check which column is the label."
        )
    mostly_unique = len(labels) > _FEW and np.sum(counts == 1) > len(labels) / 2
    if mostly_unique or (fractional and len(values) > _FEW):
        raise InputError(
            f"{source} has {len(values):,} different labels in {len(labels):,} rows. This looks "
            "like regression or an id column. Take the labels from a column of classes."
        )
    return classes
