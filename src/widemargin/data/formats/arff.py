"""Weka's ARFF: an @attribute line for each column, then @data and rows much as in CSV.

SciPy's reader takes neither string attributes nor letters beyond ASCII.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from widemargin.data.cells import Cells, RawTable
from widemargin.data.fields import Kind
from widemargin.data.formats.delimited import Document
from widemargin.data.records import ReadOptions
from widemargin.data.source import Source
from widemargin.errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"(?im)^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)[ \t]*(\{{|\w*)[ \t]*({_QUOTED}|[^\s%]*)"
)
_UNLIKE_CSV = rf"(?<![^\s,])({_QUOTED})|[ \t]*(?<!\d)%.*|(?<=[^\s,])(SPACE+)(?=[^\s,%])|\t"
"""A quoted cell, a comment, blanks that part two cells, or a tab that does not."""
_DATE_PARTS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "DDD": "%j", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S",
    "SSS": "%f", "a": "%p", "Z": "%z", "XXX": "%z", "EEE": "%a",
}  # fmt: skip
"""From Java's to Python's."""


def read(source: Source, options: ReadOptions) -> RawTable:
    header, *rest = re.split(r"(?im)^[ \t]*@data\b", source.text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(header)
    if not (rest and attributes) or re.search(r"(?m)^[ \t]*\{", rest[0]):
        cause = "is ARFF, but is sparse, or lacks its @attribute or @data lines"
        raise InputError(f"{source}: {cause}. Save it as dense ARFF, as CSV or as LIBSVM text.")
    # Where there are commas, a space belongs to its cell.
    space = r" *\t[ \t]*" if "," in re.sub(f"{_QUOTED}|%.*", "", rest[0]) else r"[ \t]+"
    body = re.sub(_UNLIKE_CSV.replace("SPACE+", space), _as_csv, rest[0])
    # Blank lines stand for the header, so that a message has the true line.
    text = Document(str(source), ("\n" * header.count("\n") + body).encode())
    raw = text.body(text.head(), [_unquoted(name) for name, _, _ in attributes])
    _, kinds, date_formats = zip(*attributes, strict=True)
    return replace(raw, columns=list(map(_typed, raw.columns, kinds, date_formats)))


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], text[1:-1])


def _as_csv(found: re.Match[str]) -> str:
    if found[1]:
        return '"' + _unquoted(found[1]).replace('"', '""') + '"'
    return "," if found[2] else ""


def _typed(cells: Cells, kind: str, date_format: str) -> Cells:
    if kind == "{":
        return replace(cells, declared=Kind.CATEGORY)
    if kind.lower() == "date" and date_format:
        parts = re.finditer(r"'([^']*)'|(\w)\2*|.", _unquoted(date_format))
        form = "".join(part[1] or _DATE_PARTS.get(part[0], part[0]) for part in parts)
        with suppress(ValueError, re.error):  # Then the cells are read as any dates are.
            distinct = zip(cells.distinct.to_pylist(), cells.counts, strict=True)
            dates = [str(datetime.strptime(text, form)) if n else "" for text, n in distinct]
            return Cells.from_values([dates[code] for code in cells.codes])
    return cells
