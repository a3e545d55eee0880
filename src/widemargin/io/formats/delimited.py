"""CSV and its relatives: cells parted by commas, semicolons, tabs, bars or spaces."""

from widemargin.io.records import Request
from widemargin.io.source import Source
from widemargin.io.tables.dialect import sniff
from widemargin.io.tables.text import text_grid
from widemargin.schema.grid import Grid


def matches(source: Source) -> bool:
    return True


def read(source: Source, request: Request) -> Grid:
    return text_grid(sniff(source), request)
