# mypy: disable-error-code="import-untyped"
"""Parquet tables."""

from typing import Any

from widemargin.errors import InputError
from widemargin.io.limits import check_columns, check_unpacked
from widemargin.io.records import Dataset, Request
from widemargin.io.source import Source


def matches(source: Source) -> bool:
    # The byte after the magic opens a page header, and tells it from a column named PAR1.
    return source.data.startswith(b"PAR1\x15")


def read(source: Source, request: Request) -> Dataset:
    import pyarrow as pa

    from widemargin.io.tables.assembly import table_dataset
    from widemargin.io.tables.grid import Column, Grid
    from widemargin.io.tables.text import transposed_grid

    try:
        table = _load(source)
        names = [name.strip() for name in table.column_names]
        columns = [Column.from_arrow(cells) for cells in table.columns]
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{source}: cannot be read as a flat Parquet table ({error}). It may be truncated, "
            "or have nested columns. Save it again with one number or text in each cell."
        ) from error
    if request.transpose:
        rows = [[name, *column.texts] for name, column in zip(names, columns, strict=True)]
        return table_dataset(transposed_grid(str(source), rows, request), request)
    return table_dataset(Grid(str(source), columns, names, lambda row: f"row {row + 1}"), request)


def _load(source: Source) -> Any:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(source.data))
    metadata = file.metadata
    check_columns(source, metadata.num_columns)
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    # A run of equal values takes no room even in the unpacked pages, so cells count too.
    cells = sum(group.num_rows for group in groups) * metadata.num_columns
    size = max(sum(group.total_byte_size for group in groups), 8 * cells)
    check_unpacked(source, size, len(source.data), "If it is sound, save it as CSV.")
    return file.read()
