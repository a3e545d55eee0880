"""Labels: checked, and taken as classes or as a quantity to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.data.cells import Cells
from widemargin.data.fields import Kind, Overrides
from widemargin.data.frames import infer_table
from widemargin.data.inference import kind_of
from widemargin.data.levels import respellings
from widemargin.data.limits import MAX_CLASSES
from widemargin.data.phrases import listed, quoted
from widemargin.data.words import NUMBER
from widemargin.errors import InputError
from widemargin.tuning.task import is_quantity

# With this few rows or classes, labels that seldom repeat may still be classes.
_FEW = 20
_LARGEST_TARGET = 1e100


@dataclass(frozen=True, eq=False)
class Classes:
    """The training labels of classification."""

    task: ClassVar = "classification"

    values: NDArray[Any]
    """The distinct labels, sorted, in the form that the model predicts."""
    codes: NDArray[np.intp]
    """For each row, its position in `values`."""
    inferred: bool = False
    """Whether the values chose the task, and not the user."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(label_text(self.values).tolist())

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes)

    @property
    def y(self) -> NDArray[Any]:
        """What the final model is fitted to."""
        labels: NDArray[Any] = self.values[self.codes]
        return labels

    @property
    def searched(self) -> NDArray[Any]:
        """What the candidates are fitted to."""
        return self.codes


@dataclass(frozen=True, eq=False)
class Targets:
    """The training labels of regression."""

    task: ClassVar = "regression"

    y: NDArray[np.float64]
    inferred: bool = False
    """Whether the values chose the task, and not the user."""

    @property
    def unit(self) -> float:
        """The standard deviation, rounded. An SVR's C, epsilon and tolerance are in this unit."""
        return float(f"{self.y.std():.2g}")

    @property
    def codes(self) -> NDArray[np.intp]:
        """To folds and samples, all the rows are of one class."""
        return np.zeros(len(self.y), np.intp)

    @property
    def searched(self) -> NDArray[Any]:
        return self.y


Labels = Classes | Targets


def label_text(labels: NDArray[Any]) -> NDArray[np.str_]:
    """Spell labels so that 1 and 1.0 agree, whichever file or array each came from."""
    distinct, codes = np.unique(labels, return_inverse=True)
    names = [
        str(int(label) if isinstance(label, np.floating | float) and label % 1 == 0 else label)
        for label in distinct
    ]
    return np.array(names, dtype=str)[codes]


def check_labels(
    y: ArrayLike | None, n_rows: int, source: str
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The labels, and the rows that they belong to: those in which the label is not missing."""
    if y is None:
        raise InputError(f"{source} has no labels. Name the column or the file that holds them.")
    labels = np.asarray(y)
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise InputError(
            f"{source} has {n_rows:,} rows, but its labels have the shape {labels.shape}. "
            "Give one label for each row."
        )
    labels = labels.ravel()
    if isinstance(y, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(y).ravel()
    elif labels.dtype == object:
        missing = np.array([not isinstance(label, str) and _is_void(label) for label in labels])
    else:
        missing = np.isnan(labels) if labels.dtype.kind == "f" else np.zeros(n_rows, bool)
    rows = np.flatnonzero(~missing)
    labels = np.array(labels[rows].tolist()) if labels.dtype == object else labels[rows]
    if not len(rows):
        raise InputError(f"{source} has no label in any row. Check which column is the label.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        row = rows[np.isinf(labels).argmax()]
        raise InputError(f"{source} has an infinite label in row {row + 1}. Correct it.")
    return _as_amounts(labels, source), rows


def _as_amounts(labels: NDArray[Any], source: str) -> NDArray[Any]:
    """Text such as "$1,200" as numbers, as in a file. Other labels stay as they are."""
    if labels.dtype.kind != "U" or len(set(labels[:1000])) <= _FEW:
        return labels
    cells = Cells.from_values(labels)
    if cells.numbers is not None or kind_of(cells) is not Kind.NUMBER:
        return labels
    return infer_table(labels[:, None], Overrides(), f"{source}'s labels")[0].columns[0]


def respelled(labels: NDArray[Any], classes: Sequence[str]) -> NDArray[np.str_]:
    """Test labels as text, with "TRUE" or "cat." written as the model's class is."""
    distinct, codes = np.unique(label_text(labels), return_inverse=True)
    known = respellings(distinct.tolist(), classes)
    return np.array([known.get(name, name) for name in distinct.tolist()], str)[codes]


def class_position(given: object, classes: Sequence[str], option: str, source: str) -> int:
    """Of the class that an option names."""
    if (name := respelled(np.array([given]), classes).item()) not in classes:
        raise InputError(
            f"{option} names the class {name!r}, which {source} does not have. "
            f"Give one of {listed(classes, 10)}."
        )
    return classes.index(name)


def check_groups(groups: ArrayLike, n_rows: int, source: str) -> NDArray[np.intp]:
    """Each row's group as a number from 0."""
    given = np.asarray(groups, object)
    if given.shape != (n_rows,):
        raise InputError(
            f"{source} has {n_rows:,} rows, but its groups have the shape {given.shape}. "
            "Give one group for each row."
        )
    names = Cells.from_values(given).texts.to_pylist()
    if "" in names:
        raise InputError(
            f"{source} has no group in row {names.index('') + 1}. Fill it in, or remove the row."
        )
    if len(set(names)) < 2:
        raise InputError(f"{source} has a single group. Check which column holds the groups.")
    return np.unique(np.array(names, object), return_inverse=True)[1]


def labels_of_part(labels: Labels, rows: NDArray[np.intp], source: str) -> Labels:
    if isinstance(labels, Targets):
        return _find_targets(labels.y[rows], labels.inferred, source)
    classes = Classes(*np.unique(labels.y[rows], return_inverse=True))
    _check_class_count(classes, source)
    return classes


def _is_void(label: Any) -> bool:
    try:
        return bool(np.isnan(label))
    except TypeError:
        return True


def as_numbers(labels: NDArray[Any], source: str) -> NDArray[np.float64]:
    for row, label in enumerate(labels.tolist() if labels.dtype.kind not in "biuf" else ()):
        if not NUMBER.fullmatch(str(label)):
            raise InputError(
                f"{source} has the label {quoted(str(label))} in row {row + 1}, but regression "
                "needs numbers. Check which column is the label."
            )
    return labels.astype(np.float64)


def interpret_labels(
    labels: NDArray[Any], task: str | None, source: str, hint: str | None = None
) -> Labels:
    """Without a task, the values choose. The `hint` of other options settles whole numbers."""
    if task not in (None, Classes.task, Targets.task):
        raise InputError(f"task cannot be {task!r}. Give {Classes.task} or {Targets.task}.")
    fractional = labels.dtype.kind == "f" and bool(np.any(labels % 1))
    inferred = task is None and labels.dtype.kind in "iuf"
    if inferred and hint and (not fractional or len(np.unique(labels)) <= _FEW):
        task, inferred = hint, False
    elif inferred and is_quantity(labels) and not _numbers_the_rows(labels):
        task = Targets.task
    if task == Targets.task:
        return _find_targets(as_numbers(labels, source), inferred, source)
    # scikit-learn takes fractions for a regression target, so as classes they become text.
    values, codes = np.unique(label_text(labels) if fractional else labels, return_inverse=True)
    classes = Classes(values, codes, inferred)
    _refuse_lone_labels(classes, source)
    _check_class_count(classes, source)
    return classes


def task_notes(labels: Labels) -> list[str]:
    """What was chosen from the values, where the other task was possible."""
    n_levels = len(np.unique(labels.searched))
    if not labels.inferred or n_levels <= 2:
        return []
    found = f"The labels are {n_levels:,} different numbers"
    if isinstance(labels, Targets):
        return [f"{found}, so this is regression. If they are classes, give --task classification."]
    return [f"{found}, and are taken as classes. For a quantity, give --task regression."]


def _numbers_the_rows(labels: NDArray[Any]) -> bool:
    return bool(len(labels) > _FEW and np.all(np.diff(np.sort(labels)) == 1))


def _find_targets(y: NDArray[np.float64], inferred: bool, source: str) -> Targets:
    if y.min() == y.max():
        raise InputError(
            f"{source} has nothing to predict: every label is {y[0]:g}. "
            "Check which column is the label."
        )
    if not (np.abs(y).max() < _LARGEST_TARGET and y.std() > 1 / _LARGEST_TARGET):
        raise InputError(
            f"{source} has labels from {y.min():g} to {y.max():g}, whose squares are out of "
            "range. Give them in another unit."
        )
    return Targets(y, inferred)


def _check_class_count(classes: Classes, source: str) -> None:
    if len(classes.values) < 2:
        raise InputError(
            f"{source} has one class only: every label is {classes.names[0]!r}. "
            "Add rows of another class, or check which column is the label."
        )
    if len(classes.values) > MAX_CLASSES:
        raise InputError(
            f"{source} has {len(classes.values):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check which column is the label, or give --task regression for a quantity."
        )


def _refuse_lone_labels(classes: Classes, source: str) -> None:
    n_rows, n_classes = len(classes.codes), len(classes.values)
    if n_rows > _FEW and np.sum(classes.sizes == 1) > n_rows / 2:
        raise InputError(
            f"{source} has {n_classes:,} different labels in {n_rows:,} rows. This looks like "
            "regression or an id column. Take the labels from a column of classes, or give "
            "--task regression to predict them as a quantity."
        )
