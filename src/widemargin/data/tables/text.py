# mypy: disable-error-code="import-untyped"
"""Delimited text, and anything that can be written as such, to a raw."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from widemargin.data.arrow import matching, to_arrow
from widemargin.data.cells import Cells
from widemargin.data.limits import MAX_LINE, MIB
from widemargin.data.phrases import counted, quoted
from widemargin.data.raw import RawTable
from widemargin.data.records import ReadOptions
from widemargin.data.tables.dialect import DelimitedText, Record, joined
from widemargin.data.tables.margins import (
    count_footer,
    filled_width,
    find_heading,
    is_title,
    is_word,
    usual_width,
)
from widemargin.errors import InputError

_BYTES = frozenset(map(str, range(256)))


def text_table(document: DelimitedText, options: ReadOptions) -> RawTable:
    document = document.with_lone_quotes_as_text()
    head = document.head()
    if not options.transpose:
        return _table(document, head, options)
    width = usual_width([record.cells for record in head])
    start = next((at for at, row in enumerate(head) if not is_title(row.cells, width)), 0)
    raw = _transposed(document.file, _columns(document, head[start:], width), None, options)
    notes = (*_skipped_notes(document, head[:start], "above"), *raw.notes)
    return replace(raw, notes=notes, usual_point=document.delimiter == ",")


def rows_table(file: str, rows: Sequence[Sequence[str]], options: ReadOptions) -> RawTable:
    """The raw in a spreadsheet's rows, where a short row ends in empty cells."""
    width = max(map(len, rows), default=0)
    padded = ([*row, *[""] * (width - len(row))] if row else [] for row in rows)
    return text_table(DelimitedText(file, _on_single_lines(padded), row_word="row"), options)


def oriented(raw: RawTable, options: ReadOptions) -> RawTable:
    """The raw, or its transpose if that is asked for."""
    return _transposed(raw.source, raw.columns, raw.names, options) if options.transpose else raw


def body_table(
    document: DelimitedText, body: Sequence[Record], names: list[str] | None, width: int = 0
) -> RawTable:
    """The raw from the first record of `body` to the end of the document."""
    columns = _columns(document, body, len(names) if names else width)

    def row_place(row: int) -> str:
        record = next(islice(document.records(body[0]), row, None), body[-1])
        return f"{document.row_word} {record.line}"

    while len(columns) > len(names or ()) and not matching(columns[-1].texts, r"\S").any():
        columns.pop()
    if names and len(columns) > len(names):
        row = int(matching(columns[-1].texts, r"\S").argmax())
        raise InputError(
            f"{document.file}, {row_place(row)}: has {counted(len(columns), 'cell')}, but the "
            f"header names {len(names):,}. Name every {document.column_word}, or remove the "
            "extra cells."
        )
    usual_point = document.delimiter == ","
    return RawTable(
        document.file, columns, names, row_place, document.notes, document.column_word, usual_point
    )


def _transposed(
    file: str, columns: Sequence[Cells], names: Sequence[str] | None, options: ReadOptions
) -> RawTable:
    rows = (cells.texts.to_pylist() for cells in columns)
    if names:
        rows = ([name, *row] for name, row in zip(names, rows, strict=True))
    document = DelimitedText(file, _on_single_lines(rows), row_word="column", column_word="row")
    return _table(document, document.head(), options)


def _on_single_lines(rows: Iterable[Sequence[str]]) -> bytes:
    """So that a row's number is its line's."""
    return joined([cell.replace("\n", " ").replace("\r", " ") for cell in row] for row in rows)


def _table(document: DelimitedText, head: Sequence[Record], options: ReadOptions) -> RawTable:
    heading = find_heading([record.cells for record in head], options.mentioned_names)
    above, body = list(head[: heading.first_data_row]), head[heading.first_data_row :]
    if not body:
        raise InputError(
            f"{document.file}: has no rows of numbers, only {quoted(', '.join(head[0].cells))}. "
            "Give a table with one row for each sample."
        )
    if below := _footer(document, body, heading.width):
        document = replace(document, data=document.data[: below[0].offset])
        body = [record for record in body if record.offset < below[0].offset]
    names = None
    if heading.header is not None:
        names = _names(above.pop(heading.header).cells, body, heading.width)
    notes = [*_skipped_notes(document, above, "above"), *_skipped_notes(document, below, "below")]
    if names is None and not options.labels_only:
        notes.append(f"There is no header: {document.row_word} {body[0].line} is read as data.")
    return body_table(
        replace(document, notes=(*document.notes, *notes)), body, names, heading.width
    )


def _footer(document: DelimitedText, body: Sequence[Record], width: int) -> list[Record]:
    def is_new(text: str) -> bool:
        return width > 1 and document.data.count(text.encode(), body[0].offset) == 1

    tail = document.tail(after=body[0])
    rows = [[record.cells for record in records] for records in (tail, body)]
    footer = tail[len(tail) - count_footer(rows[0], rows[1], width, is_new) :]
    return [replace(each, line=document.data.count(b"\n", 0, each.offset) + 1) for each in footer]


def _names(header: list[str], body: Sequence[Record], width: int) -> list[str]:
    names = header[: filled_width(header)]
    # numpy.savetxt writes its header as a comment.
    if names[0] == "#" and len(names) > width:
        names = names[1:]
    names[0] = names[0].removeprefix("# ")
    # R leaves the column of row names out of its header.
    firsts = {record.cells[0] for record in body}
    names_rows = len(firsts) == len(body) and all(c.isdecimal() or is_word(c) for c in firsts)
    if len(header) == width - 1 and len(body) > 2 and names_rows:
        return ["", *names]
    return names


def _skipped_notes(document: DelimitedText, records: Sequence[Record], side: str) -> list[str]:
    if not records:
        return []
    first = records[0]
    text = quoted(" ".join(filter(None, first.cells)))
    where = f"{document.row_word.capitalize()} {first.line} ({text})"
    if len(records) == 1:
        return [f"{where} is not data, and is skipped."]
    return [f"{where} and {len(records) - 1} more {side} the data are skipped."]


def _columns(document: DelimitedText, body: Sequence[Record], width: int) -> list[Cells]:
    """Parse from the first record of `body` to the end. Every row needs `width` cells."""
    span = max(width, mode(len(record.cells) for record in body))
    data, start, quote = document.data, body[0].offset, document.quote.encode()
    if document.quote == '"' and quote in data and data.count(quote, start) % 2:
        for _ in document.records(body[0], strict=True):  # Finds a quote that is never closed.
            pass

    # Pixels parse several times faster straight into bytes, so the first rows are taken as a hint.
    is_byte = [True] * span
    for record in body:
        pairs = zip(is_byte, record.cells, strict=False)
        is_byte = [so_far and cell in _BYTES for so_far, cell in pairs]
    is_byte += [False] * (span - len(is_byte))
    attempts = [is_byte, [False] * span] if sum(is_byte) > span / 2 else [[False] * span]
    # Arrow takes a quote that follows a space as part of the cell.
    if quote not in data or data.find(f"{document.delimiter} {document.quote}".encode(), start) < 0:
        for attempt in attempts:
            with suppress(pa.ArrowInvalid):
                return _without_blank_rows(_parse(document, start, attempt, MIB))
    evened = DelimitedText(document.file, joined(_evened_rows(document, body[0], width, span)))
    try:
        return _parse(evened, 0, [False] * span, 2 * MAX_LINE)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{document.file}: some rows are many times longer than the first. Remove them."
        ) from error


def _parse(
    document: DelimitedText, start: int, is_byte: Sequence[bool], block_size: int
) -> list[Cells]:
    data = document.data
    types = {str(at): pa.uint8() if byte else pa.string() for at, byte in enumerate(is_byte)}
    # A block must hold a whole row, and each block costs a little for every column.
    first_row = data.find(b"\n", start) - start
    block_size = min(max(block_size, 2048 * len(types), 8 * first_row), 1024 * MIB)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(memoryview(data)[start:]),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=document.delimiter,
            quote_char=document.quote,
            escape_char=document.escape or False,
            newlines_in_values=document.quote.encode() in data,
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )
    return [Cells(array) for array in table.columns]


def _without_blank_rows(columns: list[Cells]) -> list[Cells]:
    """Drop the rows that are only delimiters."""
    blank = np.arange(len(columns[0]))
    for cells in columns:
        if cells.numbers is not None:
            blank = blank[np.isnan(cells.numbers[blank])]
        texts = Cells(cells.array.take(to_arrow(blank))).texts
        if not len(blank := blank[~matching(texts, r"\S")]):
            return columns
    kept = to_arrow(np.delete(np.arange(len(columns[0])), blank))
    return [Cells(cells.array.take(kept)) for cells in columns]


def _evened_rows(
    document: DelimitedText, start: Record, width: int, span: int
) -> Iterator[list[str]]:
    """Rows of `span` cells each. They may differ only in the empty cells after `width`."""
    for record in document.records(start):
        cells = record.cells
        # People type a second tab to line up a column.
        if document.delimiter == "\t" and any(cells[span:]) and sum(map(bool, cells)) == width:
            cells = list(filter(None, cells))
        if len(cells) < width or any(cells[span:]):
            raise InputError(
                f"{document.place(record.line)}: has {counted(len(cells), 'cell')} where the table "
                f"has {width:,}: {quoted(document.delimiter.join(cells))}. Complete or remove the "
                "row, and put quotes around any cell that holds the delimiter."
            )
        yield cells[:span] + [""] * (span - len(cells))
