"""Write predictions, and any other table of users' text, as CSV that a spreadsheet cannot run."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from widemargin.data.atomic import atomic_write
from widemargin.data.formats.delimited import sniff
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.records import RowIds
from widemargin.data.source import open_source
from widemargin.data.words import NUMBER
from widemargin.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_WITHOUT_CALLS = re.compile(r"[-+@][-+/. \w]*")
"""A call, or a link to another sheet, file or program, needs some other character."""
_OPERAND = re.compile(r"(?:[A-Za-z]{1,3})?\d+|[\d.]+(?:[eE]\d*)?")
"""A cell's address, or a number."""
_ITS_OWN = "Give the sample submission that belongs to this data."

Columns = list[tuple[str, Sequence[str]]]
Predictions = tuple[Mapping[str, NDArray[Any]], RowIds | None]
"""Some rows' `prediction` and other columns, such as `low`, and their ids."""


def write_csv(
    parts: Iterable[Columns], destination: Path | TextIO, *, verbatim: bool = False
) -> list[str]:
    """Write to a stream, or to a UTF-8 file that appears whole or not at all.

    Unless `verbatim`, text that a spreadsheet would run is defused. Returns a warning if any was.
    """
    n_changed, first = 0, ""

    def guarded(cell: str) -> str:
        nonlocal n_changed, first
        if (inert := _inert(cell)) != cell:
            n_changed, first = n_changed + 1, first or cell
        return inert

    def csv_texts() -> Iterator[str]:
        for number, columns in enumerate(parts):
            header = [[name for name, _ in columns]] if number == 0 else []
            rows = chain(header, zip(*(cells for _, cells in columns), strict=True))
            writer = csv.writer(text := io.StringIO(), lineterminator="\n")
            writer.writerows(rows if verbatim else (map(guarded, row) for row in rows))
            yield text.getvalue()

    if isinstance(destination, Path):
        with atomic_write(destination) as file:
            file.writelines(text.encode() for text in csv_texts())
    else:
        destination.writelines(csv_texts())
    what = f"{counted(n_changed, 'cell')} that a spreadsheet or a terminal could run"
    example = f"{quoted(first)} is written as {quoted(_inert(first))}"
    return [f"Changed {what}: {example}. predict --verbatim changes none."] if n_changed else []


def texts(values: NDArray[Any]) -> list[str]:
    """Values in their shortest exact form, and whole numbers without a point. NaN is a gap."""
    return [
        repr(value).removesuffix(".0") * (value == value) if type(value) is float else str(value)
        for value in values.tolist()
    ]


def follows_sample(path: Path, sample: Path, encoding: str) -> bool:
    """Whether a file has the header and the ids of a sample submission."""
    names, *rows = _records(sample, encoding)
    own: list[list[str]] = []
    with path.open(encoding="utf-8", errors="replace", newline="") as file, suppress(csv.Error):
        if next(reader := csv.reader(file)) == [_inert(name) for name in names if name]:
            own = list(reader)
    pairs = zip(zip(*own, strict=False), zip(*rows, strict=False), strict=False)
    has_ids = any([*map(_inert, ours)] == [*map(_inert, theirs)] for ours, theirs in pairs)
    return len(own) == len(rows) and (has_ids or len(names) == 1)


def _inert(cell: str) -> str:
    """A cell that no spreadsheet will run and no terminal will obey."""
    if not cell.isprintable():
        cell = "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in cell)
    if not cell.lstrip().startswith(_FORMULA_STARTS) or len(cell) == 1 or NUMBER.fullmatch(cell):
        return cell
    words = re.findall(r"[\w.]+", cell)
    computes = words and all(map(_OPERAND.fullmatch, words))
    return cell if _WITHOUT_CALLS.fullmatch(cell) and not computes else f"'{cell}"


def with_ids(batches: Iterable[Predictions], kaggle: bool = False) -> Iterator[Columns]:
    """The first batch decides whether there are ids. `kaggle` has the header `ImageId,Label`."""
    done, id_name = 0, None
    for batch, ids in batches:
        names = ["Label" if kaggle and name == "prediction" else name for name in batch]
        columns: Columns = list(zip(names, map(texts, batch.values()), strict=True))
        count = len(columns[0][1])
        if not done:
            id_name = "ImageId" if kaggle else ids and ids.name
        if id_name:
            stand_ins = texts(done + 1 + np.arange(count)) if kaggle else [""] * count
            columns.insert(0, (id_name, ids.values if ids else stand_ins))
        yield columns
        done += count


def _records(sample: Path, encoding: str) -> list[list[str]]:
    if not (rows := [row.cells for row in sniff(open_source(sample, encoding)).rows()]):
        raise InputError(f"{sample}: has no header. Give the competition's sample submission.")
    return rows


def like_sample(batches: Iterable[Predictions], path: Path, encoding: str) -> list[Columns]:
    """A sample submission's header and ids, with our answers for its own, as one whole part."""
    batches = list(batches)
    parts = [ids for _, ids in batches if ids]
    values = [value for part in parts for value in part.values]
    ids = RowIds(parts[0].name, values) if len(parts) == len(batches) else None
    ours = {n: texts(np.concatenate([batch[n] for batch, _ in batches])) for n in batches[0][0]}
    header, *rows = _records(path, encoding)
    names, labels = [name for name in header if name], ours.pop("prediction")
    if len(rows) != len(labels):
        sizes = f"{counted(len(rows), 'row')} under its header, but there are"
        raise InputError(f"{path}: has {sizes} {counted(len(labels), 'prediction')}. {_ITS_OWN}")
    if len(names) == 1:
        return [[(names[0], labels)]]

    named = [at for at, name in enumerate(names) if ids and name.casefold() == ids.name.casefold()]
    id_name = names.pop(at := next(iter(named), 0))
    sample_ids = [row[at] if at < len(row) else "" for row in rows]
    order: Sequence[int] = range(len(rows))
    if ids and list(ids.values) != sample_ids:
        places = {value: row for row, value in enumerate(ids.values)}
        if len(places) == len(rows) and places.keys() == set(sample_ids):
            order = [places[value] for value in sample_ids]
        elif named:
            column = f"the data's column {quoted(ids.name)}"
            raise InputError(f"{path}: its ids are not those in {column}. {_ITS_OWN}")
    by_class = {name.removeprefix("probability_"): cells for name, cells in ours.items()}
    answers = zip(names, _answers(path, names, labels, by_class), strict=True)
    columns: Columns = [(name, [cells[row] for row in order]) for name, cells in answers]
    return [[*columns[:at], (id_name, sample_ids), *columns[at:]]]


def _answers(
    path: Path, names: list[str], labels: list[str], by_class: Mapping[str, list[str]]
) -> list[list[str]]:
    """The probability of the class that each column names. A lone column gets that of the second
    of two classes, or else the labels."""
    if len(names) == 1 and len(by_class) in (0, 2):
        return list(by_class.values())[1:] or [labels]
    if not by_class:
        remedy = "If they are the classes' probabilities, add --proba."
        raise InputError(f"{path}: has several columns to fill ({listed(names)}). {remedy}")
    # The longest class that a name such as "Class_3" ends with.
    classes = [max(filter(name.endswith, by_class), key=len, default="") for name in names]
    if set(classes) != set(by_class):
        cause = f"its columns {listed(names)} do not name the classes {listed(list(by_class))}"
        raise InputError(f"{path}: {cause}. Rename them, or leave out --proba.")
    return [by_class[name] for name in classes]
