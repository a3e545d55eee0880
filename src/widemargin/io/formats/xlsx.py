# mypy: disable-error-code="import-untyped"
"""Excel workbooks."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from widemargin.errors import InputError
from widemargin.io.limits import check_unpacked
from widemargin.io.phrases import quoted
from widemargin.io.records import Dataset, Request
from widemargin.io.source import Source


def matches(source: Source) -> bool:
    return "xl/workbook.xml" in source.members


def read(source: Source, request: Request) -> Dataset:
    from widemargin.io.tables.assembly import table_dataset
    from widemargin.io.tables.text import rows_grid

    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, not values.
            rows, notes = _fullest_sheet(source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes.
        raise InputError(
            f"{source}: cannot be read as a workbook ({error}). Save it again, or as CSV."
        ) from error
    # Rows are padded to the longest, so one stray cell far to the right counts for every row.
    cells = sum(map(bool, rows)) * max(map(len, rows), default=0)
    check_unpacked(source, 8 * cells, len(source.data), "If it is sound, save it as CSV.")
    grid = rows_grid(str(source), rows, request)
    return table_dataset(replace(grid, notes=(*notes, *grid.notes)), request)


def _fullest_sheet(source: Source) -> tuple[list[list[str]], list[str]]:
    """The cells of the fullest visible sheet, and a note if there are other sheets."""
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables = ((sheet.title, list(_rows(source, sheet))) for sheet in sheets)
    title, rows = max(tables, key=lambda table: sum(map(len, table[1])), default=("", []))
    note = f"Of the workbook's {len(sheets)} sheets, the fullest is read: {quoted(title)}."
    return rows, [note] if len(sheets) > 1 else []


def _rows(source: Source, sheet: Any) -> Iterator[list[str]]:
    # The stated size of a sheet is often wrong, and would pad or cut its rows.
    sheet.reset_dimensions()
    size = 0
    for row in sheet.iter_rows(values_only=True):
        cells = ["" if cell is None else str(cell) for cell in row]
        size += 8 * (len(cells) + 8) + sum(map(len, cells))
        check_unpacked(source, size, len(source.data), "If it is sound, save it as CSV.")
        yield cells if any(cells) else []
