"""CSV and its relatives: cells parted by commas, semicolons, tabs, bars or spaces."""

from widemargin.io.records import Dataset, Request
from widemargin.io.source import Source


def matches(source: Source) -> bool:
    return True


def read(source: Source, request: Request) -> Dataset:
    from widemargin.io.tables.assembly import table_dataset
    from widemargin.io.tables.text import text_grid

    return table_dataset(text_grid(source, request), request)
