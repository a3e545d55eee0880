"""Weka's ARFF: an @attribute line for each column, then @data and rows as in CSV.

SciPy's reader takes neither string attributes nor letters beyond ASCII.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from widemargin.data.records import ReadOptions
from widemargin.data.source import Source
from widemargin.errors import InputError

if TYPE_CHECKING:
    from widemargin.data.raw import RawTable

_START = re.compile(rb"(?i)(?:\s|%.*+)*+@relation\s")
_COMMENT = re.compile(rb"(?m)^[ \t]*%.*")
_DATA = re.compile(rb"(?im)^[ \t]*@data\b")
_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute[ \t]+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*(\{?)""")


def matches(source: Source) -> bool:
    return _START.match(source.utf8) is not None


def read(source: Source, options: ReadOptions) -> RawTable:
    from widemargin.data.fields import Kind
    from widemargin.data.tables.dialect import DelimitedText
    from widemargin.data.tables.text import body_table, oriented

    header, *rest = _DATA.split(_COMMENT.sub(b"", source.utf8), 1)
    attributes = _ATTRIBUTE.findall(header.decode())
    if not (rest and attributes) or rest[0].lstrip().startswith(b"{"):
        raise InputError(
            f"{source}: is ARFF, but is sparse, or lacks its @attribute or @data lines. "
            "Save it as dense ARFF, as CSV or as LIBSVM text."
        )
    quote = '"' if re.search(rb'(?m)(^|,) *"', rest[0]) else "'"
    # Blank lines stand for the header, so that a message has the true line.
    document = DelimitedText(
        str(source), b"\n" * header.count(b"\n") + rest[0], quote=quote, escape="\\"
    )
    raw = body_table(document, document.head(), [name.strip("'\"") for name, _ in attributes])
    columns = [
        replace(cells, declared=Kind.CATEGORY) if is_nominal else cells
        for cells, (_, is_nominal) in zip(raw.columns, attributes, strict=True)
    ]
    return oriented(replace(raw, columns=columns), options)
