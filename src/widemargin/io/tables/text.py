# mypy: disable-error-code="import-untyped"
"""Delimited text to a grid.

Python's csv module sniffs the delimiter, reads the first rows and finds the line of a fault.
Arrow parses the body.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import mode
from typing import Any

import pyarrow as pa
import pyarrow.csv

from widemargin.errors import InputError
from widemargin.io.limits import MIB, check_columns
from widemargin.io.phrases import counted, quoted
from widemargin.io.records import Request
from widemargin.io.source import Source
from widemargin.io.tables.grid import Column, Grid, is_word
from widemargin.io.tables.header import filled_width, find_heading, is_title, usual_width

# In order of preference: commas between semicolons or tabs are decimal marks.
_DELIMITERS = "\t;,| "
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000
_BYTES = frozenset(map(str, range(256)))


@dataclass(frozen=True)
class Record:
    """A row that is not blank."""

    line: int
    offset: int
    """Where its first character is in the text."""
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Delimited text, and the words with which to point into it."""

    file: str
    text: str
    delimiter: str = ","
    row_word: str = "line"
    column_word: str = "column"

    def records(self, start: Record | None = None, *, strict: bool = False) -> Iterator[Record]:
        """The rows from `start` on, with the spaces around each cell removed."""
        end, first_line = (start.offset, start.line) if start else (0, 1)

        def lines() -> Iterator[str]:
            nonlocal end
            while (begin := end) < len(self.text):
                end = self.text.find("\n", begin) + 1 or len(self.text)
                yield self.text[begin:end]

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        line, offset = first_line, end
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield Record(line, offset, cells)
                line, offset = first_line + reader.line_num, end
        except csv.Error as error:
            raise InputError(
                f"{self.place(line)}: a cell has no proper end ({error}). "
                "Look for a quote that is never closed, or a missing delimiter."
            ) from error

    def place(self, line: int) -> str:
        return f"{self.file}, {self.row_word} {line}"


def text_grid(source: Source, request: Request) -> Grid:
    """The grid in a text file."""
    return _oriented_grid(sniff(source), request)


def rows_grid(file: str, rows: Sequence[Sequence[str]], request: Request) -> Grid:
    """The grid in a spreadsheet's rows, where a short row ends in empty cells."""
    width = max(map(len, rows), default=0)
    padded = ([*row, *[""] * (width - len(row))] if row else [] for row in rows)
    return _oriented_grid(Sheet(file, _joined(padded), row_word="row"), request)


def transposed_grid(file: str, columns: Iterable[Sequence[str]], request: Request) -> Grid:
    """The grid whose rows are a file's columns."""
    return _grid(Sheet(file, _joined(columns), row_word="column", column_word="row"), request)


def sniff(source: Source) -> Sheet:
    """Find the delimiter of a text file."""
    for _ in source.blocks():  # Refuses a line that is too long.
        pass
    text = source.text
    head = re.sub(r""""[^"]*"|'""", "x", next(source.blocks(), ""))
    lines = [re.sub(" +", " ", line.strip()) for line in head.split("\n", _HEAD_ROWS)[:_HEAD_ROWS]]
    lines = [line for line in lines if line.strip(_DELIMITERS) and not line.startswith("#")]

    # Sniffer gives up at a title or a ragged row, so each pair of lines has a vote.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    votes: Counter[str] = Counter()
    for pair in list(pairwise(lines))[-30:]:
        with suppress(csv.Error):
            votes[sniffer.sniff("\n".join(pair), _DELIMITERS).delimiter] += 1
    present = [mark for mark in _DELIMITERS if lines and mark in lines[-1]] or [","]
    delimiter = max(_DELIMITERS, key=lambda mark: (votes[mark], mark == present[0]))
    if delimiter == " ":
        # Spaces part the cells only of numbers: "red wine" alone on each line is one cell.
        if all(map(is_word, " ".join(lines[-3:]).split())):
            return Sheet(str(source), text)
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
    return Sheet(str(source), text, delimiter)


def _joined(rows: Iterable[Sequence[str]]) -> str:
    """Rows as CSV, one on each line."""
    text = io.StringIO()
    flat = ([cell.replace("\n", " ").replace("\r", " ") for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(flat)
    return text.getvalue()


def _oriented_grid(sheet: Sheet, request: Request) -> Grid:
    if not request.transpose:
        return _grid(sheet, request)
    head = _head(sheet)
    width = usual_width([record.cells for record in head])
    body = [record for record in head if not is_title(record.cells, width)] or head
    columns = _columns(sheet, head[head.index(body[0]) :], width, as_text=True)
    grid = transposed_grid(sheet.file, (column.written for column in columns), request)
    skipped = _skipped_notes(sheet, head[: head.index(body[0])])
    return replace(grid, notes=(*skipped, *grid.notes))


def _head(sheet: Sheet) -> list[Record]:
    """Enough of the first rows to reach well past any titles."""
    head, cells = [], 0
    for record in islice(sheet.records(), _HEAD_ROWS):
        check_columns(sheet.file, len(record.cells))
        head.append(record)
        # Titles are short, so only long rows use up the allowance.
        cells += min(filled_width(record.cells), _HEAD_CELLS // 10)
        if cells >= _HEAD_CELLS:
            break
    if not head:
        raise InputError(f"{sheet.file}: has no rows of data. Save or copy it again.")
    return head


def _grid(sheet: Sheet, request: Request) -> Grid:
    head = _head(sheet)
    heading = find_heading([record.cells for record in head], request.mentioned_names)
    body = head[heading.first_data_row :]
    if not body:
        raise InputError(
            f"{sheet.file}: has no rows of numbers, only {quoted(', '.join(head[0].cells))}. "
            "Give a table with one row for each sample."
        )
    above = list(head[: heading.first_data_row])
    names = None
    if heading.header is not None:
        names = _names(above.pop(heading.header).cells, body, heading.width)
    columns = _columns(sheet, body, len(names) if names else heading.width)

    def row_place(row: int) -> str:
        record = next(islice(sheet.records(body[0]), row, None), body[-1])
        return f"{sheet.row_word} {record.line}"

    while len(columns) > len(names or ()) and columns[-1].is_empty:
        columns.pop()
    if names and len(columns) > len(names):
        row = next(row for row, cell in enumerate(columns[-1].texts) if cell)
        raise InputError(
            f"{sheet.file}, {row_place(row)}: has {counted(len(columns), 'cell')}, but the header "
            f"names {len(names):,}. Name every {sheet.column_word}, or remove the extra cells."
        )
    notes = _skipped_notes(sheet, above)
    if names is None and not request.labels_only:
        notes.append(f"There is no header: {sheet.row_word} {body[0].line} is read as data.")
    return Grid(sheet.file, columns, names, row_place, tuple(notes), sheet.column_word)


def _names(header: list[str], body: Sequence[Record], width: int) -> list[str]:
    names = header[: filled_width(header)]
    # numpy.savetxt writes its header as a comment.
    if names[0] == "#" and len(names) > width:
        names = names[1:]
    names[0] = names[0].removeprefix("# ")
    # R leaves the column of row names out of its header.
    firsts = [record.cells[0] for record in body]
    counts_rows = firsts == [str(number + 1) for number in range(len(body))]
    names_rows = all(map(is_word, firsts)) and len(set(firsts)) == len(firsts)
    if len(header) == width - 1 and len(body) > 2 and (counts_rows or names_rows):
        return ["", *names]
    return names


def _skipped_notes(sheet: Sheet, records: Sequence[Record]) -> list[str]:
    if not records:
        return []
    first = records[0]
    text = quoted(" ".join(filter(None, first.cells)))
    where = f"{sheet.row_word.capitalize()} {first.line} ({text})"
    if len(records) == 1:
        return [f"{where} is not data, and is skipped."]
    return [f"{where} and {len(records) - 1} more above the data are skipped."]


def _columns(
    sheet: Sheet, body: Sequence[Record], width: int, *, as_text: bool = False
) -> list[Column]:
    """Parse from the first record of `body` to the end. Every row needs `width` cells."""
    span = max(width, mode(len(record.cells) for record in body))
    text, start = sheet.text, body[0].offset
    has_quotes = text.find('"', start) >= 0
    if has_quotes and text.count('"', start) % 2:
        for _ in sheet.records(body[0], strict=True):  # Finds a quote that is never closed.
            pass

    # Pixels parse several times faster straight into bytes, so the first rows are taken as a hint.
    is_byte = [not as_text] * span
    for record in body:
        pairs = zip(is_byte, record.cells, strict=False)
        is_byte = [so_far and cell in _BYTES for so_far, cell in pairs]
    is_byte += [False] * (span - len(is_byte))
    types = [pa.uint8() if byte else pa.string() for byte in is_byte]
    attempts = [types, [pa.string()] * span] if any(is_byte) else [types]
    # Arrow takes a quote that follows a space as part of the cell.
    if not has_quotes or text.find(f'{sheet.delimiter} "', start) < 0:
        for types in attempts:
            with suppress(pa.ArrowInvalid):
                return _without_blank_rows(_parse(sheet, start, types))
    evened = Sheet(sheet.file, _joined(_evened_rows(sheet, body[0], width, span)))
    try:
        return _parse(evened, 0, [pa.string()] * span)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{sheet.file}: some rows are many times longer than the first. Remove them."
        ) from error


def _parse(sheet: Sheet, start: int, types: Sequence[Any]) -> list[Column]:
    text, names = sheet.text, [str(column) for column in range(len(types))]
    # A block must hold a whole row, and each block costs a little for every column.
    first_row = text.find("\n", start) - start
    block_size = min(max(16 * MIB, 2048 * len(types), 8 * first_row), 1024 * MIB)
    data = memoryview(text.encode(errors="replace"))[len(text[:start].encode(errors="replace")) :]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(delimiter=sheet.delimiter, newlines_in_values='"' in text),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)), null_values=[]
        ),
    )
    return [Column(chunks.combine_chunks()) for chunks in table.columns]


def _without_blank_rows(columns: list[Column]) -> list[Column]:
    """Drop the rows that are only delimiters."""
    blank = set(range(len(columns[0])))
    for column in columns:
        if column.numbers is not None:
            return columns
        blank = {row for row in blank if not column.texts[row]}
        if not blank:
            return columns
    kept = pa.array([row not in blank for row in range(len(columns[0]))])
    return [Column(column.cells.filter(kept)) for column in columns]


def _evened_rows(sheet: Sheet, start: Record, width: int, span: int) -> Iterator[list[str]]:
    """Rows of `span` cells each. They may differ only in the empty cells after `width`."""
    for record in sheet.records(start):
        cells = record.cells
        if len(cells) < width or any(cells[span:]):
            raise InputError(
                f"{sheet.place(record.line)}: has {counted(len(cells), 'cell')} where the table "
                f"has {width:,}: {quoted(sheet.delimiter.join(cells))}. Complete or remove the "
                "row, and put quotes around any cell that holds the delimiter."
            )
        yield cells[:span] + [""] * (span - len(cells))
