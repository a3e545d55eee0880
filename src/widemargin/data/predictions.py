"""Write predictions as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.records import RowIds
from widemargin.data.source import open_source
from widemargin.data.words import NUMBER
from widemargin.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")

Columns = list[tuple[str, Sequence[str]]]


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for the rows of a file."""

    labels: NDArray[Any]
    ids: RowIds | None = None
    probabilities: NDArray[Any] | None = None
    """One column for each of `classes`."""
    classes: NDArray[Any] | None = None
    further: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """More columns by name, such as an interval's ends."""


def write_predictions(
    batches: Predictions | Iterable[Predictions],
    destination: str | PathLike[str] | TextIO,
    *,
    kaggle: bool = False,
    like: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    verbatim: bool = False,
) -> list[str]:
    """Write CSV to a stream, or to a UTF-8 file that appears whole or not at all.

    The columns are any ids, `prediction`, any probabilities and any further columns. `kaggle` gives
    `ImageId,Label`. `like` names a sample submission, in `encoding`, whose columns to follow.
    Only that needs all the batches at once.

    Unless `verbatim`, text that a spreadsheet would run is defused. Returns a warning if any was.
    """
    batches = [batches] if isinstance(batches, Predictions) else batches
    if like is None:
        tables = _own_columns(batches, kaggle=kaggle)
    else:
        tables = iter([_sample_columns(_joined(list(batches)), like, encoding)])
    guard = _Guard()
    texts = _csv(tables, str if verbatim else guard)
    if isinstance(destination, str | PathLike):
        with atomic_write(destination) as file:
            file.writelines(text.encode() for text in texts)
    else:
        destination.writelines(texts)
    return guard.warnings()


def _joined(batches: Sequence[Predictions]) -> Predictions:
    shares = [batch.probabilities for batch in batches if batch.probabilities is not None]
    return Predictions(
        np.concatenate([batch.labels for batch in batches]),
        RowIds.joined([batch.ids for batch in batches]),
        np.concatenate(shares) if shares else None,
        batches[0].classes,
    )


def _own_columns(batches: Iterable[Predictions], *, kaggle: bool) -> Iterator[Columns]:
    """The first batch decides whether there are ids."""
    done, id_name = 0, None
    for batch in batches:
        count, ids = len(batch.labels), batch.ids
        if not done:
            id_name = "ImageId" if kaggle else ids and ids.name
        columns: Columns = [("Label" if kaggle else "prediction", _texts(batch.labels))]
        if id_name:
            stand_ins = _texts(done + 1 + np.arange(count)) if kaggle else [""] * count
            columns.insert(0, (id_name, ids.values if ids else stand_ins))
        columns += [(f"probability_{name}", cells) for name, cells in _probabilities(batch)]
        yield columns + [(name, _texts(values)) for name, values in batch.further.items()]
        done += count


def _csv(tables: Iterable[Columns], written: Callable[[str], str]) -> Iterator[str]:
    for number, columns in enumerate(tables):
        header = [[name for name, _ in columns]] if number == 0 else []
        rows = chain(header, zip(*(cells for _, cells in columns), strict=True))
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(written, row) for row in rows)
        yield text.getvalue()


class _Guard:
    """Makes cells inert, and counts those that this changes."""

    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def __call__(self, cell: str) -> str:
        if (inert := _inert(cell)) != cell:
            self._count, self._first = self._count + 1, self._first or cell
        return inert

    def warnings(self) -> list[str]:
        return [
            f"{counted(self._count, 'cell')} that a spreadsheet or a terminal could run "
            f"{'was' if self._count == 1 else 'were'} changed: {quoted(self._first)} is written "
            f"as {quoted(_inert(self._first))}. For a submission, use predict --verbatim."
        ] * (self._count > 0)


def _inert(cell: str) -> str:
    """A cell that no spreadsheet will run and no terminal will obey."""
    if not cell.isprintable():
        cell = "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in cell)
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) and len(cell) > 1
    return f"'{cell}" if is_formula and not NUMBER.fullmatch(cell) else cell


def _texts(values: NDArray[Any]) -> list[str]:
    """Values in their shortest exact form, and whole numbers without a point."""
    return [
        repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
        for value in values.tolist()
    ]


def _probabilities(predictions: Predictions) -> Columns:
    if predictions.probabilities is None or predictions.classes is None:
        return []
    cells = map(_texts, predictions.probabilities.T)
    return list(zip(_texts(predictions.classes), cells, strict=True))


def _sample_columns(predictions: Predictions, path: str | PathLike[str], encoding: str) -> Columns:
    """The sample's header and ids, with our answers in the place of its own."""
    from widemargin.data.tables.dialect import sniff

    records = [record.cells for record in sniff(open_source(path, encoding)).records()]
    if not records:
        raise InputError(f"{path}: has no header. Give the competition's sample submission.")
    names = [name for name in records[0] if name]
    if len(records) - 1 != len(predictions.labels):
        raise InputError(
            f"{path}: has {counted(len(records) - 1, 'row')} under its header, but there are "
            f"{counted(len(predictions.labels), 'prediction')}. Give the sample submission that "
            "belongs to this data."
        )
    if len(names) == 1:
        return [(names[0], _texts(predictions.labels))]

    ids = predictions.ids
    folded = [name.casefold() for name in names]
    at = folded.index(ids.name.casefold()) if ids and ids.name.casefold() in folded else 0
    sample_ids = [row[at] if at < len(row) else "" for row in records[1:]]
    order = _order(path, sample_ids, ids, named=bool(ids and ids.name.casefold() in folded))
    answers = _answers(path, predictions, names[:at] + names[at + 1 :])
    columns: Columns = [(name, [cells[row] for row in order]) for name, cells in answers]
    columns.insert(at, (names[at], sample_ids))
    return columns


def _order(
    path: str | PathLike[str], sample_ids: list[str], ids: RowIds | None, *, named: bool
) -> Sequence[int]:
    """For each row of the sample, the row of the data that has its id."""
    if ids is None or list(ids.values) == sample_ids:
        return range(len(sample_ids))
    rows = {value: row for row, value in enumerate(ids.values)}
    if len(rows) == len(sample_ids) and rows.keys() == set(sample_ids):
        return [rows[value] for value in sample_ids]
    if not named:
        return range(len(sample_ids))
    raise InputError(
        f"{path}: its ids are not those in the data's column {quoted(ids.name)}. "
        "Give the sample submission that belongs to this data."
    )


def _answers(path: str | PathLike[str], predictions: Predictions, names: list[str]) -> Columns:
    """A label for a single column, or a probability for the class that each column names."""
    probabilities = _probabilities(predictions)
    if len(names) == 1 and not probabilities:
        return [(names[0], _texts(predictions.labels))]
    if len(names) == 1 and len(probabilities) == 2:
        return [(names[0], probabilities[1][1])]
    if not probabilities:
        raise InputError(
            f"{path}: has several columns to fill ({listed(names)}). "
            "If they are the classes' probabilities, add --proba."
        )
    by_class = dict(probabilities)
    classes = [_class_named(name, by_class) for name in names]
    if set(classes) != set(by_class):
        raise InputError(
            f"{path}: its columns {listed(names)} do not name the classes "
            f"{listed(list(by_class))}. Rename them, or leave out --proba."
        )
    return [(name, by_class[class_]) for name, class_ in zip(names, classes, strict=True)]


def _class_named(column: str, classes: Iterable[str]) -> str:
    """The longest class that a name such as "Class_3" ends with."""
    return max((name for name in classes if column.endswith(name)), key=len, default="")
