"""The labels of later rows, set against those that a model was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.in_memory import label_columns
from widemargin.data.levels import respellings
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import Dataset
from widemargin.data.words import NUMBER
from widemargin.errors import InputError


def label_text(labels: NDArray[Any]) -> NDArray[np.str_]:
    """Spell labels so that 1 and 1.0 agree, whichever file or array each came from."""
    distinct, codes = np.unique(labels, return_inverse=True)
    names = (int(x) if isinstance(x, np.floating | float) and x % 1 == 0 else x for x in distinct)
    return np.array([*map(str, names)], str)[codes]


def respelled(labels: NDArray[Any], classes: Sequence[str]) -> NDArray[np.str_]:
    """Test labels as text, with "TRUE" or "cat." written as the model's class is."""
    distinct, codes = np.unique(label_text(labels), return_inverse=True)
    known = respellings(distinct.tolist(), classes)
    return np.array([known.get(name, name) for name in distinct.tolist()], str)[codes]


def class_position(given: object, classes: Sequence[str], option: str, source: str) -> int:
    """Of the class that an option names."""
    return exact_position(respelled(np.array([given]), classes).item(), classes, option, source)


def exact_position(name: str, classes: Sequence[str], option: str, source: str) -> int:
    if name not in classes:
        raise InputError(
            f"{option} names the class {name!r}, which {source} does not have. "
            f"Give one of {listed(classes, 10)}."
        )
    return classes.index(name)


def as_numbers(labels: NDArray[Any], source: str) -> NDArray[np.float64]:
    for row, label in enumerate(labels.tolist() if labels.dtype.kind not in "biuf" else ()):
        if not NUMBER.fullmatch(str(label)):
            raise InputError(
                f"{source} has the label {quoted(str(label))} in row {row + 1}, but regression "
                "needs numbers. Check which column is the label."
            )
    return labels.astype(np.float64)


def unseen_classes(known: Sequence[str], counts: Mapping[str, int], source: str) -> list[str]:
    """A warning, if there are any. `counts` says how many rows have each label."""
    unseen = sorted(counts.keys() - set(known))
    if not unseen:
        return []
    others = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
    warning = (
        f"{source} has the label {unseen[0]!r}{others}, which the training data lacks. "
        "Those rows count as errors."
    )
    if (n_unseen := sum(counts[label] for label in unseen)) > (n_rows := sum(counts.values())) / 2:
        warning += (
            f" They are {n_unseen:,} of {n_rows:,}, so the score says little. The model's labels "
            f"are {listed(known)}: check their spelling, and which column is the label."
        )
    return [warning]


def by_target(data: Dataset, count: int) -> list[Dataset]:
    """The data under each of its labels. A row that lacks one of them lacks all."""
    if count == 1 or data.y is None:
        return [data] * count
    if data.y.shape[1:] != (count,):
        raise InputError(f"{data.source} must have the {count} labels of the training data.")
    lacks = np.ma.getmaskarray(data.y).any(axis=1)
    return [replace(data, y=np.ma.array(y, mask=lacks)) for y in label_columns(data.y).values()]
