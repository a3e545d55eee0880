"""Delimited text: its delimiter and quotes, and its rows one by one.

Python's csv module reads the first and last rows, and finds the line of a fault. It is too slow
for the body of a table, which Arrow parses.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import mode
from typing import Self

from widemargin.data.limits import MAX_LINE, check_columns
from widemargin.data.source import Source
from widemargin.data.tables.margins import filled_width, is_numeral, is_word
from widemargin.data.words import NUMBER
from widemargin.errors import InputError

# In order of preference: commas between semicolons or tabs are decimal marks.
_DELIMITERS = "\t;,| "
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000
_TAIL_LINES = 30


@dataclass(frozen=True)
class Record:
    """A row that is not blank."""

    line: int
    offset: int
    """Where its first byte is."""
    cells: list[str]


@dataclass(frozen=True)
class DelimitedText:
    """Delimited UTF-8, and the words with which to point into it."""

    file: str
    data: bytes
    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    row_word: str = "line"
    column_word: str = "column"
    notes: tuple[str, ...] = ()

    def records(self, start: Record | None = None, *, strict: bool = False) -> Iterator[Record]:
        """The rows from `start` on, with the spaces around each cell removed."""
        stream = io.BytesIO(self.data)
        offset = stream.seek(start.offset if start else 0)
        line = first_line = start.line if start else 1
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        reader = csv.reader(
            map(bytes.decode, stream),
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield Record(line, offset, cells)
                line, offset = first_line + reader.line_num, stream.tell()
        except csv.Error as error:
            raise InputError(
                f"{self.place(line)}: a cell has no proper end ({error}). "
                "Look for a quote that is never closed, or a missing delimiter."
            ) from error

    def head(self) -> list[Record]:
        """Enough of the first rows to reach well past any titles."""
        head, cells = [], 0
        for record in islice(self.records(), _HEAD_ROWS):
            check_columns(self.file, len(record.cells))
            head.append(record)
            # Titles are short, so only long rows use up the allowance.
            cells += min(filled_width(record.cells), _HEAD_CELLS // 10)
            if cells >= _HEAD_CELLS:
                break
        if not head:
            raise InputError(f"{self.file}: has no rows of data. Save or copy it again.")
        return head

    def tail(self, after: Record) -> list[Record]:
        """The last rows, back to any cell that runs over lines. Their lines are not counted."""
        start = len(self.data)
        for _ in range(_TAIL_LINES):
            before = self.data.rfind(b"\n", 0, start - 1) + 1
            if before <= after.offset or self.data.count(self.quote.encode(), before, start) % 2:
                break
            start = before
        return list(self.records(Record(0, start, [])))

    def with_lone_quotes_as_text(self) -> Self:
        """A quote opens no cell if every line that leaves one open is a whole row as it stands."""
        delimiter, lone = self.delimiter.encode(), {}
        if self.quote != '"' or b'"' not in self.data or self.delimiter == " ":
            return self
        first_lines = islice(filter(bytes.strip, io.BytesIO(self.data)), _HEAD_ROWS)
        width = 1 + mode(re.sub(rb'"[^"]*"', b"", line).count(delimiter) for line in first_lines)
        for number, line in enumerate(io.BytesIO(self.data)):
            if line.count(b'"') % 2:
                if line.count(delimiter) != width - 1 or re.search(rb'"[\d.]+$', line):
                    return self
                lone[number] = line
        # Two lines of two cells could as well be one row, whose text has a comma and a line break.
        if not lone or (len(lone) % 2 == 0 and width <= 2 and self.delimiter != "\t"):
            return self
        lines = self.data.split(b"\n")
        for number, line in lone.items():
            cells = line.decode().removesuffix("\n").split(self.delimiter)
            lines[number] = joined([cells], self.delimiter).removesuffix(b"\n")
        note = f"A quote without its pair is read as text, first in line {min(lone) + 1}."
        return replace(self, data=b"\n".join(lines), notes=(*self.notes, note))

    def place(self, line: int) -> str:
        return f"{self.file}, {self.row_word} {line}"


def joined(rows: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")


def sniff(source: Source) -> DelimitedText:
    """Find the delimiter and the quotes of a text file."""
    head = "\n".join(next(source.blocks(), "").split("\n", _HEAD_ROWS)[:_HEAD_ROWS])
    quote = "'" if _has_single_quotes(head) else '"'
    head = re.sub(_quoted_cell(quote) + """|['"]""", "x", head)
    lines = [re.sub(" +", " ", line.strip()) for line in head.split("\n")]
    lines = [line for line in lines if line.strip(_DELIMITERS) and not line.startswith("#")]

    # csv.Sniffer gives up at a title or a ragged row. Here each pair of lines has a vote.
    counts = [{mark: line.count(mark) for mark in _DELIMITERS} for line in lines[-30:]]
    votes = Counter(
        next((mark for mark in _DELIMITERS if above[mark] == below[mark] > 0), None)
        for above, below in pairwise(counts)
    )
    present = [mark for mark in _DELIMITERS if lines and mark in lines[-1]] or [","]
    delimiter = max(_DELIMITERS, key=lambda mark: (votes[mark], mark == present[0]))
    if delimiter == "\t" and sum(map(_has_spaces_between_numbers, lines)) > len(lines) / 4:
        delimiter = " "
    if delimiter != " ":
        return DelimitedText(str(source), source.utf8, delimiter, quote)
    # Spaces part the cells only of numbers: "red wine" alone on each line is one cell.
    if all(map(is_word, " ".join(lines[-3:]).split())):
        return DelimitedText(str(source), source.utf8)
    data = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", source.utf8))
    return DelimitedText(str(source), data, " ", quote)


def _quoted_cell(quote: str) -> str:
    inside = f"(?:[^{quote}]|{quote}{quote})*+"
    return rf"(?m)(?<![^{_DELIMITERS}\n]){quote}{inside}{quote}(?=[{_DELIMITERS}]|$)"


def _has_single_quotes(text: str) -> bool:
    """Whether they go round whole cells, and are not just apostrophes."""
    text = text[:_HEAD_CELLS]
    n_cells = len(re.findall(r"(?m)(?:^|[\t;,|]) ?'[^'\n]*'(?= ?[\t;,|]|$)", text))
    return 3 * n_cells > text.count("'") and '"' not in text


def _has_spaces_between_numbers(line: str) -> bool:
    cells = (cell for cell in map(str.strip, line.split("\t")) if " " in cell)
    return any(all(map(NUMBER.fullmatch, c.split())) and not is_numeral(c) for c in cells)
