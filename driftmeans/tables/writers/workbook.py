"""Write a table as .xlsx, with every text cell typed as text so that none runs as a formula."""

import math
import tempfile
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import polars as pl
import xlsxwriter

from driftmeans.errors import InvalidOption
from driftmeans.tables.table import Table

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_MOST_DIGITS = 1e15  # A spreadsheet rounds whole numbers from here on.
_CHUNK_BYTES = 2**20


def check_fits_a_sheet(table: Table, width: int) -> None:
    texts = (cells for cells in table.originals.values() if cells.dtype == pl.String)
    if (
        table.rows > _MOST_ROWS
        or width > _MOST_COLUMNS
        or any((cells.str.len_chars() > _MOST_CHARACTERS).any() for cells in texts)
    ):
        raise InvalidOption(
            f"A worksheet holds at most {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and "
            f"{_MOST_CHARACTERS:,} characters in a cell. Ask for format=csv or format=parquet."
        )


def write_workbook(header: list[str], frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(file, settings) as workbook:
            sheet = _Sheet(workbook)
            sheet.write_row(0, header)
            rows = (row for frame in frames for row in frame.iter_rows())
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, row)
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


class _Sheet:
    def __init__(self, workbook: xlsxwriter.Workbook) -> None:
        self._sheet = workbook.add_worksheet("clusters")
        self._sheet.freeze_panes(1, 0)
        self._day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def write_row(self, row: int, values: Any) -> None:
        sheet = self._sheet
        for column, value in enumerate(values):
            kind = type(value)
            if value is None or value == "":
                continue
            if (kind is float and math.isfinite(value)) or (
                kind is int and abs(value) < _MOST_DIGITS
            ):
                sheet.write_number(row, column, value)
            elif kind is bool:
                sheet.write_boolean(row, column, value)
            elif kind is date and value.year >= 1900:
                sheet.write_datetime(row, column, value, self._day)
            elif kind is datetime and value.year >= 1900 and value.tzinfo is None:
                sheet.write_datetime(row, column, value, self._moment)
            elif kind is str and value.startswith("<r>"):
                # write_string takes such text for its own markup, and would not escape it.
                sheet.write_rich_string(row, column, "<", "r", value[2:])
            else:
                sheet.write_string(row, column, str(value))
