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
            rows, notes = _first_sheet(source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes.
        raise InputError(
            f"{source}: cannot be read as a workbook ({error}). Save it again, or as CSV."
        ) from error
    grid = rows_grid(str(source), rows, request)
    return table_dataset(replace(grid, notes=(*notes, *grid.notes)), request)


def _first_sheet(source: Source) -> tuple[list[list[str]], list[str]]:
    """The cells of the first visible sheet that has any, and a note if there are other sheets."""
    from openpyxl import load_workbook

    sheets = load_workbook(io.BytesIO(source.data), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        if sheet.sheet_state == "visible" and any(rows := list(_rows(source, sheet))):
            note = f"Of the workbook's {len(sheets)} sheets, {quoted(sheet.title)} is read."
            return rows, [note] if len(sheets) > 1 else []
    return [], []


def _rows(source: Source, sheet: Any) -> Iterator[list[str]]:
    # The stated size of a sheet is often wrong, and would pad or cut its rows.
    sheet.reset_dimensions()
    size = 0
    for row in sheet.iter_rows(values_only=True):
        cells = ["" if cell is None else str(cell) for cell in row]
        size += 8 * (len(cells) + 8) + sum(map(len, cells))
        check_unpacked(source, size, len(source.data), "If it is sound, save it as CSV.")
        yield cells if any(cells) else []
