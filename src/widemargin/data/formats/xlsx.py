# mypy: disable-error-code="import-untyped"
"""Excel workbooks."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from widemargin.data.limits import check_unpacked
from widemargin.data.phrases import counted, quoted
from widemargin.data.records import ReadOptions
from widemargin.data.source import Source
from widemargin.errors import InputError, reraise_bug

if TYPE_CHECKING:
    from openpyxl import Workbook

    from widemargin.data.raw import RawTable

_SAVE_AS_CSV = "If it is sound, save it as CSV."


def matches(source: Source) -> bool:
    return "xl/workbook.xml" in source.members


def read(source: Source, options: ReadOptions) -> RawTable:
    from widemargin.data.tables.text import rows_table

    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, not values.
            rows, notes = _fullest_sheet(source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes.
        reraise_bug(error)
        raise InputError(
            f"{source}: cannot be read as a workbook ({error}). Save it again, or as CSV."
        ) from error
    # Rows are padded to the longest, so one stray cell far to the right counts for every row.
    cells = sum(map(bool, rows)) * max(map(len, rows), default=0)
    check_unpacked(source, 8 * cells, len(source.data), _SAVE_AS_CSV)
    raw = rows_table(str(source), rows, options)
    return replace(raw, notes=(*notes, *raw.notes))


def _fullest_sheet(source: Source) -> tuple[list[list[str]], list[str]]:
    """The cells of the fullest visible sheet, and notes on them."""
    workbook = _open(source, values=True)
    titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables = ((title, list(_rows(source, workbook, title))) for title in titles)
    title, rows = max(tables, key=lambda table: sum(map(len, table[1])), default=("", []))
    notes = []
    if len(titles) > 1:
        notes.append(
            f"Of the workbook's {len(titles)} sheets, the fullest is read: {quoted(title)}."
        )
    if any("" in row for row in rows) and (unsaved := _unsaved_formulas(source, title, rows)):
        notes.append(
            f"The workbook holds no value for {counted(len(unsaved), 'formula')}, the first in "
            f"{unsaved[0]}, so those cells are empty. Open it in a spreadsheet, and save it again."
        )
    return [row if any(row) else [] for row in rows], notes


def _open(source: Source, *, values: bool) -> Workbook:
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(source.data), read_only=True, data_only=values)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # The stated size is often wrong, and would pad or cut rows.
    return workbook


def _rows(source: Source, workbook: Workbook, title: str) -> Iterator[list[str]]:
    size = 0
    for row in workbook[title].iter_rows():
        # A formula whose value is empty text has the type "str". One without a value has not.
        cells = [" " * (c.data_type == "str") if c.value is None else str(c.value) for c in row]
        size += 8 * (len(cells) + 8) + sum(map(len, cells))
        check_unpacked(source, size, len(source.data), _SAVE_AS_CSV)
        yield cells


def _unsaved_formulas(source: Source, title: str, rows: list[list[str]]) -> list[str]:
    """A program that writes a formula does not work it out. Only a spreadsheet does."""
    formulas = _open(source, values=False)[title].iter_rows()
    pairs = (pair for row in zip(rows, formulas, strict=True) for pair in zip(*row, strict=True))
    return [cell.coordinate for value, cell in pairs if not value and cell.data_type == "f"]
